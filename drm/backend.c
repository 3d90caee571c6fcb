#include "drm/backend.h"

#include <string.h>

static const struct gpu_backend other_backend = {
	.priority_note = "not supported by this driver",
};

static const struct gpu_backend *const backends[] = {
	&amdgpu_backend, &i915_backend, &nvidia_backend, &xe_backend, &other_backend,
};

const struct gpu_backend *gpu_backend_of(const struct gpu *gpu)
{
	const struct gpu_backend *const *backend = backends;

	while ((*backend)->driver && strcmp((*backend)->driver, gpu->driver) != 0)
		backend++;
	return *backend;
}

const char *gpu_find_hidden_work(const struct gpu_roots *roots, const struct gpu *gpu, pid_t pid)
{
	const struct gpu_backend *backend = gpu_backend_of(gpu);

	return backend->find_hidden_work ? backend->find_hidden_work(roots, pid) : NULL;
}
