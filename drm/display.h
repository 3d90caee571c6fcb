/*
 * The monitors on a GPU, from what the kernel last saw. sysfs does not show which mode is set. Only a card
 * node would, and whoever opens that wakes the GPU and may become its master.
 */
#pragma once

#include "drm/gpu.h"

struct gpu_display {
	bool is_there;	     /* or may be, where the driver hides its connectors */
	unsigned highest_hz; /* of any mode of its monitors; 0: unknown */
};

/* It takes a lock of the driver's, so it can block during a reset. */
struct gpu_display gpu_read_display(const struct gpu *gpu);
