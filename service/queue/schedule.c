#include "service/queue/private.h"

/* How far past a job that has no room a user's later jobs are looked at. */
#define LOOK_AHEAD 32
#define STARTS_AT_ONCE 16
#define ACCOUNT_RETRY_NS (30 * NS_PER_S)

enum {
	COLUMN_FRACTION = 5, /* after RUN_COLUMNS */
	COLUMN_PROGRAM,
	COLUMN_DEVICE,
	COLUMN_NEEDS_GPU,
};

struct choice {
	struct run *run;
	const char *gpu;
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
		" AND EXISTS (SELECT 1 FROM parts INDEXED BY ready WHERE uid = users.uid AND state = 'queued' AND paused = 0)");
	const struct run *run;
	size_t count = 0;

	while (query_next(&query)) {
		struct turn turn = { .uid = query_number(&query, 0), .last_turn = query_number(&query, 1) };
		struct turn *more = is_backing_off(queue, turn.uid)
					    ? NULL
					    : reallocarray(*turns, count + 1, sizeof(turn));

		LIST_FOREACH (run, &queue->runs, link)
			if (run_uses_gpu(run) && run->uid == turn.uid)
				turn.fraction_used += run->fraction;
		if (more)
			(*turns = more)[count++] = turn;
	}
	turns_sort(*turns, count);
	return count;
}

static void choose_gpu(struct queue *queue, struct pool *pool, uid_t uid, const struct query *row,
		       struct choice *ret)
{
	const int64_t fraction = query_number(row, COLUMN_FRACTION);
	const char *program = query_text(row, COLUMN_PROGRAM) ?: "";
	struct demand demand = { .memory = query_number(row, 4) };

	/* At boot, the service may be there before the GPU's driver. */
	if (query_number(row, COLUMN_NEEDS_GPU) && !pool->has_gpu)
		return;
	for (size_t i = 0; i < pool->count; i++)
		demand.fractions[i] = !pool_allows(pool, i, query_text(row, COLUMN_DEVICE)) ? NOT_HERE
				      : fraction != FRACTION_AUTO
					      ? fraction
					      : trial_fraction(queue, uid, program, pool->names[i]);

	const int index = placement_choose(pool->gpus, pool->count, &demand);
	if (index != NO_GPU)
		*ret = (struct choice){ run_new(queue, row), pool->names[index], demand.fractions[index],
					fraction == FRACTION_AUTO ? strdup(program) : NULL };
}

static bool any_is_open(const struct pool *pool)
{
	for (size_t i = 0; i < pool->count; i++)
		if (!pool->gpus[i].closed)
			return true;
	return false;
}

static void choose_for_user(struct queue *queue, struct pool *pool, uid_t uid, struct choice *ret)
{
	int64_t job = 0;

	for (int i = 0; i < LOOK_AHEAD && !ret->run && any_is_open(pool); i++) {
		AUTO_QUERY struct query query = QUERY(
			&queue->store,
			"SELECT " RUN_COLUMNS
			", jobs.fraction, program, device, needs_gpu FROM parts INDEXED BY ready"
			" JOIN jobs ON id = job WHERE parts.uid = ?1 AND job > ?2 AND state = 'queued' AND paused = 0"
			" ORDER BY job, part LIMIT 1",
			uid, job);

		if (!query_next(&query))
			return;
		job = query_number(&query, 0);
		choose_gpu(queue, pool, uid, &query, ret);
	}
}

static bool start_next(struct queue *queue)
{
	AUTO_FREE struct turn *turns = NULL;
	struct choice choice = { 0 };
	struct pool pool;

	store_begin(&queue->store);
	const size_t count = read_turns(queue, &turns);
	if (count > 0)
		pool_read(queue, &pool);
	for (size_t i = 0; i < count && !choice.run; i++)
		if (account_check(queue, turns[i].uid))
			choose_for_user(queue, &pool, turns[i].uid, &choice);
		else
			queue_advance_by(queue, now_ns() + ACCOUNT_RETRY_NS);

	AUTO_FREE char *program = choice.program;
	if (!choice.run) {
		queue_commit(queue);
		return false;
	}
	store_require_room(&queue->store, 0);
	jobdb_start(&queue->store, &choice.run->attempt, choice.gpu, choice.fraction, queue->boot,
		    time(NULL));
	if (!queue_commit_change(queue)) {
		free(choice.run);
		return false;
	}
	choice.run->commit = queue->commits;
	run_add(choice.run, choice.gpu, choice.fraction);
	if (program)
		trial_join(choice.run, program);
	return true;
}

void schedule(struct queue *queue)
{
	/* Each start is followed by a write to the disk, after which we are called again. */
	for (int i = 0; i < STARTS_AT_ONCE && start_next(queue); i++) {
	}
}
