/* Which GPU a job goes to, and whose turn it is. No I/O here. */
#pragma once

#include "kernels/control/page.h"

#define PLACES_MAX DEVICES_MAX
#define NO_PLACE (-1)
#define NOT_HERE (-1)

struct gpu_place {
	int64_t fraction_used, memory_used;
	int64_t memory_total; /* 0: not known, so anything fits */
	bool drives_display;
	bool closed; /* to new jobs */
};

struct demand {
	int64_t memory;
	int64_t fractions[PLACES_MAX]; /* what it would take of each place, or NOT_HERE */
};

static inline bool place_could_hold(const struct gpu_place *place, int64_t memory)
{
	return place->memory_total == 0 || memory <= place->memory_total;
}

/*
 * Returns a place with room: one without a display if there is any, and of those the fullest, which leaves
 * whole GPUs for the jobs that need them. If none has room, it closes the emptiest that would do, so that
 * small jobs with a later turn cannot keep a large one waiting for ever.
 */
int placement_choose(struct gpu_place *places, size_t count, const struct demand *demand);

struct turn {
	uid_t uid;
	int64_t fraction_used; /* by the user's running jobs, over all GPUs */
	int64_t last_turn;
};

/* Whoever has least comes first, and of equals whoever has waited longest. */
void turns_sort(struct turn *turns, size_t count);
