/* Decides whether and how a launch is cut, and sends its slices. */
#pragma once

#include "kernels/opencl/launch.h"
#include "kernels/opencl/memory.h"

struct slicing {
	struct cut cut;
	struct snapshot *snapshot; /* NULL: it is the transfer that is cut */
	struct transfer transfer;
	struct retained retained[2]; /* its ends */
	struct sliced_event *program_event;
	uint64_t next_group, last_start;
	uint64_t groups_each; /* 0: as the sizer says */
};

/* Sets launch->slicing if the verdict is VERDICT_SLICED. The kernel is NULL for a transfer. */
enum verdict slicing_plan(struct launch *launch, struct kernel *kernel, const struct call *call,
			  struct grid grid);

/* Sizes the slices before the last, from what is known when the launch may start. */
void slicing_begin(struct launch *launch);

struct box slicing_last_box(const struct slicing *slicing);
cl_int slicing_send(const struct slicing *slicing, const struct box *box, bool by_worker,
		    const struct call *call);

void slicing_free(struct slicing *slicing);
