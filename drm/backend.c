#include "drm/backend.h"

#include "drm/private.h"

#include <sys/sysmacros.h>

static const struct gpu_backend other_backend = {
	.priority_note = GPU_NO_PRIORITY_NOTE,
};

const struct gpu_backend *const gpu_backends[] = {
	&amdgpu_backend,   &i915_backend,    &msm_backend,    &nouveau_backend, &nvidia_backend,
	&panfrost_backend, &panthor_backend, &radeon_backend, &v3d_backend,	&xe_backend,
	&asahi_backend,	   &etnaviv_backend, &exynos_backend, &lima_backend,	&mali_backend,
	&powervr_backend,  &tegra_backend,   &vc4_backend,    &vmwgfx_backend,	&other_backend,
};

/* On a system on a chip, the DRM nodes may hang on the display controller, as msm's do on msm_dpu. */
static bool is_called(const struct gpu_backend *backend, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(backend->log_aliases) && backend->log_aliases[i]; i++)
		if (strcmp(backend->log_aliases[i], name) == 0)
			return true;
	return strcmp(backend->driver, name) == 0;
}

const struct gpu_backend *gpu_backend_of(const struct gpu *gpu)
{
	const struct gpu_backend *const *backend = gpu_backends;

	while ((*backend)->driver && !is_called(*backend, gpu->driver))
		backend++;
	return *backend;
}

const char *gpu_find_hidden_work(const struct gpu_roots *roots, const struct gpu *gpu, pid_t pid)
{
	const struct gpu_backend *backend = gpu_backend_of(gpu);

	return backend->find_hidden_work ? backend->find_hidden_work(roots, pid) : NULL;
}

static bool is_own_node(const struct gpu_backend *backend, dev_t node)
{
	return backend->own_node_major != 0 && backend->own_node_major == major(node);
}

bool gpu_is_node(dev_t node)
{
	for (size_t i = 0; i < ARRAY_SIZE(gpu_backends); i++)
		if (is_own_node(gpu_backends[i], node))
			return true;
	return major(node) == DRM_DEVICE_MAJOR;
}

bool gpu_has_node(const struct gpu *gpu, dev_t node)
{
	return major(node) == DRM_DEVICE_MAJOR ? gpu_has_minor(gpu, (int)minor(node))
					       : is_own_node(gpu_backend_of(gpu), node);
}

bool gpu_has_card_node(const struct gpu *gpu, dev_t node)
{
	return major(node) == DRM_DEVICE_MAJOR && (int)minor(node) == gpu->card_minor;
}
