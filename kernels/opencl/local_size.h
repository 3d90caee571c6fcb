/* Settles the local size of a launch that left it to the runtime, since all its slices must agree. */
#pragma once

#include "kernels/opencl/kernel.h"
#include "kernels/opencl/probe.h"

#define LOCAL_SIZES_KEPT 16

/* What the runtime chose for earlier global sizes on one queue. */
struct local_sizes {
	struct probe probe;
	struct grid kept[LOCAL_SIZES_KEPT];
	unsigned count;
};

struct queue;

/* False if the size cannot be known. The caller holds the queue's enqueue_lock. */
bool local_size_settle(struct queue *queue, const struct kernel *kernel, unsigned traits, struct grid *grid);
