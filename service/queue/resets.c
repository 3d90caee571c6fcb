/* What the watchdog knows of the resets that have destroyed a run's work. In doubt, they have not. */
#include "lib/process/cgroup.h"
#include "service/queue/private.h"
#include "service/watchdog/watch.h"

/* The kernel's lines come by way of the journal, and a job may have ended before they do. */
#define LOG_DELAY_NS (3 * NS_PER_S)
/* Work can hang after its process has ended. Much later, the pid may be another's. */
#define AFTERMATH_NS (30 * NS_PER_S)
/* A program notices a reset at its next call to the driver. */
#define NOTICING_NS (60 * NS_PER_S)

/* Work that a reset takes has been held up by the hang before it, so a look at each heartbeat finds it. */
static void note_stalled_work(struct run *run, const struct client *client, int64_t now)
{
	const struct page_process *work = client_work(client);
	const int64_t since_ns = work ? work->running_since_ns : 0;
	const unsigned failed_kernels =
		since_ns == run->stalled.since_ns ? run->stalled.failed_kernels : run->failed_kernels;
	const struct watch *watch;

	if (since_ns <= 0 || now - since_ns < HEARTBEAT_NS)
		return;
	LIST_FOREACH (watch, &watchdog_of(run->queue->manager)->watches, link)
		if (client_place(client, watch) == PLACE_HERE &&
		    (run->stalled.seen_ns != now || since_ns < run->stalled.since_ns))
			run->stalled = (struct stalled_work){ watch, since_ns, now, failed_kernels };
}

static void note_job(struct run *run, const struct job *job)
{
	const int64_t now = now_ns();
	const struct client *client;

	run->was_sliced = job_was_built_for_slices(job) && !job_escapes_layer(job);
	/* Some drivers name a thread, whose process can be found only while it lives. */
	run->was_named |= job_watch_of(job)->named_ns > run->started_ns;
	TAILQ_FOREACH (client, &job->clients, job_link)
		note_stalled_work(run, client, now);
	run->failed_kernels = job_failed_kernels(job);
}

static void note_process(struct run *run, pid_t pid, int64_t now)
{
	struct seen_process *entry = run->seen;

	for (struct seen_process *seen = run->seen; seen < run->seen + RUN_PIDS && entry->pid != pid; seen++)
		if (seen->pid == pid || seen->time_ns < entry->time_ns)
			entry = seen;
	*entry = (struct seen_process){ pid, now };
}

/* A process can open a GPU, hang it and end between two of the service's scans for clients. */
static void note_processes(struct run *run)
{
	AUTO_FCLOSE FILE *file = cgroup_open(CGROUP_ROOT, run->cgroup, "cgroup.procs");
	const int64_t now = now_ns();
	char line[16];

	while (file && fgets(line, sizeof(line), file))
		note_process(run, (pid_t)strtol(line, NULL, 10), now);
}

static bool names_process(const struct run *run, const struct lost_work *damage, bool as_starved)
{
	for (const struct lost_work_name *name = damage->names; name < damage->names + LOST_WORK_NAMES;
	     name++)
		for (size_t i = 0; name->time_ns > run->started_ns && i < RUN_PIDS; i++)
			if (name->pid == run->seen[i].pid && name->was_starved == as_starved &&
			    name->time_ns < run->seen[i].time_ns + AFTERMATH_NS)
				return true;
	return false;
}

static enum reset_role role_of(struct run *run)
{
	const struct stalled_work *stalled = &run->stalled;
	const struct lost_work *damage = stalled->watch ? &stalled->watch->record.lost_work : NULL;
	const struct watch *watch;
	bool was_starved = false;

	LIST_FOREACH (watch, &watchdog_of(run->queue->manager)->watches, link) {
		run->was_named |= names_process(run, &watch->record.lost_work, false);
		was_starved |= names_process(run, &watch->record.lost_work, true);
	}
	if (run->was_named)
		return run->was_sliced ? RESET_GUILTY : RESET_GUILTY_UNSLICED;

	const enum loss loss = damage && damage->whole_ns < stalled->seen_ns + 2 * HEARTBEAT_NS
				       ? lost_work_judge(damage, PLACE_HERE, 0, stalled->since_ns)
				       : LOSS_NONE;
	if (loss != LOSS_NONE)
		run->exposed = *stalled;
	const bool has_seen_it_fail = run->exposed.watch && run->failed_kernels > run->exposed.failed_kernels;
	return loss == LOSS_CERTAIN || was_starved || has_seen_it_fail ? RESET_INNOCENT : RESET_NONE;
}

/* Returns whether there is more to it than was known. */
static bool update(struct run *run)
{
	const enum reset_role role = role_of(run);

	if (role <= run->end.reset_role)
		return false;
	if (run->end.reset_role == RESET_NONE)
		log_event(LOG_WARNING, "queued-job-lost-work", ABOUT_GPU(*run->gpu ? run->gpu : NULL),
			  "A reset has destroyed work of %s, so this attempt counts as failed",
			  basename(run->cgroup));
	run->end.reset_role = role;
	return true;
}

void resets_watch(struct run *run)
{
	note_processes(run);
	/* A program may go on for hours as if nothing had happened. */
	if (update(run)) {
		store_begin(&run->queue->store);
		jobdb_set_reset_role(&run->queue->store, &run->attempt, run->end.reset_role);
		queue_commit_change(run->queue);
	}
	const struct job *job = run_job(run);
	if (job)
		note_job(run, job);
}

void resets_notice_leaving(struct run *run, const struct client *client)
{
	if (client == client->job->supervisor)
		return;
	note_job(run, client->job);
	note_process(run, client->process.pid, now_ns());
}

bool resets_conclude(struct run *run)
{
	const int64_t rung_ns = watchdog_of(run->queue->manager)->rung_ns;
	const int64_t heard_by_ns =
		run->seen[0].pid && rung_ns ? MIN(rung_ns, run->over_ns) + LOG_DELAY_NS : 0;

	if (now_ns() < heard_by_ns) {
		queue_advance_by(run->queue, heard_by_ns);
		return false;
	}
	update(run);
	if (run->exposed.watch && run->over_ns < run->exposed.seen_ns + NOTICING_NS)
		run->end.reset_role = MAX(run->end.reset_role, RESET_EXPOSED);
	return true;
}
