/*
 * A launch that the worker follows to its end.
 *
 * A gated launch is two commands on the program's queue: a marker, which completes when the launch's
 * dependencies have, and the kernel, which waits for the marker and for a user event, the gate. If the
 * launch is cut, that kernel is only its last slice, and the worker runs the others on a private queue
 * before it opens the gate. So the program's queue keeps its order, and its event is a real kernel's.
 */
#pragma once

#include "kernels/layer/event.h"
#include "kernels/layer/kernel.h"
#include "kernels/layer/queue.h"

/* The arguments of clEnqueueNDRangeKernel. */
struct call {
	cl_command_queue queue;
	cl_kernel kernel;
	cl_uint work_dim;
	const size_t *offset, *global, *local;
	cl_uint wait_count;
	const cl_event *wait_list;
	cl_event *event;
	bool is_task;
};

struct slicing {
	struct cut cut;
	struct snapshot *snapshot;
	struct sliced_event *program_event;
	size_t next_slab, last_slice_slab;
	size_t forced_slabs;

	int64_t total_ns, longest_ns;
	uint64_t largest_items;
	int64_t largest_ns;
};

struct launch {
	struct object object;
	TAILQ_ENTRY(launch) link;
	struct queue *queue;
	struct function *function;
	struct launch_signature signature;
	uint64_t items;
	int64_t estimate_ns;
	cl_event event;

	/* An ungated launch. */
	int64_t backlog_ns; /* its own estimate and those of the untracked launches before it */
	int64_t on_device_since_ns;

	/* A gated launch. */
	cl_event marker, gate;
	int64_t load_ns, riders_ns; /* under layer_lock: all work behind the gate, and the part that rides */
	struct sizer sizer;
	uint64_t wave;		 /* 0: not known, so the sizer learns nothing */
	struct slicing *slicing; /* NULL: it runs whole */
	unsigned pieces_out;
	bool begun, failed;
};

/* Both need layer_lock. Finished launches are kept for reuse, so that the fast path does not allocate. */
struct launch *launch_new_locked(struct queue *queue, struct function *function);
void launch_forget_gate_locked(const struct launch *launch);

void slicing_free(struct slicing *slicing);

cl_int call_driver(const struct call *call);
