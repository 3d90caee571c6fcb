#include "lib/queue/ranges.h"
#include "service/jobs/log.h"
#include "service/queue/private.h"
#include "service/usage/usage.h"
#include "service/yield/yielding.h"

#define SAVE_USAGE_NS (60 * NS_PER_S)
#define BACK_OFF_NS (5 * NS_PER_S)

struct run *run_new(struct queue *queue, const struct query *row)
{
	struct run *run = malloc(sizeof(*run));

	if (!run)
		return NULL;
	*run = (struct run){
		.queue = queue,
		.attempt = { query_number(row, 0), query_number(row, 1), query_number(row, 2) },
		.uid = query_number(row, 3),
		.memory = query_number(row, 4),
		.gpu_count = (int)query_number(row, 5),
		.usage = { -1, -1 },
		.saved_usage = { -1, -1 },
		.usage_saved_ns = now_ns(),
		.pause_lock = -1,
	};
	snprintf(run->name, sizeof(run->name), "%s", query_text(row, 6) ?: "");
	return run;
}

void run_add(struct run *run, const char *gpu, int64_t fraction)
{
	snprintf(run->gpu, sizeof(run->gpu), "%s", gpu);
	snprintf(run->cgroup, sizeof(run->cgroup),
		 QUEUE_SLICE_CGROUP "/gpunice-%u.slice/" QUEUE_UNIT_PREFIX "%" PRId64 "-%" PRId64 "-%" PRId64
				    ".service",
		 run->uid, run->attempt.job, run->attempt.part, run->attempt.number);
	run->fraction = fraction;
	LIST_INSERT_HEAD(&run->queue->runs, run, link);
}

void run_free(struct run *run)
{
	LIST_REMOVE(run, link);
	sd_bus_slot_unref(run->call);
	close_indirect(&run->pause_lock);
	free(run);
}

struct run *run_of_job(const struct job *job)
{
	struct run *run;

	if (!job->scope.cgroup)
		return NULL;
	LIST_FOREACH (run, &queue_of(job->manager)->runs, link)
		if (strcmp(run->cgroup, job->scope.cgroup) == 0)
			break;
	return run;
}

struct job *run_job(const struct run *run)
{
	return scope_find_job(run->queue->manager, run->cgroup);
}

static enum authority hold_of(const struct run *run)
{
	if (run->stop_sent || run->wants_stop)
		return BY_NOBODY;
	return MAX(MAX(run->paused, run->unrecorded_pause), run->held ? BY_OWNER : BY_NOBODY);
}

void run_update_hold(struct run *run)
{
	struct job *job = hold_of(run) != run->hold_set ? run_job(run) : NULL;

	if (!job)
		return;
	job->paused = run->hold_set = hold_of(run);
	job_update(job);
}

void queue_notice_job(struct job *job)
{
	struct run *run = run_of_job(job);

	if (run)
		job->paused = run->hold_set = hold_of(run);
}

bool queue_owns(const struct job *job)
{
	return run_of_job(job);
}

const char *queue_set_pause(const struct job *job, enum authority authority)
{
	struct run *run = run_of_job(job);
	struct queue *queue = run->queue;

	store_begin(&queue->store);
	if (!authority && jobdb_user_is_paused(&queue->store, run->uid)) {
		store_roll_back(&queue->store);
		return "its queue is paused; see gpunice resume --queue";
	}
	jobdb_set_pause(&queue->store, &run->attempt, authority);
	const bool is_recorded = queue_commit_change(queue);
	if (!is_recorded && !authority && run->paused)
		return queue->store.failure;
	if (!is_recorded || !authority)
		run->unrecorded_pause = authority ? MAX(authority, run->unrecorded_pause) : BY_NOBODY;
	run_update_hold(run);
	runs_reread(queue);
	return NULL;
}

static bool has_unsaved_usage(const struct run *run)
{
	return memcmp(&run->usage, &run->saved_usage, sizeof(run->usage)) != 0;
}

/* Call it within a transaction. */
static void write_usage(const struct run *run)
{
	struct run_usage more = run->usage;

	more.gpu_time_ns -= MAX(run->saved_usage.gpu_time_ns, 0);
	if (has_unsaved_usage(run))
		jobdb_add_usage(&run->queue->store, &run->attempt, more);
}

void run_note_usage(struct run *run, bool is_last)
{
	const struct job *job = run_job(run);

	if (job) {
		const struct usage_total total = usage_of_job(job);

		run->usage.gpu_time_ns = MAX(run->usage.gpu_time_ns, total.busy_ns);
		run->usage.peak_memory_bytes = MAX(run->usage.peak_memory_bytes, total.peak_bytes);
	}
	if (!has_unsaved_usage(run) || (!is_last && now_ns() < run->usage_saved_ns + SAVE_USAGE_NS))
		return;
	run->usage_saved_ns = now_ns();
	store_begin(&run->queue->store);
	write_usage(run);
	if (queue_commit(run->queue))
		run->saved_usage = run->usage;
}

static bool add_running(struct queue *queue)
{
	AUTO_QUERY struct query query =
		QUERY(&queue->store,
		      "SELECT " RUN_COLUMNS ", gpu, parts.fraction, boot FROM parts INDEXED BY unfinished"
		      " JOIN jobs ON id = job WHERE ended IS NULL AND state = 'running'");

	while (query_next(&query)) {
		struct run *run = run_new(queue, &query);

		if (!run)
			return false;
		/* A trial is not taken over, so its jobs keep the GPU until they end. */
		run_add(run, query_text(&query, RUN_COLUMN_COUNT) ?: "",
			query_number(&query, RUN_COLUMN_COUNT + 1) ?: SHARE_FULL);
		run->end.rebooted = strcmp(query_text(&query, RUN_COLUMN_COUNT + 2) ?: "", queue->boot) != 0;
		/* The bus has passed on all that the earlier service sent, before it gave us its name. */
		run->phase = RUN_LIVE;
		run->wants_check = true;
	}
	return true;
}

void runs_recover(struct queue *queue)
{
	store_begin(&queue->store);
	accounts_check_all(queue);
	pool_read_drained(queue);
	const bool complete = add_running(queue);
	queue->has_recovered = queue_commit(queue) && complete;
	if (queue->has_recovered) {
		spool_remove_stale(queue);
		runs_reread(queue);
	}
	while (!queue->has_recovered && !LIST_EMPTY(&queue->runs))
		run_free(LIST_FIRST(&queue->runs));
}

static void reread(struct run *run)
{
	struct store *store = &run->queue->store;
	AUTO_QUERY struct query query =
		QUERY(store,
		      "SELECT cancelling, max(paused, (SELECT max(paused * iif(uid = 0, ?3, ?4)) FROM users"
		      " WHERE uid IN (0, parts.uid))) FROM parts WHERE (job, part) = (?1, ?2)",
		      run->attempt.job, run->attempt.part, BY_ADMINISTRATOR, BY_OWNER);

	if (!query_next(&query))
		return;
	run->wants_stop = (query_number(&query, 0) || run->end.cancelling) && !run->stop_sent;
	run->paused = query_number(&query, 1);
	run_update_hold(run);
}

void runs_reread(struct queue *queue)
{
	struct run *run;

	store_begin(&queue->store);
	LIST_FOREACH (run, &queue->runs, link)
		if (run_uses_gpu(run))
			reread(run);
	queue->runs_are_stale = !queue_commit(queue);
}

bool runs_override(struct queue *queue, const struct selection *selection, bool cancel, enum authority pause)
{
	struct run *run;
	bool any = false;

	LIST_FOREACH (run, &queue->runs, link) {
		if (!run_uses_gpu(run) || run->attempt.job != selection->job ||
		    (*selection->parts && !ranges_include(selection->parts, run->attempt.part)))
			continue;
		run->end.cancelling |= cancel;
		run->wants_stop |= cancel && !run->stop_sent;
		if ((int)run->unrecorded_pause <= selection->authority)
			run->unrecorded_pause = pause;
		run_update_hold(run);
		any = true;
	}
	queue_advance_by(queue, now_ns());
	return any;
}

/* Once for a job, when the last of its parts has ended. */
static void notify_of_failure(const struct run *run)
{
	struct store *store = &run->queue->store;
	char id[32], summary[64], body[320] = "";

	store_begin(store);
	struct query query =
		QUERY(store,
		      "SELECT reason FROM parts INDEXED BY unsuccessful JOIN jobs ON id = job WHERE job = ?1"
		      " AND state != 'done' AND state IN ('failed', 'interrupted') AND NOT disowned",
		      run->attempt.job);
	if (jobdb_is_finished(store, run->attempt.job) && query_next(&query))
		snprintf(body, sizeof(body), "%s: %s. See gpunice log %" PRId64 ".", run->name,
			 query_text(&query, 0) ?: "it did not succeed", run->attempt.job);
	query_end(&query);
	store_roll_back(store);
	snprintf(id, sizeof(id), "job-%" PRId64, run->attempt.job);
	snprintf(summary, sizeof(summary), "GPU job %" PRId64 " has failed", run->attempt.job);
	if (*body)
		notify_user(run->queue->manager, run->uid, id, summary, body);
}

static void conclude(struct run *run)
{
	struct queue *queue = run->queue;

	run->end.progress = spool_read_progress(run);
	if (!resets_conclude(run))
		return;
	store_begin(&queue->store);
	write_usage(run);
	const struct outcome outcome = jobdb_end(&queue->store, &run->attempt, run->end, time(NULL));
	if (!queue_commit_change(queue))
		return;
	run->phase = RUN_CLOSED;
	run->saved_usage = run->usage;
	run->commit = queue->commits;
	run->trial = NULL;
	run->due_ns =
		run->start_failed || run->end.progress.state == SPOOL_NO_ROOM ? now_ns() + BACK_OFF_NS : 0;
	log_event(LOG_INFO, "queued-job-ended", ABOUT_GPU(*run->gpu ? run->gpu : NULL), "%s (%s) is %s%s%s",
		  basename(run->cgroup), run->name,
		  outcome.state == PART_QUEUED ? "queued again" : part_state_names[outcome.state],
		  *outcome.reason ? ": " : "", outcome.reason);
	methods_announce(queue, run->attempt.job);
	if (outcome.state != PART_CANCELLED)
		notify_of_failure(run);
}

void runs_conclude(struct queue *queue)
{
	for (struct run *run = LIST_FIRST(&queue->runs), *next; run; run = next) {
		next = LIST_NEXT(run, link);
		if (run->phase == RUN_OVER)
			conclude(run);
		if (run->phase == RUN_CLOSED && run->commit <= queue->synced) {
			unlink(spool_path_of(run).text);
			run->phase = RUN_BACKING_OFF;
		}
		if (run->phase == RUN_BACKING_OFF && now_ns() >= run->due_ns)
			run_free(run);
		else if (run->phase == RUN_BACKING_OFF)
			queue_advance_by(queue, run->due_ns);
	}
}
