#include "service/watchdog/watch.h"

#include "lib/incident/fields.h"
#include "service/jobs/job_gpu.h"

#include <signal.h>
#include <sys/syscall.h>

#define STALL_LOG_INTERVAL_NS (600 * NS_PER_S)
#define SHORTENING_FACTOR 4

bool job_allows_recovery(const struct job *job, enum recovery step)
{
	const int64_t allowed = policy_global(job->manager->policy, GLOBAL_RECOVERY)->value;

	return job_is_touched(job) && !job_has_been_compositor(job) &&
	       MAX(allowed, job->settings.values[SETTING_RECOVERY]) <= step;
}

static bool works_on(const struct job *job, const struct watch *watch)
{
	const struct client *client;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client_place(client, watch) != PLACE_ELSEWHERE)
			return true;
	return false;
}

static bool has_doubted_work(const struct job *job)
{
	const struct client *client;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client->doubted_work_ns && client_work(client) &&
		    client_work(client)->running_since_ns == client->doubted_work_ns)
			return true;
	return false;
}

bool job_watch_holds(const struct job *job)
{
	const struct job_gpu *job_gpu;

	if (job_watch_of(job)->is_in_doubt && has_doubted_work(job))
		return !job->is_ending && job_allows_recovery(job, RECOVERY_HOLD);
	LIST_FOREACH (job_gpu, &job->gpus, link) {
		const struct watch *watch = device_watch(job_gpu->device);
		const enum health health = watch->record.recovery.health;

		if ((health == HEALTH_HELD || health == HEALTH_GIVEN_UP) && works_on(job, watch))
			return job->settings.values[SETTING_PRIORITY] <= PRIORITY_LOW && !job->is_ending &&
			       job_allows_recovery(job, RECOVERY_HOLD);
	}
	return false;
}

void job_shorten_slices(const struct client *client, struct watch *watch)
{
	struct job *job = client->job;
	const int64_t slice_ns = job_slice(job).ns;

	if (!job_allows_recovery(job, RECOVERY_HOLD) || !job_was_built_for_slices(job) ||
	    slice_ns <= SHORTEST_SLICE_NS ||
	    job_watch_of(job)->shortened_ns >= watch->record.recovery.opened_ns)
		return;
	job_watch_of(job)->shortened_ns = now_ns();
	job->longest_slice_ns = MAX(MIN(slice_ns / SHORTENING_FACTOR, DEFAULT_SLICE_NS), SHORTEST_SLICE_NS);
	announce_step(watch, "shorten", &client->process, "gets slices of %s in place of %s",
		      format_duration(job->longest_slice_ns).text, format_duration(slice_ns).text);
	job_save(job);
	job_update(job);
}

void job_hold_in_doubt(struct client *client, struct watch *watch)
{
	const struct page_process *work = client_work(client);

	client->doubted_work_ns = work->running_since_ns;
	job_watch_of(client->job)->is_in_doubt = true;
	announce_step(
		watch, "doubt", &client->process,
		"has been in kernel %.*s since before GPU %s was reset, and may never finish it; its other "
		"work is held until it does, or until: gpunice resume --pid %d",
		PAGE_NAME_SIZE, work->running_kernel, watch->record.gpu.name, client->process.pid);
}

/* gpunice run stays, to tell the user and to give the exit status. Returns whether there was any other. */
static bool signal_job(void *data, int signal)
{
	const struct job *job = data;
	const struct client *client;
	bool any = false;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client != job->supervisor) {
			syscall(SYS_pidfd_send_signal, sd_event_source_get_io_fd(client->exit), signal, NULL,
				0);
			any = true;
		}
	return any;
}

/* For an incident of the job's own, the end of the job is the outcome. */
static void settle_outcome(struct watch *watch, enum incident_outcome outcome)
{
	if (watch->record.recovery.is_open && !watch->record.recovery.concerns_gpu)
		watch->record.incident.outcome = outcome;
}

static void on_ending_timer(void *owner)
{
	struct job *job = owner;
	struct job_watch *own = job_watch_of(job);

	if (!termination_advance(&own->termination, signal_job, job, MAX(now_ns(), own->termination.due_ns)))
		return;
	if (own->termination.step == TERMINATION_STUCK) {
		announce_step(
			own->ended_for, "unkillable", &own->ended,
			"is still there %s after SIGKILL, so it is stuck in the driver; it may take a reboot",
			format_duration(KILL_GRACE_NS).text);
		settle_outcome(own->ended_for, OUTCOME_FAILED);
		return;
	}
	announce_step(own->ended_for, "kill", &own->ended, "has not ended on SIGTERM; sending SIGKILL");
	timer_set(&own->ending_timer, own->termination.due_ns);
}

void job_end(const struct client *client, struct watch *watch, enum ending ending)
{
	struct job *job = client->job;
	const struct page_process *work = client_work(client);

	job_watch_of(job)->ended_for = watch;
	job_watch_of(job)->ended = client->process;
	job->is_ending = true;
	job_write_ending(client, ending);
	if (ending == ENDING_HANG_TIMEOUT)
		announce_step(watch, "end", &client->process,
			      "has made no progress in kernel %.*s for %s; ending it", PAGE_NAME_SIZE,
			      work->running_kernel,
			      format_duration(job->settings.values[SETTING_HANG_TIMEOUT]).text);
	else
		announce_step(watch, "end", &client->process,
			      "still waits for work that GPU %s has lost; ending it", watch->record.gpu.name);
	/* A process that is frozen would not get to clean up. */
	job_update_freezer(job);
	termination_advance(&job_watch_of(job)->termination, signal_job, job, now_ns());
	timer_set(&job_watch_of(job)->ending_timer, job_watch_of(job)->termination.due_ns);
}

/* The GPU on which it works, or else the watch for work on none. */
static struct watch *watch_of(const struct client *client)
{
	const struct device *device;

	LIST_FOREACH (device, &client->job->manager->devices, link)
		if (client_place(client, device_watch(device)) == PLACE_HERE)
			return device_watch(device);
	return watch_get(client->job->manager, "");
}

static void take_timeout(const struct client *client)
{
	struct watch *watch = watch_of(client);

	if (!watch)
		return;
	watch_take_stall(watch, client);
	/* HangTimeout= is itself the leave to end it. gpunice run does so whatever we are allowed. */
	if (client->job->supervisor || job_allows_recovery(client->job, RECOVERY_HOLD))
		job_end(client, watch, ENDING_HANG_TIMEOUT);
}

void job_watch_take_ending(struct job *job)
{
	const struct client *client = job_find_timed_out(job);

	if (client && !job->is_ending && !job_has_been_compositor(job))
		take_timeout(client);
}

static void take_stall(const struct client *client, int64_t now_ns)
{
	struct job_watch *own = job_watch_of(client->job);
	const struct device *device;
	char field[PAGE_NAME_SIZE + 32], others[64] = "";

	LIST_FOREACH (device, &client->job->manager->devices, link)
		if (device->compositor && client_place(client, device_watch(device)) != PLACE_ELSEWHERE)
			watch_suspect(device_watch(device), client);
	const struct watch *watch = watch_of(client);
	if (watch && watch->record.recovery.is_open && watch->record.recovery.concerns_gpu)
		return; /* the incident says more */
	if (now_ns < own->quiet_until_ns) {
		own->unlogged_stalls++;
		return;
	}
	snprintf(field, sizeof(field), "GPUNICE_KERNEL=%.*s", PAGE_NAME_SIZE,
		 client_work(client)->running_kernel);
	if (own->unlogged_stalls > 0)
		snprintf(others, sizeof(others), " (and %u times since the last report)",
			 own->unlogged_stalls);
	log_event(
		LOG_NOTICE, "stall",
		(struct log_subject){ .process = &client->process,
				      .gpu = watch && *watch->record.gpu.name ? watch->record.gpu.name : NULL,
				      .message_id = MESSAGE_ID_STALL,
				      .fields = (const char *[]){ field, NULL } },
		"has been in kernel %s for %s without a break%s; it may just be long, so it goes on",
		strchr(field, '=') + 1, format_rough_duration(client->stall.stalled_ns).text, others);
	own->unlogged_stalls = 0;
	own->quiet_until_ns = now_ns + STALL_LOG_INTERVAL_NS;
}

void job_watch_progress(struct job *job, int64_t now_ns)
{
	const int64_t stall_ns = policy_global(job->manager->policy, GLOBAL_STALL_TIMEOUT)->value;
	const int64_t timeout_ns = job->settings.values[SETTING_HANG_TIMEOUT],
		      tick_ns = now_ns - job_watch_of(job)->last_tick_ns;
	struct client *client;

	job_watch_of(job)->last_tick_ns = now_ns;
	job_watch_take_ending(job);
	TAILQ_FOREACH (client, &job->clients, job_link) {
		const int64_t before_ns = client->stall.stalled_ns;

		if (job->supervisor && !job->is_ending)
			client->slot = job_find_slot(job, client);
		if (client->slot == NO_SLOT || job->is_ending || job_has_been_compositor(job))
			continue;
		stall_observe(&client->stall, client_work(client)->running_since_ns, &client->process,
			      job->scope.frozen || watchdog_of(job->manager)->machine_sleeps, tick_ns);

		/*
		 * A timeout that was lowered meanwhile counts too. Where nothing may be ended, it is told
		 * once.
		 */
		const int64_t stalled_ns = client->stall.stalled_ns;
		if (timeout_ns > 0 && stalled_ns >= timeout_ns &&
		    (before_ns < timeout_ns || job_allows_recovery(job, RECOVERY_HOLD)))
			take_timeout(client);
		else if (stalled_ns >= stall_ns && before_ns < stall_ns)
			take_stall(client, now_ns);

		/* It may have been stopped for all of the incident. */
		struct watch *watch;
		LIST_FOREACH (watch, &watchdog_of(job->manager)->watches, link)
			if (stalled_ns >= stall_ns && !watch->record.recovery.is_open)
				involved_judge(client, watch, now_ns);
	}
}

void job_watch_init(struct job *job)
{
	job_watch_of(job)->ending_timer = timer_make(job->manager->event, on_ending_timer, job);
}

void job_watch_close(struct job *job)
{
	timer_stop(&job_watch_of(job)->ending_timer);
	if (job->is_ending)
		settle_outcome(job_watch_of(job)->ended_for, OUTCOME_RECOVERED);
}
