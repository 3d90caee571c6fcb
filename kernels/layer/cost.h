/*
 * What launches of one kernel function have cost. Programs set the length of a kernel through its
 * arguments, so launches are told apart by a signature: the magnitudes of their grid and scalar arguments.
 * Records are kept by name, as some programs make a new kernel object for every launch.
 * All of it is under layer_lock.
 */
#pragma once

#include "kernels/control/page.h"
#include "kernels/layer/geometry.h"
#include "kernels/layer/object.h"
#include "kernels/layer/sizer.h"

#define COSTS_KEPT 16
#define COST_UNKNOWN (-1)

struct cost {
	uint64_t signature;
	double ns_per_item; /* 0: never measured */
	struct sizer sizer;
	unsigned waiting_unmeasured;
	int64_t last_launch_ns, last_sample_ns;
};

struct function {
	struct object object;
	struct function *next;
	struct page_kernel *counters; /* from its first launch on */
	struct cost costs[COSTS_KEPT];
	unsigned costs_made, last_used;
	char name[];
};

/* A launch's signature is the sum of those of its grid and its arguments. */
uint64_t cost_sign_grid(const struct grid *grid, unsigned device_index);
uint64_t cost_sign_argument(unsigned index, const void *value, size_t size);

/* Makes a record if there is none, in place of the oldest. */
struct cost *cost_find(struct function *function, uint64_t signature);

int64_t cost_estimate_ns(const struct cost *cost, uint64_t items, int64_t now_ns);
void cost_record(struct cost *cost, uint64_t items, int64_t took_ns);
