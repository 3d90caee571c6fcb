/*
 * One launch's arguments, kept alive, and the twin's kernel that runs its slices with them. They are
 * replayed, as clCloneKernel crashes PoCL 3.1 on a null buffer.
 */
#pragma once

#include "kernels/opencl/geometry.h"
#include "kernels/opencl/kernel.h"

struct snapshot;

/* Returns NULL, and the reason, if the twin cannot stand in for the kernel with groups of this size. */
struct snapshot *snapshot_take(struct kernel *kernel, struct twin *twin, cl_device_id device,
			       uint64_t group_items, enum verdict *ret_verdict);
void snapshot_free(struct snapshot *snapshot);

/* The worker has a kernel object of its own, so that it waits for no thread of the program. */
cl_int snapshot_launch(const struct snapshot *snapshot, bool by_worker, cl_command_queue queue,
		       const struct grid *slice, cl_uint wait_count, const cl_event *wait_list,
		       cl_event *event);

void twin_kernels_free(struct twin_kernel *list);
