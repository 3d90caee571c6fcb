/* What the watchdog knows of a run's failure. */
#include "service/queue/private.h"
#include "service/watchdog/watch.h"

/* The kernel's lines come by way of the journal, and a job may have ended before they do. */
#define NEWS_DELAY_NS (3 * NS_PER_S)
/* A program notices a reset at its next call to the driver. */
#define AFTERMATH_NS (60 * NS_PER_S)

void queue_notice_leaving(const struct client *client)
{
	struct run *run = run_of_job(client->job);

	if (!run || client == client->job->supervisor)
		return;
	memmove(run->last_pids + 1, run->last_pids, (RUN_PIDS - 1) * sizeof(pid_t));
	run->last_pids[0] = client->process.pid;
	run->named_ns = MAX(run->named_ns, client->job->watch.named_ns);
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
	/* Some drivers name a thread, whose process can be found only while it lives. */
	return run->named_ns > MAX(run->started_ns, record->incident.first_ns - 1);
}

static enum blame blame_on(const struct run *run, const struct watch_record *record)
{
	const struct incident *incident = &record->incident;
	const bool is_recent = incident->last_ns > MAX(run->started_ns, run->over_ns - AFTERMATH_NS);
	const bool is_dead = record->recovery.standing == STANDING_DEAD;
	/* A page fault, a stall or a job's own HangTimeout= is no reset. */
	const bool was_reset = is_recent && (incident->resets > 0 || is_dead);

	if (was_reset && is_named(run, record))
		return BLAME_GUILTY;
	return was_reset || is_dead ? BLAME_INNOCENT : BLAME_NONE;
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
