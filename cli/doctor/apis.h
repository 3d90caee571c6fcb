/* How doctor tries each API. */
#pragma once

#include "cli/run/inventory.h"
#include "kernels/control/page.h"

struct api_trial {
	/* NULL for OpenCL, which is found and listed a runtime at a time. */
	bool (*is_installed)(void);

	/* These load drivers, so they are for a child only. The first returns whether programs get the layer
	 * without gpunice run, and the second the API's error. */
	bool (*list_devices)(struct inventory *inventory);
	int (*run_kernel)(unsigned device, uint64_t *ret_checksum);

	/* For a layer that did not start. */
	const char *loader_fix, *loader_command;
};

extern const struct api_trial api_trials[API_COUNT];

int run_vulkan_kernel(unsigned device, uint64_t *ret_checksum);
