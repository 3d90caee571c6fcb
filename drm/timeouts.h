/*
 * The scheduler timeouts that a driver has in sysfs, one for each engine. -EOPNOTSUPP if it has none of a
 * kind. On xe, and on i915 with GuC, a new value reaches only contexts that are made afterwards.
 */
#pragma once

#include "drm/backend.h"

#define GPU_TIMEOUT_ENGINES 32

struct gpu_timeout_value {
	char engine[GPU_NAME_SIZE]; /* its directory, below the device's */
	int64_t value_us;
};

/* Holds no pointer, so it can be stored to survive a crash. */
struct gpu_timeouts {
	enum gpu_timeout kind;
	size_t count;
	struct gpu_timeout_value values[GPU_TIMEOUT_ENGINES];
};

int gpu_timeouts_read(const struct gpu *gpu, enum gpu_timeout kind, struct gpu_timeouts *ret);

/* Sets all engines or none, rounding up to the driver's unit. -EINVAL if the driver refuses the value. */
int gpu_timeouts_write(const struct gpu *gpu, enum gpu_timeout kind, int64_t value_us,
		       struct gpu_timeouts *ret_old);

/* Puts back what either of the above returned, even if that wakes the GPU. */
int gpu_timeouts_restore(const struct gpu *gpu, const struct gpu_timeouts *old);
