/* Paces and times a launch, in the thread that makes it. */
#pragma once

#include "kernels/cuda/context.h"

struct launch {
	/* From the hook. */
	void *function;
	enum launched launched;
	uint64_t items;
	void *stream;

	struct context *context; /* NULL: it passes untouched */
	unsigned generation;
	struct backlog *backlog;
	struct page_kernel *counters;
	struct timed_launch *timed;
};

/* Call these right around the driver's function. They return 0, and its result. */
int launch_begin(struct launch *launch);
int launch_end(struct launch *launch, int result);
