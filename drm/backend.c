#include "drm/backend.h"

#include "drm/private.h"

#include <sys/sysmacros.h>

static const struct gpu_backend other_backend;

const struct gpu_backend *const gpu_backends[] = {
	&amdgpu_backend,   &i915_backend,    &msm_backend,    &nouveau_backend, &nvidia_backend,
	&panfrost_backend, &panthor_backend, &radeon_backend, &v3d_backend,	&xe_backend,
	&asahi_backend,	   &etnaviv_backend, &exynos_backend, &lima_backend,	&mali_backend,
	&powervr_backend,  &tegra_backend,   &vc4_backend,    &vmwgfx_backend,	&other_backend,
};

static bool span_is(const char *text, size_t length, const char *name)
{
	return name[0] == text[0] && strncmp(text, name, length) == 0 && name[length] == '\0';
}

/* On a system on a chip, the DRM nodes may hang on the display controller, as msm's do on msm_dpu. */
const struct gpu_backend *gpu_backend_named(const char *text, size_t length)
{
	for (const struct gpu_backend *const *backend = gpu_backends; (*backend)->driver; backend++) {
		if (span_is(text, length, (*backend)->driver))
			return *backend;
		for (size_t i = 0; i < ARRAY_SIZE((*backend)->log_aliases) && (*backend)->log_aliases[i]; i++)
			if (span_is(text, length, (*backend)->log_aliases[i]))
				return *backend;
	}
	return NULL;
}

const struct gpu_backend *gpu_backend_of(const struct gpu *gpu)
{
	return gpu_backend_named(gpu->driver, strlen(gpu->driver)) ?: &other_backend;
}

const char *gpu_priority_note(const struct gpu_backend *backend)
{
	return backend->priority_note ?: "not supported by this driver";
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
