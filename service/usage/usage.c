#include "service/usage/usage.h"

#include "service/usage/account.h"
#include "service/usage/meter.h"
#include "service/usage/recorder.h"

struct usage_total usage_of_job(const struct job *job)
{
	return (struct usage_total){ job_total(job)->busy_ns, job_total(job)->peak_bytes };
}

int64_t usage_share_of_job(const struct job *job)
{
	const struct job_gpu *job_gpu;
	const struct account *account;
	int64_t share = AMOUNT_UNKNOWN;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		LIST_FOREACH (account, &accounts_of(job_gpu)->list, link)
			if (account->last.busy_ns != AMOUNT_UNKNOWN)
				share = MAX(share, 0) +
					MIN(account->recent_busy_ns * SHARE_FULL / MAX(account->recent_ns, 1),
					    SHARE_FULL);
	return share;
}

int usage_outside_queue_percent(const struct device *device)
{
	return load_percent(&device_usage(device)->outside_queue, now_ns());
}

static void start_total(struct job *job)
{
	*job_total(job) = NO_AMOUNT;
}

static void close_accounts(const struct client *client)
{
	const struct job_gpu *job_gpu;
	struct account *account;

	LIST_FOREACH (job_gpu, &client->job->gpus, link) {
		LIST_FOREACH (account, &accounts_of(job_gpu)->list, link)
			if (account->client == client)
				break;
		if (account)
			account_close(account);
	}
}

const struct hooks usage_hooks = {
	.sizes = { [PART_OF_MANAGER] = sizeof(struct recorder),
		   [PART_OF_DEVICE] = sizeof(struct device_usage),
		   [PART_OF_JOB] = sizeof(struct amount),
		   [PART_OF_JOB_GPU] = sizeof(struct accounts) },
	.job_added = start_total,
	.client_leaving = close_accounts,
	.job_gpu_added = meter_add_job,
	.job_gpu_removed = meter_remove_job,
};
