#include "service/usage/account.h"

#include "lib/queue/names.h"
#include "service/usage/recorder.h"

#include <fnmatch.h>

#define RECENT_NS (3 * NS_PER_S)
/* Longer than the wait between two readings of a GPU at work. Guessing further would be inventing. */
#define LONGEST_GUESS_NS (5 * NS_PER_S)

bool job_is_queued(const struct job *job)
{
	return job->scope.cgroup && fnmatch(QUEUE_UNIT_PATTERN, job->scope.cgroup, 0) == 0;
}

struct account *account_get(const struct client *client, const struct device *device)
{
	struct job_gpu *job_gpu;
	struct account *account;

	LIST_FOREACH (job_gpu, &client->job->gpus, link)
		if (job_gpu->device == device)
			break;
	if (!job_gpu)
		return NULL;
	LIST_FOREACH (account, &accounts_of(job_gpu)->list, link)
		if (account->client == client)
			return account;
	if (!(account = malloc(sizeof(*account))))
		return NULL;
	*account = (struct account){ .job_gpu = job_gpu, .client = client, .last = NO_AMOUNT };
	LIST_INSERT_HEAD(&accounts_of(job_gpu)->list, account, link);
	return account;
}

/* The process's name, which is that of a script and not of its interpreter; in full where the kernel cuts it.
 */
static const char *program_of(const struct client *client)
{
	const char *name = client->process.name, *file = basename(client->identity.executable ?: "");

	return strlen(name) == LOG_KERNEL_NAME_LENGTH && strncmp(file, name, strlen(name)) == 0 ? file : name;
}

static int64_t held_bytes(const struct job *job)
{
	const struct job_gpu *job_gpu;
	const struct account *account;
	int64_t bytes = AMOUNT_UNKNOWN;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		LIST_FOREACH (account, &accounts_of(job_gpu)->list, link)
			if (account->last.peak_bytes != AMOUNT_UNKNOWN)
				bytes = MAX(bytes, 0) + account->last.peak_bytes;
	return bytes;
}

static void record(struct account *account, const struct amount *amount, int64_t from_ns, int64_t until_ns)
{
	const struct job *job = account->job_gpu->job;
	const struct device *device = account->job_gpu->device;
	struct usage_row row = { .time_s = time(NULL), .uid = job->uid, .amount = *amount };

	amount_add(job_total(job), &(struct amount){ amount->busy_ns, held_bytes(job), amount->energy_uj });
	if (!job_is_queued(job))
		load_add(&device_usage(device)->outside_queue, amount->busy_ns, from_ns, until_ns);
	/* A program at rest causes no writing. */
	if (amount->busy_ns <= 0 && amount->peak_bytes <= account->peak_bytes)
		return;
	account->peak_bytes = MAX(account->peak_bytes, amount->peak_bytes);
	memcpy(row.gpu, device->gpu.name, sizeof(row.gpu));
	snprintf(row.program, sizeof(row.program), "%s", program_of(account->client));
	recorder_add(recorder_of(job->manager), &row);
}

void account_book(struct account *account, const struct amount *amount, int64_t from_ns, int64_t until_ns)
{
	const int64_t elapsed_ns = until_ns - from_ns;
	const double kept =
		MIN((double)MAX(RECENT_NS - elapsed_ns, 0) / (double)MAX(account->recent_ns, 1), 1);

	account->last = *amount;
	account->elapsed_ns = elapsed_ns;
	account->read_ns = until_ns;
	account->recent_busy_ns = (int64_t)((double)account->recent_busy_ns * kept) + MAX(amount->busy_ns, 0);
	account->recent_ns = (int64_t)((double)account->recent_ns * kept) + elapsed_ns;
	record(account, amount, from_ns, until_ns);
}

void account_book_rest(struct account *account)
{
	struct process process;
	int64_t further_ns = MIN(now_ns() - account->read_ns, LONGEST_GUESS_NS);

	/* The end of a process is known at once, but nothing tells when one that lives on has closed its
	 * files. */
	if (account->last.busy_ns > 0 && process_read(account->client->process.pid, &process))
		further_ns /= 2;

	const struct amount rest = amount_extend(&account->last, account->elapsed_ns, further_ns);
	record(account, &rest, account->read_ns, account->read_ns + further_ns);
	account->last = NO_AMOUNT;
}

void account_close(struct account *account)
{
	account_book_rest(account);
	LIST_REMOVE(account, link);
	free(account);
}
