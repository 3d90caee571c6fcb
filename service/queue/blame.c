/* What the watchdog knows of a run's failure. */
#include "service/queue/private.h"
#include "service/watchdog/watch.h"

/* The kernel's lines come by way of the journal, and a job may have ended before they do. */
#define NEWS_DELAY_NS (3 * NS_PER_S)
/* A program notices a reset at its next call to the driver. */
#define AFTERMATH_NS (60 * NS_PER_S)

void queue_notice_leaving(const struct client *client)
{
	const struct job *job = client->job;
	struct run *run;

	if (!job->scope.cgroup || client == job->supervisor)
		return;
	LIST_FOREACH (run, &job->manager->queue->runs, link)
		if (strcmp(run->cgroup, job->scope.cgroup) == 0) {
			memmove(run->last_pids + 1, run->last_pids, (RUN_PIDS - 1) * sizeof(pid_t));
			run->last_pids[0] = client->process.pid;
		}
}

static bool is_named(const struct run *run, const struct watch_record *record)
{
	for (const pid_t *pid = run->last_pids; pid < run->last_pids + RUN_PIDS && *pid; pid++) {
		if (*pid == record->incident.pid)
			return true;
		for (size_t i = 0; i < DAMAGE_NAMES; i++)
			if (*pid == record->damage.names[i].pid &&
			    record->damage.names[i].time_ns > run->started_ns)
				return true;
	}
	return false;
}

static enum blame blame_on(const struct run *run, const struct watch_record *record)
{
	const struct incident *incident = &record->incident;
	const bool is_recent = incident->last_ns > MAX(run->started_ns, run->over_ns - AFTERMATH_NS);
	/* Neither a page fault alone nor a job's own HangTimeout= is a reset. */
	const bool was_reset = is_recent && record->recovery.concerns_gpu &&
			       (incident->kind != INCIDENT_FAULT || incident->resets > 0);

	if (was_reset && is_named(run, record))
		return BLAME_GUILTY;
	return was_reset || record->recovery.standing == STANDING_DEAD ? BLAME_INNOCENT : BLAME_NONE;
}

bool blame_judge(const struct run *run, enum blame *ret)
{
	const struct watchdog *watchdog = &run->queue->manager->watchdog;
	const int64_t heard_by_ns =
		watchdog->rung_ns ? MIN(watchdog->rung_ns, run->over_ns) + NEWS_DELAY_NS : 0;
	const struct watch *watch;

	if (now_ns() < heard_by_ns) {
		queue_advance_by(run->queue, heard_by_ns);
		return false;
	}
	*ret = BLAME_NONE;
	LIST_FOREACH (watch, &watchdog->watches, link)
		if (strcmp(watch->record.gpu.name, run->gpu) == 0)
			*ret = blame_on(run, &watch->record);
	return true;
}
