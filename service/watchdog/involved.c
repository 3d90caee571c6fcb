/* The programs that an incident touches. */
#include "service/watchdog/watch.h"

#include "service/jobs/job_gpu.h"
#include "service/watchdog/unmanaged.h"

static int64_t running_since_ns(const struct client *client)
{
	const struct page_process *work = client_work(client);

	return work ? work->running_since_ns : 0;
}

enum place client_place(const struct client *client, const struct watch *watch)
{
	const struct job_gpu *job_gpu;
	bool has_others = false;

	LIST_FOREACH (job_gpu, &client->job->gpus, link)
		has_others |= device_watch(job_gpu->device) != watch &&
			      use_includes(&client->use, &job_gpu->device->gpu);
	return place_of_work(client_work(client), &watch->record.gpu,
			     use_includes(&client->use, &watch->record.gpu), has_others);
}

/* When the driver named this very process during the open incident, or 0. */
static int64_t named_ns(const struct client *client, const struct watch *watch)
{
	const int64_t time_ns = lost_work_named_ns(&watch->record.lost_work, client->process.pid);

	return time_ns >= watch->record.incident.first_ns && process_started_before(&client->process, time_ns)
		       ? time_ns
		       : 0;
}

static bool is_named(const struct client *client, const struct watch *watch)
{
	const struct incident *incident = &watch->record.incident;

	return named_ns(client, watch) || (incident->pid == client->process.pid &&
					   process_started_before(&client->process, incident->first_ns));
}

/* The driver names whose job timed out, which may have been starved by one of these. */
static bool was_working(const struct client *client, const struct watch *watch)
{
	const int64_t since_ns = running_since_ns(client);

	return since_ns > 0 && since_ns < watch->record.incident.last_ns &&
	       client_place(client, watch) != PLACE_ELSEWHERE;
}

static void add_holder(struct incident *incident, const struct client *client)
{
	const size_t length = strlen(incident->holders);
	char entry[128];

	snprintf(entry, sizeof(entry), "%s%s (pid %d)", length ? ", " : "", client->process.name,
		 client->process.pid);
	if (length + strlen(entry) < sizeof(incident->holders))
		memcpy(incident->holders + length, entry, strlen(entry) + 1);
}

/* There is room for a dozen, so the likeliest come first. */
static int rank(const struct client *client, const struct watch *watch)
{
	if (was_working(client, watch))
		return 0;
	if (!use_includes(&client->use, &watch->record.gpu) ||
	    !process_started_before(&client->process, watch->record.incident.last_ns))
		return -1;
	return job_has_layer(client->job) || job_is_touched(client->job) ? 1 : 2;
}

static void list_holders(struct watch *watch)
{
	const struct client *client;

	for (int wanted = 0; wanted <= 2; wanted++)
		LIST_FOREACH (client, &watch->manager->clients, link)
			if (rank(client, watch) == wanted)
				add_holder(&watch->record.incident, client);
}

void involved_describe(struct watch *watch)
{
	struct incident *incident = &watch->record.incident;
	const struct client *client;

	if (!*incident->holders)
		list_holders(watch);
	LIST_FOREACH (client, &watch->manager->clients, link) {
		const struct page_process *work = client_work(client);
		const struct device *device = watch_device(watch);

		if (!is_named(client, watch))
			continue;
		job_watch_of(client->job)->named_ns =
			MAX(job_watch_of(client->job)->named_ns, named_ns(client, watch));
		if (work && !*incident->kernel)
			snprintf(incident->kernel, sizeof(incident->kernel), "%.*s", PAGE_NAME_SIZE - 1,
				 work->running_kernel);
		if (incident->kind == INCIDENT_HANG && device && job_may_starve_desktop(client->job, device))
			unmanaged_report(client, watch, "has hung it");
	}
}

bool involved_use_gpu(const struct watch *watch)
{
	const struct client *client;

	LIST_FOREACH (client, &watch->manager->clients, link)
		if (use_includes(&client->use, &watch->record.gpu))
			return true;
	return false;
}

void involved_shorten_slices(struct watch *watch)
{
	const struct client *client;

	LIST_FOREACH (client, &watch->manager->clients, link)
		if (is_named(client, watch) || was_working(client, watch))
			job_shorten_slices(client, watch);
}

static enum loss judge_loss(const struct client *client, const struct watch *watch)
{
	const struct watch_record *record = &watch->record;
	const enum place place = client_place(client, watch);

	if (client_work(client))
		return lost_work_judge(&record->lost_work, place,
				       lost_work_named_ns(&record->lost_work, client->process.pid),
				       running_since_ns(client));
	/*
	 * With no layer to ask: its job timed out, and the only GPU that it has will never finish anything.
	 */
	return record->recovery.health == HEALTH_DEAD && place == PLACE_HERE && named_ns(client, watch)
		       ? LOSS_CERTAIN
		       : LOSS_NONE;
}

/* A program gets as long to notice the reset by itself as work gets to count as stalled. */
static bool has_had_its_time(const struct client *client, const struct watch *watch, int64_t now_ns)
{
	const struct lost_work *lost = &watch->record.lost_work;
	const int64_t grace_ns = watch_setting(watch, GLOBAL_STALL_TIMEOUT);
	struct process process;

	if (client_work(client))
		return client->stall.stalled_ns >= grace_ns && now_ns - client->lost_work_ns >= grace_ns;
	return now_ns - MAX(lost->whole_ns, client->lost_work_ns) >= grace_ns && !client->job->scope.frozen &&
	       process_read(client->process.pid, &process) && !process.stopped;
}

bool involved_judge(struct client *client, struct watch *watch, int64_t now_ns)
{
	if (client->job->is_ending || !job_allows_recovery(client->job, RECOVERY_HOLD))
		return false;

	const enum loss loss = judge_loss(client, watch);
	const bool may_end = loss == LOSS_CERTAIN && job_allows_recovery(client->job, RECOVERY_END);
	const bool may_hold = loss == LOSS_POSSIBLE && client->doubted_work_ns != running_since_ns(client);
	if (!may_end && !may_hold)
		return false;
	if (client->lost_work_ns <
	    (client_work(client) ? running_since_ns(client) : watch->record.recovery.opened_ns))
		client->lost_work_ns = now_ns;
	if (!has_had_its_time(client, watch, now_ns))
		return true;
	if (may_end)
		job_end(client, watch, ENDING_STUCK);
	else
		job_hold_in_doubt(client, watch);
	return true;
}

bool involved_settle(struct watch *watch, int64_t now_ns)
{
	struct client *client;
	bool unsettled = false;

	LIST_FOREACH (client, &watch->manager->clients, link) {
		const struct job_watch *own = job_watch_of(client->job);

		unsettled |= involved_judge(client, watch, now_ns) ||
			     (own->ended_for == watch && own->termination.step != TERMINATION_STUCK);
	}
	return unsettled;
}
