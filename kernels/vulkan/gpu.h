/* What the layer knows of a physical device. */
#pragma once

#include "kernels/vulkan/layer.h"

/* It lasts as long as the process, since the core may name it after the program's device is gone. */
struct gpu {
	struct core_device core;
	struct gpu *next;
	uint32_t vendor, api_version;
	float ns_per_tick;
	bool is_discrete;
	unsigned units;		   /* an upper bound, where the driver does not tell */
	_Atomic int check_verdict; /* see check.h; 0 until it is known */
};

/* NULL if memory ran out. */
struct gpu *gpu_get(const struct instance *instance, VkPhysicalDevice handle);

bool gpu_has_extension(const struct instance *instance, VkPhysicalDevice handle, const char *name);

/* The most groups of this size that it runs at once. */
uint64_t gpu_wave_groups(const struct gpu *gpu, uint64_t group_items);
