/*
 * A launch that the worker follows to its end.
 *
 * A gated launch is two commands on the program's queue: a marker, which completes when the launch's
 * dependencies have, and the kernel, which waits for the marker and for a user event, the gate. If the
 * launch is cut, that kernel is only its last slice, and the worker runs the others on a private queue
 * before it opens the gate. So the program's queue keeps its order, and its event is a real kernel's.
 * A first slice could not stand in for the marker: those of many queues would all be released at once.
 */
#pragma once

#include "kernels/core/sizing.h"
#include "kernels/opencl/event.h"
#include "kernels/opencl/kernel.h"
#include "kernels/opencl/queue.h"
#include "kernels/opencl/transfer.h"

/* The arguments of clEnqueueNDRangeKernel, or of a transfer. */
struct call {
	cl_command_queue queue;
	cl_kernel kernel;
	cl_uint work_dim;
	const size_t *offset, *global, *local;
	cl_uint wait_count;
	const cl_event *wait_list;
	cl_event *event;
	bool is_task;
	const struct transfer *transfer; /* in place of the kernel and its grid */
};

struct launch {
	struct object object;
	TAILQ_ENTRY(launch) link;
	struct queue *queue;
	struct sizing sizing;
	bool is_transfer; /* then its items are bytes */
	cl_event event;

	/* An ungated launch. */
	int64_t backlog_ns; /* its own estimate and those of the untracked launches before it */
	int64_t on_device_since_ns;

	/* A gated launch. */
	cl_event marker, gate;
	bool marker_wakes_worker;
	TAILQ_ENTRY(launch) closed_link;
	uint64_t command_number;
	int64_t load_ns, riders_ns; /* under core_lock: all work behind the gate, and the part that rides */
	struct work work;
	struct slicing *slicing; /* NULL: it runs whole */
	bool follows_unmeasured; /* an earlier launch of its kernel has yet to be measured */
	bool begun;
};

/* Both need core_lock. Finished launches are kept for reuse, so that the fast path does not allocate. */
struct launch *launch_new_locked(struct queue *queue, struct function *function);
void launch_forget_gate_locked(const struct launch *launch);

/* Whether the runtime may yet have to compile the kernel, with no way of telling when it has. */
bool launch_may_compile_locked(const struct device *device, const struct function *function, bool in_slices);

static inline int64_t launch_slice_ns(const struct launch *launch)
{
	return device_slice_ns(&launch->queue->device->core);
}

cl_int call_driver(const struct call *call);
