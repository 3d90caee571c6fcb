#include "drm/compute.h"

#include "drm/backend.h"
#include "drm/private.h"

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

static bool names_runtime(const char *pattern, const char *name)
{
	return pattern && fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

const struct gpu_compute *gpu_compute_of(const struct gpu *gpu)
{
	return gpu_backend_of(gpu)->compute;
}

const char *gpu_rusticl_driver(const struct gpu_roots *roots, const char *gpu_name)
{
	AUTO_FREE struct gpu *gpus = NULL;

	for (int i = gpu_discover(roots, &gpus) - 1; i >= 0; i--)
		if (strcmp(gpus[i].name, gpu_name) == 0 && gpu_compute_of(&gpus[i]))
			return gpu_compute_of(&gpus[i])->rusticl_driver;
	return NULL;
}

const char *gpu_usual_driver(unsigned pci_vendor)
{
	for (const struct gpu_backend *const *backend = gpu_backends; pci_vendor && (*backend)->driver;
	     backend++)
		if ((*backend)->compute && (*backend)->compute->pci_vendor == pci_vendor)
			return (*backend)->driver;
	return NULL;
}

bool gpu_is_set_aside(const struct gpu *gpu)
{
	return matches("@(*vfio*|pci-stub|pciback)", gpu->driver);
}

bool gpu_runtime_is_vendors(const struct gpu *gpu, const char *runtime_name)
{
	const struct gpu_compute *compute = gpu_compute_of(gpu);

	return compute && names_runtime(compute->runtime, runtime_name);
}

bool gpu_runtime_is_rusticl(const char *runtime_name)
{
	return names_runtime("*rusticl*", runtime_name);
}

bool gpu_runtime_may_wake(const struct gpu *gpu, const struct kfd_state *kfd, const char *runtime_name)
{
	const struct gpu_compute *compute = gpu_compute_of(gpu);

	if (!compute)
		return false;
	if (names_runtime(compute->runtime, runtime_name))
		return !kfd->is_left_out;
	/* Intel's and Mesa's open every render node to see whose it is, and so may an unknown one. */
	return !compute->ignores_render_node &&
	       !names_runtime("*@(pocl|intelocl|nvidia|amdocl|rocm)*", runtime_name);
}

/* The GPU on which the machine has booted has outputs, so a driver that lists none is not in charge of them.
 */
const char *gpu_missing_modeset_option(const struct gpu *gpu)
{
	const struct gpu_compute *compute = gpu_compute_of(gpu);
	AUTO_GLOBFREE glob_t connectors = { 0 };

	if (!compute || !gpu->is_boot_display ||
	    attribute_glob(&connectors, "%s/drm/card*/card*-*", gpu->sysfs_path) < 0)
		return NULL;
	return connectors.gl_pathc == 0 ? compute->modeset_option : NULL;
}

struct gpu_hang_parameters gpu_read_hang_parameters(const struct gpu_roots *roots, const struct gpu *gpu)
{
	struct gpu_hang_parameters found = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(hang_parameters); i++) {
		const char *driver = hang_parameters[i].driver, *name = hang_parameters[i].name;
		char value[40];

		if (strcmp(driver, gpu->driver) != 0)
			continue;

		const int error = attribute_read(value, sizeof(value), "%s/module/%s/parameters/%s",
						 roots->sysfs, driver, name);
		found.is_unread |= error == -EACCES;
		if (error)
			continue;
		if (matches(hang_parameters[i].set, value))
			snprintf(found.set, sizeof(found.set), "%s.%s=%s", driver, name, value);
		if (matches(hang_parameters[i].harmful, value))
			snprintf(found.harmful, sizeof(found.harmful), "%s.%s=%s", driver, name, value);
	}
	return found;
}
