/* What a queued job needs in order to start, and which of that it lacks. */
#include "lib/policy/hours.h"
#include "service/queue/private.h"

struct needs needs_read(const struct query *row, int first)
{
	return (struct needs){
		.gpu_count = (int)query_number(row, first),
		.fraction = query_number(row, first + 1),
		.memory = query_number(row, first + 2),
		.hours = query_number(row, first + 3),
		.needs_gpu = query_number(row, first + 4),
		.device = query_text(row, first + 5),
		.program = query_text(row, first + 6) ?: "",
	};
}

struct demand needs_demand(struct queue *queue, const struct pool *pool, uid_t uid, const struct needs *needs)
{
	struct demand demand = { .count = needs->gpu_count,
				 .memory = needs->memory,
				 .limit = pool->user_limit };
	const struct run *run;

	for (size_t i = 0; i < pool->count; i++) {
		/* At boot, the service may be there before the GPU's driver. */
		if ((needs->needs_gpu && !pool->has_gpu) || !pool_allows(pool, i, needs->device))
			demand.fractions[i] = NOT_HERE;
		else if (needs->fraction == FRACTION_AUTO)
			demand.fractions[i] = trial_fraction(queue, uid, needs->program, pool->names[i]);
		else
			demand.fractions[i] = needs->fraction;
	}
	LIST_FOREACH (run, &queue->runs, link)
		for (size_t i = 0; demand.limit && run->uid == uid && run_uses_gpu(run) && i < pool->count;
		     i++)
			demand.own |= comma_list_has(run->gpu, pool->names[i]) ? GPU_BIT(i) : 0;
	return demand;
}

struct cause {
	char text[96];
};

static struct cause find_cause(struct queue *queue, const struct pool *pool, uid_t uid, struct needs needs)
{
	const char *plural = needs.gpu_count > 1 ? "s" : "";
	struct cause cause = { "its turn" };

	/* Asking the trials would cost a query for each GPU. */
	needs.fraction = needs.fraction == FRACTION_AUTO ? SHARE_FULL : needs.fraction;
	const struct demand demand = needs_demand(queue, pool, uid, &needs);
	const enum obstacle obstacle = placement_choose(pool->gpus, pool->count, &demand).obstacle;
	if (!hours_include(needs.hours, pool->minute_of_day))
		snprintf(cause.text, sizeof(cause.text), "its hours, %s", format_hours(needs.hours).text);
	else if (obstacle == OBSTACLE_LIMIT)
		snprintf(cause.text, sizeof(cause.text), "room within its user's limit, GPUsPerUser=%d",
			 demand.limit);
	else if (obstacle == OBSTACLE_CLOSED)
		snprintf(cause.text, sizeof(cause.text),
			 "%d suitable GPU%s, not drained or held by the watchdog", needs.gpu_count, plural);
	else if (obstacle == OBSTACLE_NO_ROOM)
		snprintf(cause.text, sizeof(cause.text), "room on %d GPU%s", needs.gpu_count, plural);
	return cause;
}

void needs_explain(struct queue *queue, json_object *jobs)
{
	AUTO_QUERY struct query query =
		QUERY(&queue->store, "SELECT " NEEDS_COLUMNS " FROM jobs WHERE id = ?1");
	struct pool pool = { 0 };

	for (size_t i = 0; i < json_length(jobs); i++) {
		json_object *job = json_object_array_get_idx(jobs, i);
		const json_object *counts = json_object_object_get(job, "counts");

		if (!json_get_text(job, "command"))
			continue;
		if (json_get_number(counts, part_state_names[PART_WAITING]))
			json_put_text(job, "waiting_for", "the jobs that it comes after");
		if (!json_get_number(counts, part_state_names[PART_QUEUED]))
			continue;
		if (pool.count == 0)
			pool_read(queue, &pool);
		query_bind_number(&query, 1, json_get_number(job, "id"));
		while (query_next(&query))
			json_put_text(
				job, "waiting_for",
				find_cause(queue, &pool, json_get_number(job, "uid"), needs_read(&query, 0))
					.text);
	}
}
