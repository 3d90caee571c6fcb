#include "kernels/opencl/local_size.h"

#include "kernels/opencl/event.h"
#include "kernels/opencl/queue.h"

/* A CPU runs one group per thread, so small groups give fine slices. GPUs want a few SIMD widths. */
#define CPU_GROUP_ITEMS 64
#define GPU_GROUP_ITEMS 256
#define GPU_SMALLEST_GROUP 16

#define PROBE_POLL_NS (100 * NS_PER_US)
#define BLOCKED_PATIENCE_NS (40 * NS_PER_MS)
#define COMPILE_PATIENCE_NS (2 * NS_PER_S)

struct kernel_limits {
	size_t max_items, preferred_multiple, required[3];
};

static bool read_limits(cl_kernel kernel, cl_device_id device, struct kernel_limits *ret)
{
	return !driver.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t),
						&ret->max_items, NULL) &&
	       !driver.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
						sizeof(size_t), &ret->preferred_multiple, NULL) &&
	       !driver.clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
						sizeof(ret->required), ret->required, NULL);
}

/* Waits while the probe may be compiling, but not behind other work, nor in the thread that has to run it. */
static bool run_probe(const struct probe *probe, const struct grid *grid)
{
	const int64_t start_ns = now_ns();
	cl_int status = CL_QUEUED;
	cl_event event;

	if (probe_launch(probe, grid, &event) != CL_SUCCESS)
		return false;
	driver.clFlush(probe->queue);
	for (int64_t now = start_ns; (status = event_status(event)) > CL_COMPLETE; now = now_ns()) {
		const int64_t busy_since_ns = job_process->running_since_ns;
		const bool blocked = event_in_callback() ||
				     (busy_since_ns > 0 && now - busy_since_ns > BLOCKED_PATIENCE_NS);

		if (now - start_ns > (blocked ? BLOCKED_PATIENCE_NS : COMPILE_PATIENCE_NS))
			break;
		sleep_ns(PROBE_POLL_NS);
	}
	driver.clReleaseEvent(event);
	return status == CL_COMPLETE;
}

/* Launches an empty kernel on the same grid and reads what the runtime chose. */
static bool ask_runtime(struct local_sizes *sizes, struct grid *grid)
{
	struct grid plain = *grid;
	cl_uint chosen[3];

	for (unsigned i = 0; i < MIN(sizes->count, LOCAL_SIZES_KEPT); i++)
		if (sizes->kept[i].work_dim == grid->work_dim &&
		    memcmp(sizes->kept[i].global, grid->global, sizeof(grid->global)) == 0) {
			memcpy(grid->local, sizes->kept[i].local, sizeof(grid->local));
			return true;
		}

	memset(plain.offset, 0, sizeof(plain.offset));
	if (!run_probe(&sizes->probe, &plain) || probe_read(&sizes->probe, chosen, sizeof(chosen)) ||
	    !chosen[0] || !chosen[1] || !chosen[2])
		return false;
	for (unsigned d = 0; d < 3; d++)
		grid->local[d] = chosen[d];
	sizes->kept[sizes->count++ % LOCAL_SIZES_KEPT] = *grid;
	return true;
}

bool local_size_settle(struct queue *queue, const struct kernel *kernel, unsigned traits, struct grid *grid)
{
	struct local_sizes *sizes = &queue->local_sizes;
	struct kernel_limits limits, probe_limits;

	if (!read_limits(kernel->handle, queue->device_handle, &limits) || limits.required[0] != 0)
		return false;
	if (!(traits & TRAIT_SEES_GROUPS)) {
		const size_t items = queue->device->core.is_cpu ? CPU_GROUP_ITEMS : GPU_GROUP_ITEMS;

		grid_choose_local(grid, MIN(limits.max_items, items), queue->device->max_local_size);
		if (queue->device->core.is_cpu ||
		    grid_group_items(grid) >= MIN(GPU_SMALLEST_GROUP, grid_items(grid)))
			return true;
		/* For a size like a prime, the runtime may do better with uneven groups. */
		memset(grid->local, 0, sizeof(grid->local));
	}

	if (!sizes->probe.buffer && !event_allows_building(queue->device))
		return false;
	if (!sizes->probe.buffer &&
	    probe_open(&sizes->probe, queue->context, queue->device_handle, "gpunice_local_size", false,
		       3 * sizeof(cl_uint)) != CL_SUCCESS) {
		probe_close(&sizes->probe);
		return false;
	}
	/* The runtime's choice for the probe says nothing about a kernel with other limits. */
	return read_limits(sizes->probe.kernel, queue->device_handle, &probe_limits) &&
	       memcmp(&limits, &probe_limits, sizeof(limits)) == 0 && ask_runtime(sizes, grid);
}
