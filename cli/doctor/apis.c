#include "cli/doctor/apis.h"

#include "cli/run/loader.h"
#include "cli/run/vulkan.h"
#include "kernels/workload/workload.h"

/* Microseconds of work, which the layer cuts only because it is told to. */
#define KERNEL_GROUPS 64
#define KERNEL_ROUNDS 16

/* Nothing is released: the child is about to end, and a sick runtime might hang in that too. */
static int run_opencl_kernel(unsigned device, uint64_t *ret_checksum)
{
	struct workload workload;
	const cl_int error = workload_open(&workload, device);

	workload.groups = KERNEL_GROUPS;
	return error ?: workload_set_rounds(&workload, KERNEL_ROUNDS) ?: workload_run(&workload, KERNEL_GROUPS, NULL)
		?: workload_checksum(&workload, ret_checksum);
}

const struct api_trial api_trials[API_COUNT] = {
	[API_OPENCL] = {
		.run_kernel = run_opencl_kernel,
		.loader_fix = "It takes ocl-icd 2.3 or later, or the Khronos loader; CUDA's own has no layers. See which is in use:",
		.loader_command = "ldd \"$(command -v gpunice)\" | grep OpenCL",
	},
	[API_VULKAN] = {
		.is_installed = loader_has_vulkan_driver,
		.list_devices = vulkan_fill_inventory,
		.run_kernel = run_vulkan_kernel,
		.loader_fix = "GPUNICE_VULKAN_DISABLE or VK_LOADER_LAYERS_DISABLE turns it off. To see what the loader does:",
		.loader_command = "VK_LOADER_DEBUG=layer gpunice run -- vulkaninfo --summary",
	},
};
