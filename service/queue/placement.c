#include "service/queue/placement.h"

static bool has_room(const struct gpu_place *place, int64_t fraction, int64_t memory)
{
	return place->fraction_used + fraction <= SHARE_FULL &&
	       place_could_hold(place, place->memory_used + memory);
}

static bool is_better(const struct gpu_place *a, const struct gpu_place *b)
{
	return a->drives_display != b->drives_display ? b->drives_display
						      : a->fraction_used > b->fraction_used;
}

static bool is_emptier(const struct gpu_place *a, const struct gpu_place *b)
{
	return a->fraction_used != b->fraction_used ? a->fraction_used < b->fraction_used : is_better(a, b);
}

int placement_choose(struct gpu_place *places, size_t count, const struct demand *demand)
{
	int best = NO_PLACE, emptiest = NO_PLACE;

	for (int i = 0; i < (int)count; i++) {
		const struct gpu_place *place = &places[i];

		if (place->closed || demand->fractions[i] == NOT_HERE ||
		    !place_could_hold(place, demand->memory))
			continue;
		if (has_room(place, demand->fractions[i], demand->memory) &&
		    (best == NO_PLACE || is_better(place, &places[best])))
			best = i;
		if (emptiest == NO_PLACE || is_emptier(place, &places[emptiest]))
			emptiest = i;
	}
	if (best == NO_PLACE && emptiest != NO_PLACE)
		places[emptiest].closed = true;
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
