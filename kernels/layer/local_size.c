#include "kernels/layer/local_size.h"

#include "kernels/layer/queue.h"

/* A CPU runs one group per thread, so small groups give fine slices. GPUs want a few SIMD widths. */
#define CPU_GROUP_ITEMS 64
#define GPU_GROUP_ITEMS 256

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
	if (probe_launch(&sizes->probe, &plain) || probe_read(&sizes->probe, chosen, sizeof(chosen)) ||
	    !chosen[0] || !chosen[1] || !chosen[2])
		return false;
	for (unsigned d = 0; d < 3; d++)
		grid->local[d] = chosen[d];
	sizes->kept[sizes->count++ % LOCAL_SIZES_KEPT] = *grid;
	return true;
}

bool local_size_settle(struct queue *queue, const struct kernel *kernel, struct grid *grid)
{
	struct local_sizes *sizes = &queue->local_sizes;
	struct kernel_limits limits, probe_limits;

	if (!read_limits(kernel->handle, queue->device_handle, &limits) || limits.required[0] != 0)
		return false;
	if (!(kernel->code.traits & TRAIT_SEES_GROUPS)) {
		const size_t items = queue->device->is_cpu ? CPU_GROUP_ITEMS : GPU_GROUP_ITEMS;

		grid_choose_local(grid, MIN(limits.max_items, items), queue->device->max_local_size);
		return true;
	}

	if (!sizes->probe.buffer && probe_open(&sizes->probe, queue->context, queue->device_handle,
					       "gpunice_local_size", 3 * sizeof(cl_uint)) != CL_SUCCESS) {
		probe_close(&sizes->probe);
		return false;
	}
	/* The runtime's choice for the probe says nothing about a kernel with other limits. */
	return read_limits(sizes->probe.kernel, queue->device_handle, &probe_limits) &&
	       memcmp(&limits, &probe_limits, sizeof(limits)) == 0 && ask_runtime(sizes, grid);
}
