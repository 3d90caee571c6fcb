#include "lib/policy/hours.h"
#include "service/queue/private.h"

/* How far past a job that has no room a user's later jobs are looked at. */
#define LOOK_AHEAD 32
#define STARTS_AT_ONCE 16
#define ACCOUNT_RETRY_NS (30 * NS_PER_S)

/* One look at who can start next. */
struct round {
	struct queue *queue;
	struct pool pool;
	int64_t first_job; /* that has been looked at before all turns, or 0 */

	struct run *run; /* the choice */
	char gpus[GPU_LIST_SIZE];
	int64_t fraction;
	char *program; /* NULL unless its fraction is automatic */
};

static bool is_backing_off(const struct queue *queue, uid_t uid)
{
	const struct run *run;

	LIST_FOREACH (run, &queue->runs, link)
		if (run->uid == uid && run->phase >= RUN_CLOSED && now_ns() < run->due_ns)
			return true;
	return false;
}

/* Those who have a job that is ready, in the order of their turns. */
static size_t read_turns(struct queue *queue, struct turn **turns)
{
	AUTO_QUERY struct query query = QUERY(
		&queue->store,
		"SELECT uid, last_turn FROM users WHERE NOT paused AND NOT EXISTS (SELECT 1 FROM users WHERE uid = 0 AND paused)"
		" AND EXISTS (SELECT 1 FROM parts INDEXED BY ready WHERE uid = users.uid AND " IS_READY ")");
	const struct run *run;
	size_t count = 0;

	while (query_next(&query)) {
		struct turn turn = { .uid = query_number(&query, 0), .last_turn = query_number(&query, 1) };
		struct turn *more = is_backing_off(queue, turn.uid)
					    ? NULL
					    : reallocarray(*turns, count + 1, sizeof(turn));

		LIST_FOREACH (run, &queue->runs, link)
			if (run_uses_gpu(run) && run->uid == turn.uid)
				turn.fraction_used += run->fraction * run->gpu_count;
		if (more)
			(*turns = more)[count++] = turn;
	}
	turns_sort(*turns, count);
	return count;
}

static void defer(struct queue *queue, uid_t uid, int64_t hours)
{
	EXECUTE(&queue->store,
		"UPDATE parts INDEXED BY ready SET deferred = ?2 WHERE uid = ?1 AND " IS_READY
		" AND (SELECT hours FROM jobs WHERE id = job) = ?2",
		uid, hours);
	queue->may_have_deferred = true;
}

/* Brings back the parts whose hours have begun. */
static void end_deferrals(struct queue *queue)
{
	const int minute = current_minute_of_day();
	bool any_is_left = false;

	store_begin(&queue->store);
	for (int64_t hours = 0;
	     (hours = EXECUTE(
		      &queue->store,
		      "SELECT min(deferred) FROM parts INDEXED BY deferrals WHERE deferred > 0 AND deferred > ?1",
		      hours));)
		if (hours_include(hours, minute))
			EXECUTE(&queue->store,
				"UPDATE parts SET deferred = 0 WHERE deferred > 0 AND deferred = ?1", hours);
		else
			any_is_left = true;
	queue->may_have_deferred = !queue_commit(queue) || any_is_left;
}

static void choose(struct round *round, const struct query *row, const struct needs *needs,
		   const struct demand *demand, gpu_set gpus)
{
	round->run = run_new(round->queue, row);
	round->program = needs->fraction == FRACTION_AUTO ? strdup(needs->program) : NULL;
	for (size_t i = 0; i < round->pool.count; i++)
		if (gpus & GPU_BIT(i)) {
			comma_list_add(round->gpus, sizeof(round->gpus), round->pool.names[i]);
			round->fraction = demand->fractions[i];
		}
}

/* Returns whether the user's later jobs may pass this one. */
static bool consider(struct round *round, uid_t uid, const struct query *row)
{
	struct queue *queue = round->queue;
	struct pool *pool = &round->pool;
	const struct needs needs = needs_read(row, RUN_COLUMN_COUNT);
	const struct demand demand = needs_demand(queue, pool, uid, &needs);
	const struct placement placement = placement_choose(pool->gpus, pool->count, &demand);

	if (placement.obstacle == OBSTACLE_NONE) {
		choose(round, row, &needs, &demand, placement.gpus);
		return false;
	}
	for (size_t i = 0; i < pool->count; i++)
		pool->gpus[i].closed |= placement.gpus & GPU_BIT(i);
	if (placement.leaves_room_unused && !queue->gathering.job) {
		queue->gathering.job = query_number(row, 0);
		queue->gathering.uid = uid;
	}
	/* They would keep the user at the limit. But if that has been lowered, this job may never fit. */
	return placement.obstacle != OBSTACLE_LIMIT || demand.count > demand.limit;
}

static bool any_is_open(const struct pool *pool)
{
	for (size_t i = 0; i < pool->count; i++)
		if (!pool->gpus[i].closed)
			return true;
	return false;
}

static void offer_turn(struct round *round, uid_t uid, int64_t lowest_job, int64_t highest_job)
{
	if (!account_check(round->queue, uid)) {
		queue_advance_by(round->queue, now_ns() + ACCOUNT_RETRY_NS);
		return;
	}
	AUTO_QUERY struct query query = QUERY(
		&round->queue->store,
		"SELECT " RUN_COLUMNS ", " NEEDS_COLUMNS " FROM parts INDEXED BY ready JOIN jobs ON id = job"
		" WHERE parts.uid = ?1 AND job BETWEEN ?2 AND ?3 AND job != ?4 AND " IS_READY
		" ORDER BY job, part LIMIT 1",
		uid, lowest_job, highest_job, round->first_job);

	for (int seen = 0; seen < LOOK_AHEAD && any_is_open(&round->pool) && query_next(&query);) {
		const int64_t job = query_number(&query, 0),
			      hours = needs_read(&query, RUN_COLUMN_COUNT).hours;
		const bool is_due = hours_include(hours, round->pool.minute_of_day);

		if (is_due && !consider(round, uid, &query))
			return;
		query_restart(&query);
		query_bind_number(&query, 2, job + 1);
		if (is_due)
			seen++;
		else
			defer(round->queue, uid, hours);
	}
}

/*
 * A wide job that has begun to gather GPUs goes first until it has them all. Otherwise each GPU that it has
 * kept free would go to the next user whose job ends.
 */
static void offer_turns(struct round *round, const struct turn *turns, size_t count)
{
	const struct gathering gathering = round->queue->gathering;

	round->queue->gathering.job = 0;
	for (size_t i = 0; i < count && gathering.job; i++)
		if (turns[i].uid == gathering.uid)
			offer_turn(round, gathering.uid, gathering.job, gathering.job);
	round->first_job = gathering.job;
	for (size_t i = 0; i < count && !round->run; i++)
		offer_turn(round, turns[i].uid, 0, INT64_MAX);
}

static bool start_next(struct queue *queue)
{
	AUTO_FREE struct turn *turns = NULL;
	struct round round = { .queue = queue };

	store_begin(&queue->store);
	const size_t count = read_turns(queue, &turns);
	if (count > 0)
		pool_read(queue, &round.pool);
	offer_turns(&round, turns, count);

	AUTO_FREE char *program = round.program;
	if (!round.run) {
		queue_commit(queue);
		return false;
	}
	store_require_room(&queue->store, 0);
	jobdb_start(&queue->store, &round.run->attempt, round.gpus, round.fraction, queue->boot, time(NULL));
	if (!queue_commit_change(queue)) {
		free(round.run);
		return false;
	}
	round.run->commit = queue->commits;
	run_add(round.run, round.gpus, round.fraction);
	if (program)
		trial_join(round.run, program);
	return true;
}

void schedule(struct queue *queue)
{
	if (queue->may_have_deferred)
		end_deferrals(queue);
	/* Each start is followed by a write to the disk, after which we are called again. */
	for (int i = 0; i < STARTS_AT_ONCE && start_next(queue); i++) {
	}
	if (queue->may_have_deferred)
		queue_advance_by(queue, next_minute_ns());
}
