/* Which GPUs can be given compute jobs, and how a job is kept to its own. From sysfs alone. */
#pragma once

#include "drm/gpu.h"

#define GPU_VARIABLES_MAX 8

/* False for a device that only shows a picture, such as a server's management chip. */
bool gpu_can_compute(const struct gpu *gpu);

/* Whether it is known to be a part of the processor. */
bool gpu_is_integrated(const struct gpu *gpu);

struct gpu_variable {
	const char *name;
	bool is_set;
	char value[128];
};

/*
 * The environment in which CUDA and ROCm see only the GPUs whose names are in `chosen`, with commas. `gpus`
 * is as gpu_discover() gives it. Returns how many variables there are.
 */
size_t gpu_isolating_variables(const struct gpu_roots *roots, const struct gpu *gpus, size_t count,
			       const char *chosen, struct gpu_variable ret[GPU_VARIABLES_MAX]);
