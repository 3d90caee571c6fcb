#include "drm/isolation.h"

#include "base/comma_list.h"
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

static void add_number(struct gpu_variable *variable, int number)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", number);
	comma_list_add(variable->value, sizeof(variable->value), text);
	variable->is_set = true;
}

size_t gpu_isolating_variables(const struct gpu_roots *roots, const struct gpu *gpus, size_t count,
			       const char *chosen, struct gpu_variable ret[GPU_VARIABLES_MAX])
{
	/* An empty list of devices shows none. */
	struct gpu_variable cuda = { "CUDA_VISIBLE_DEVICES", true, "" },
			    rocr = { "ROCR_VISIBLE_DEVICES", true, "" };
	struct gpu_variable hip = { .name = "HIP_VISIBLE_DEVICES" };
	int nvidia_count = 0, hip_count = 0;
	bool has_amd = false;
	size_t length = 0;

	for (const struct gpu *gpu = gpus; gpu < gpus + count; gpu++) {
		const bool is_chosen = comma_list_has(chosen, gpu->name),
			   is_amd = gpu_backend_of(gpu) == &amdgpu_backend;
		const int rocr_index = is_chosen && is_amd ? kfd_device_index(roots, gpu) : NOT_SHOWN;

		if (is_chosen && gpu_backend_of(gpu) == &nvidia_backend)
			add_number(&cuda, nvidia_count);
		if (rocr_index >= 0) {
			add_number(&rocr, rocr_index);
			add_number(&hip, hip_count++);
		}
		nvidia_count += gpu_backend_of(gpu) == &nvidia_backend;
		has_amd |= is_amd;
	}
	if (nvidia_count > 0) {
		/* By default CUDA puts the fastest first. */
		ret[length++] = (struct gpu_variable){ "CUDA_DEVICE_ORDER", true, "PCI_BUS_ID" };
		ret[length++] = cuda;
	}
	if (has_amd) {
		ret[length++] = rocr;
		/* These choose among what is left. Without the first, HIP would go by CUDA's variable. */
		ret[length++] = hip;
		ret[length++] = (struct gpu_variable){ .name = "GPU_DEVICE_ORDINAL" };
	}
	return length;
}
