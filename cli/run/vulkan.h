/* Vulkan, for a child of gpunice only. The loader is opened by name, as a machine need not have one. */
#pragma once

#include "cli/run/inventory.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

/* Any function of the instance or of its devices. */
#define VULKAN_CALL(vulkan, name) ((PFN_vk##name)(vulkan)->look_up((vulkan)->instance, "vk" #name))

struct vulkan {
	PFN_vkGetInstanceProcAddr look_up;
	VkInstance instance;
	uint32_t device_count;
	VkPhysicalDevice devices[DEVICES_MAX];
};

/* Nothing is released: the child is about to end, and a sick driver might hang in that too. */
VkResult vulkan_open(struct vulkan *ret);

/* As inventory_fill(). Returns whether the loader knows of gpunice's layer. */
bool vulkan_fill_inventory(struct inventory *inventory);
