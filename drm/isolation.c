#include "drm/isolation.h"

#include "drm/backend.h"
#include "drm/private.h"

#include <fnmatch.h>
#include <inttypes.h>

#define NOT_SHOWN (-1)

static bool has_driver(const struct gpu *gpu, const struct gpu_backend *backend)
{
	return gpu_backend_of(gpu) == backend;
}

bool gpu_can_compute(const struct gpu *gpu)
{
	/* vgem has a render node and no engine. */
	return gpu_backend_of(gpu)->own_control_node ||
	       (gpu->render_minor != GPU_NO_NODE && strcmp(gpu->driver, "vgem") != 0);
}

/* Intel's is always at the same address, and AMD's, since Zen, behind the same bridge. */
bool gpu_is_integrated(const struct gpu *gpu)
{
	if (has_driver(gpu, &amdgpu_backend))
		return fnmatch("*/pci0000:00/0000:00:08.1/????:??:??.?", gpu->sysfs_path, 0) == 0;
	return (has_driver(gpu, &i915_backend) || has_driver(gpu, &xe_backend)) &&
	       strcmp(gpu->name, "0000:00:02.0") == 0;
}

static int64_t node_property(const char *properties, const char *line_start)
{
	const char *line = strstr(properties, line_start);

	return line ? strtoll(line + strlen(line_start), NULL, 10) : 0;
}

/* ROCm numbers the nodes of amdkfd that have compute units, in their order. */
static int rocm_index(const struct gpu_roots *roots, const struct gpu *gpu)
{
	AUTO_GLOBFREE glob_t nodes = { 0 };
	char properties[4096];
	int index = 0;

	attribute_glob(&nodes, "%s/class/kfd/kfd/topology/nodes/*", roots->sysfs);
	for (size_t node = 0; node < nodes.gl_pathc; node++) {
		if (attribute_read(properties, sizeof(properties),
				   "%s/class/kfd/kfd/topology/nodes/%zu/properties", roots->sysfs,
				   node) < 0 ||
		    node_property(properties, "\nsimd_count ") == 0)
			continue;
		if (node_property(properties, "\ndrm_render_minor ") == gpu->render_minor)
			return index;
		index++;
	}
	return NOT_SHOWN;
}

/* An empty list of devices shows none. */
static struct gpu_variable device_list(const char *name, int index)
{
	struct gpu_variable variable = { .name = name, .is_set = true };

	if (index != NOT_SHOWN)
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
		if (has_driver(gpu, &nvidia_backend) && strcmp(gpu->name, chosen->name) == 0)
			cuda_index = nvidia_count;
		nvidia_count += has_driver(gpu, &nvidia_backend);
		has_amd |= has_driver(gpu, &amdgpu_backend);
	}
	if (nvidia_count > 0) {
		/* By default CUDA puts the fastest first. */
		ret[length++] = (struct gpu_variable){ "CUDA_DEVICE_ORDER", true, "PCI_BUS_ID" };
		ret[length++] = device_list("CUDA_VISIBLE_DEVICES", cuda_index);
	}
	if (has_amd) {
		const int index = has_driver(chosen, &amdgpu_backend) ? rocm_index(roots, chosen) : NOT_SHOWN;

		ret[length++] = device_list("ROCR_VISIBLE_DEVICES", index);
		/* These choose among what is left. Without the first, HIP would go by CUDA's variable. */
		ret[length++] = (struct gpu_variable){ "HIP_VISIBLE_DEVICES", index != NOT_SHOWN, "0" };
		ret[length++] = (struct gpu_variable){ .name = "GPU_DEVICE_ORDINAL" };
	}
	return length;
}
