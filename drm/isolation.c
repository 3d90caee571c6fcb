#include "drm/isolation.h"

#include "drm/backend.h"
#include "drm/kfd.h"
#include "drm/private.h"

#define NOT_SHOWN (-1)

bool gpu_can_compute(const struct gpu *gpu)
{
	/* vgem has a render node and no engine. */
	return gpu_backend_of(gpu)->own_control_node ||
	       (gpu->render_minor != GPU_NO_NODE && strcmp(gpu->driver, "vgem") != 0);
}

/* Intel's is always at the same address, and AMD's, since Zen, behind the same bridge. */
bool gpu_is_integrated(const struct gpu *gpu)
{
	if (gpu_backend_of(gpu) == &amdgpu_backend)
		return matches("*/pci0000:00/0000:00:08.1/????:??:??.?", gpu->sysfs_path);
	return (gpu_backend_of(gpu) == &i915_backend || gpu_backend_of(gpu) == &xe_backend) &&
	       strcmp(gpu->name, "0000:00:02.0") == 0;
}

/* An empty list of devices shows none. */
static struct gpu_variable device_list(const char *name, int index)
{
	struct gpu_variable variable = { .name = name, .is_set = true };

	if (index >= 0)
		snprintf(variable.value, sizeof(variable.value), "%d", index);
	return variable;
}

size_t gpu_isolating_variables(const struct gpu_roots *roots, const struct gpu *gpus, size_t count,
			       const struct gpu *chosen, struct gpu_variable ret[GPU_VARIABLES_MAX])
{
	int nvidia_count = 0, cuda_index = NOT_SHOWN;
	bool has_amd = false;
	size_t length = 0;

	for (const struct gpu *gpu = gpus; gpu < gpus + count; gpu++) {
		if (gpu_backend_of(gpu) == &nvidia_backend && strcmp(gpu->name, chosen->name) == 0)
			cuda_index = nvidia_count;
		nvidia_count += gpu_backend_of(gpu) == &nvidia_backend;
		has_amd |= gpu_backend_of(gpu) == &amdgpu_backend;
	}
	if (nvidia_count > 0) {
		/* By default CUDA puts the fastest first. */
		ret[length++] = (struct gpu_variable){ "CUDA_DEVICE_ORDER", true, "PCI_BUS_ID" };
		ret[length++] = device_list("CUDA_VISIBLE_DEVICES", cuda_index);
	}
	if (has_amd) {
		const int index = gpu_backend_of(chosen) == &amdgpu_backend ? kfd_device_index(roots, chosen)
									    : NOT_SHOWN;

		ret[length++] = device_list("ROCR_VISIBLE_DEVICES", index);
		/* These choose among what is left. Without the first, HIP would go by CUDA's variable. */
		ret[length++] = (struct gpu_variable){ "HIP_VISIBLE_DEVICES", index >= 0, "0" };
		ret[length++] = (struct gpu_variable){ .name = "GPU_DEVICE_ORDINAL" };
	}
	return length;
}
