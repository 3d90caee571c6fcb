/* Which GPU a job goes to, and whose turn it is. No I/O here. */
#pragma once

#include "kernels/control/page.h"

#define NO_GPU (-1)
#define NOT_HERE (-1)

struct gpu_load {
	int64_t fraction_used, memory_used;
	int64_t memory_total; /* 0: not known, so anything fits */
	bool drives_display;
	bool closed; /* to new jobs */
};

struct demand {
	int64_t memory;
	int64_t fractions[DEVICES_MAX]; /* what it would take of each GPU, or NOT_HERE */
};

static inline bool gpu_could_hold(const struct gpu_load *gpu, int64_t memory)
{
	return gpu->memory_total == 0 || memory <= gpu->memory_total;
}

/*
 * Returns a GPU with room: one without a display if there is any, and of those the fullest, which leaves
 * whole GPUs for the jobs that need them. If none has room, it closes the emptiest that would do, so that
 * small jobs with a later turn cannot keep a large one waiting for ever.
 */
int placement_choose(struct gpu_load *gpus, size_t count, const struct demand *demand);

struct turn {
	uid_t uid;
	int64_t fraction_used; /* by the user's running jobs, over all GPUs */
	int64_t last_turn;
};

/* Whoever has least comes first, and of equals whoever has waited longest. */
void turns_sort(struct turn *turns, size_t count);
