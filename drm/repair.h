/* What can be done for a GPU after a hang. Taking a dump and rebinding can block for long. */
#pragma once

#include "drm/gpu.h"

#include <stdint.h>
#include <sys/types.h>

/*
 * Copies at most so much of the driver's dump to a new file, for its owner alone, and has the driver drop it:
 * while it keeps one, it makes no other. -ENOENT if there is none.
 */
int gpu_take_dump(const struct gpu_roots *roots, const struct gpu *gpu, const char *path, int64_t most_bytes);

/* Unbinds the driver, if it has one, and binds it again. No process may have the GPU open. */
int gpu_rebind(const struct gpu *gpu, bool may_reset_bus, bool needs_bus_reset);

/* A number that changes whenever a driver is bound to it; 0 while it has none. */
ino_t gpu_binding(const struct gpu *gpu);
