#include "service/queue/placement.h"

static bool has_room(const struct gpu_load *gpu, int64_t fraction, int64_t memory)
{
	return gpu->fraction_used + fraction <= SHARE_FULL && gpu_could_hold(gpu, gpu->memory_used + memory);
}

static bool is_better(const struct gpu_load *a, const struct gpu_load *b)
{
	return a->drives_display != b->drives_display ? b->drives_display
						      : a->fraction_used > b->fraction_used;
}

static bool is_emptier(const struct gpu_load *a, const struct gpu_load *b)
{
	return a->fraction_used != b->fraction_used ? a->fraction_used < b->fraction_used : is_better(a, b);
}

int placement_choose(struct gpu_load *gpus, size_t count, const struct demand *demand)
{
	int best = NO_GPU, emptiest = NO_GPU;

	for (int i = 0; i < (int)count; i++) {
		const struct gpu_load *gpu = &gpus[i];

		if (gpu->closed || demand->fractions[i] == NOT_HERE || !gpu_could_hold(gpu, demand->memory))
			continue;
		if (has_room(gpu, demand->fractions[i], demand->memory) &&
		    (best == NO_GPU || is_better(gpu, &gpus[best])))
			best = i;
		if (emptiest == NO_GPU || is_emptier(gpu, &gpus[emptiest]))
			emptiest = i;
	}
	if (best == NO_GPU && emptiest != NO_GPU)
		gpus[emptiest].closed = true;
	return best;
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
