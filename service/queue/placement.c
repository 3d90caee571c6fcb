#include "service/queue/placement.h"

static bool has_room(const struct gpu_load *gpu, int64_t fraction, int64_t memory)
{
	return gpu->fraction_used + fraction <= SHARE_FULL && gpu_could_hold(gpu, gpu->memory_used + memory);
}

static bool is_better(const struct gpu_load *a, const struct gpu_load *b)
{
	if (a->is_busy != b->is_busy)
		return b->is_busy;
	return a->drives_display != b->drives_display ? b->drives_display
						      : a->fraction_used > b->fraction_used;
}

static bool is_emptier(const struct gpu_load *a, const struct gpu_load *b)
{
	return a->fraction_used != b->fraction_used ? a->fraction_used < b->fraction_used : is_better(a, b);
}

/* The bit of the best candidate, or 0 if there is none. */
static gpu_set pick(const struct gpu_load *gpus, gpu_set candidates,
		    bool (*is_preferred)(const struct gpu_load *, const struct gpu_load *))
{
	int best = -1;

	for (int i = 0; candidates >> i; i++)
		if (candidates & GPU_BIT(i) && (best < 0 || is_preferred(&gpus[i], &gpus[best])))
			best = i;
	return best < 0 ? 0 : GPU_BIT(best);
}

struct placement placement_choose(const struct gpu_load *gpus, size_t count, const struct demand *demand)
{
	const int limit = demand->limit ?: INT_MAX;
	gpu_set open = 0, roomy = 0, chosen = 0;

	for (size_t i = 0; i < count; i++) {
		if (gpus[i].closed || demand->fractions[i] == NOT_HERE ||
		    !gpu_could_hold(&gpus[i], demand->memory))
			continue;
		open |= GPU_BIT(i);
		roomy |= has_room(&gpus[i], demand->fractions[i], demand->memory) ? GPU_BIT(i) : 0;
	}
	if (__builtin_popcountll(open) < demand->count)
		return (struct placement){ .obstacle = OBSTACLE_CLOSED };
	for (int i = 0; i < demand->count; i++) {
		const bool is_at_limit = __builtin_popcountll(demand->own | chosen) >= limit;
		const gpu_set left = ~chosen & (is_at_limit ? demand->own : open);

		chosen |= pick(gpus, left & roomy, is_better) ?: pick(gpus, left & open, is_emptier);
	}
	if (__builtin_popcountll(chosen & roomy) == demand->count)
		return (struct placement){ .gpus = chosen };
	if (__builtin_popcountll(demand->own) + demand->count > limit)
		return (struct placement){ .obstacle = OBSTACLE_LIMIT };
	return (struct placement){ OBSTACLE_NO_ROOM, chosen, chosen & roomy };
}

static int compare_turns(const void *first, const void *second)
{
	const struct turn *a = first, *b = second;
	const int64_t difference =
		(a->fraction_used - b->fraction_used) ?: (a->last_turn - b->last_turn) ?: (int64_t)a->uid - b->uid;

	return (difference > 0) - (difference < 0);
}

void turns_sort(struct turn *turns, size_t count)
{
	if (count > 0)
		qsort(turns, count, sizeof(*turns), compare_turns);
}
