/* Which GPUs a job goes to, and whose turn it is. No I/O here. */
#pragma once

#include "kernels/control/page.h"

#define NOT_HERE (-1)

/* A bit for each GPU of an array. */
typedef uint64_t gpu_set;
#define GPU_BIT(index) ((gpu_set)1 << (index))

struct gpu_load {
	int64_t fraction_used, memory_used;
	int64_t memory_total; /* 0: not known, so anything fits */
	bool drives_display;
	bool is_busy; /* with programs outside the queue */
	bool closed;  /* to new jobs */
};

struct demand {
	int count;			/* of GPUs */
	int64_t memory;			/* on each */
	int64_t fractions[DEVICES_MAX]; /* what it would take of each GPU, or NOT_HERE */
	gpu_set own;			/* that its user's jobs run on */
	int limit;			/* on the number of those; 0: none */
};

static inline bool gpu_could_hold(const struct gpu_load *gpu, int64_t memory)
{
	return gpu->memory_total == 0 || memory <= gpu->memory_total;
}

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_NO_ROOM,
	OBSTACLE_CLOSED, /* too few of the GPUs that would do are open */
	OBSTACLE_LIMIT,
};

struct placement {
	enum obstacle obstacle;
	/* To start on. With no room, those to keep from jobs with a later turn, or it could wait for ever. */
	gpu_set gpus;
	bool leaves_room_unused; /* some of those have room already */
};

/*
 * Of the GPUs with room it prefers those that are not busy, then those without a display, and then the
 * fullest, which leaves whole GPUs for the jobs that need them. Of the others it prefers the emptiest.
 */
struct placement placement_choose(const struct gpu_load *gpus, size_t count, const struct demand *demand);

struct turn {
	uid_t uid;
	int64_t fraction_used; /* by the user's running jobs, over all GPUs */
	int64_t last_turn;
};

/* Whoever has least comes first, and of equals whoever has waited longest. */
void turns_sort(struct turn *turns, size_t count);
