#include "drm/compute.h"

#include "drm/private.h"

#include <fnmatch.h>

#define INTEL_COMPUTE                                                                                               \
	.runtime = "@(*igdrcl*|intel.icd *)", .package = "intel-opencl-icd", .rusticl_driver = "iris",              \
	.hiders = { "ZE_AFFINITY_MASK" },                                                                           \
	.advice =                                                                                                   \
		"Intel's runtime may be too old for the chip, or too new: Gen8 to Gen11 need its legacy packages.", \
	.advice_command = "sudo apt install intel-opencl-icd"

static const struct gpu_compute computes[] = {
	{
		.driver = "amdgpu",
		.pci_vendor = PCI_VENDOR_AMD,
		.runtime = "*@(amdocl|rocm)*",
		.rusticl_driver = "radeonsi",
		.own_node = "/dev/kfd",
		.hiders = { "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL" },
		.advice =
			"This release of ROCm may not support the chip; Mesa's rusticl supports nearly all.",
		.advice_command = "sudo apt install " MESA_PACKAGE " && export RUSTICL_ENABLE=radeonsi",
		.hang_note =
			"by default 10s, and 60s for compute, in Linux 6.12, and 2s in 7.2; none for ROCm's queues",
	},
	{ .driver = "i915",
	  .pci_vendor = PCI_VENDOR_INTEL,
	  INTEL_COMPUTE,
	  .hang_note = "by default any request is cancelled after 20s" },
	{ .driver = "xe",
	  INTEL_COMPUTE,
	  .hang_note = "the job timeout does not apply to Intel's own runtime" },
	{
		.driver = "nvidia",
		.pci_vendor = PCI_VENDOR_NVIDIA,
		.runtime = "*nvidia*",
		.package = "nvidia-opencl-icd",
		.own_node = "/dev/nvidiactl",
		.own_node_command = "sudo nvidia-modprobe -u -c 0",
		.ignores_render_node = true,
		.hiders = { "CUDA_VISIBLE_DEVICES" },
		.advice =
			"NVIDIA's runtime needs the module nvidia_uvm, and a reboot after each update of the driver.",
		.advice_command = "sudo nvidia-modprobe -u -c 0",
		.hang_note = "not published; some seconds on a GPU that drives a display",
	},
	{ .driver = "nouveau", .rusticl_driver = "nouveau", .hang_note = "10s" },
	{ .driver = "radeon", .rusticl_driver = "radeonsi" },
	{ .driver = "msm", .rusticl_driver = "freedreno", .hang_note = "500ms without progress" },
	{ .driver = "panfrost", .rusticl_driver = "panfrost", .hang_note = "500ms" },
	{ .driver = "panthor", .rusticl_driver = "panfrost", .hang_note = "5s" },
	{ .driver = "v3d", .rusticl_driver = "v3d", .hang_note = "500ms without progress" },
};

static const struct {
	const char *driver, *name;
	const char *harmful, *set; /* patterns for the value */
} hang_parameters[] = {
	{ "amdgpu", "lockup_timeout", "?(*,)-*", "*[1-9]*" },
	{ "amdgpu", "gpu_recovery", "0", NULL },
	{ "i915", "request_timeout_ms", NULL, "!(20000)" },
	{ "i915", "enable_hangcheck", "[N0]", NULL },
	{ "i915", "reset", "0", NULL },
};

static bool matches(const char *pattern, const char *text)
{
	return pattern && fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

const struct gpu_compute *gpu_compute_of(const struct gpu *gpu)
{
	for (size_t i = 0; i < ARRAY_SIZE(computes); i++)
		if (strcmp(computes[i].driver, gpu->driver) == 0)
			return &computes[i];
	return NULL;
}

const struct gpu_compute *gpu_compute_of_vendor(unsigned pci_vendor)
{
	for (size_t i = 0; pci_vendor && i < ARRAY_SIZE(computes); i++)
		if (computes[i].pci_vendor == pci_vendor)
			return &computes[i];
	return NULL;
}

bool gpu_is_set_aside(const struct gpu *gpu)
{
	return matches("@(*vfio*|pci-stub|pciback)", gpu->driver);
}

bool gpu_runtime_is_vendors(const struct gpu *gpu, const char *runtime_name)
{
	const struct gpu_compute *compute = gpu_compute_of(gpu);

	return compute && matches(compute->runtime, runtime_name);
}

bool gpu_runtime_is_rusticl(const char *runtime_name)
{
	return matches("*rusticl*", runtime_name);
}

bool gpu_runtime_may_wake(const struct gpu *gpu, const struct kfd_state *kfd, const char *runtime_name)
{
	const struct gpu_compute *compute = gpu_compute_of(gpu);

	if (!compute)
		return false;
	if (matches(compute->runtime, runtime_name))
		return !kfd->is_left_out;
	/* Intel's and Mesa's open every render node to see whose it is, and an unknown one may do the same.
	 */
	return !compute->ignores_render_node &&
	       !matches("*@(pocl|intelocl|nvidia|amdocl|rocm)*", runtime_name);
}

struct gpu_hang_parameters gpu_read_hang_parameters(const struct gpu_roots *roots, const struct gpu *gpu)
{
	struct gpu_hang_parameters found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(hang_parameters); i++) {
		const char *driver = hang_parameters[i].driver, *name = hang_parameters[i].name;
		char value[40];

		if (strcmp(driver, gpu->driver) != 0 ||
		    attribute_read(value, sizeof(value), "%s/module/%s/parameters/%s", roots->sysfs, driver,
				   name))
			continue;
		if (matches(hang_parameters[i].set, value))
			snprintf(found.set, sizeof(found.set), "%s.%s=%s", driver, name, value);
		if (matches(hang_parameters[i].harmful, value))
			snprintf(found.harmful, sizeof(found.harmful), "%s.%s=%s", driver, name, value);
	}
	return found;
}
