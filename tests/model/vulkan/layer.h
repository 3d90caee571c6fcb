/* What the Vulkan test layers have in common. All instances and devices of a process have the same chain
 * below. */
#pragma once

#include "base/base.h"

#include <vulkan/vulkan.h>

/* clang-format off */
#define INSTANCE_CALLS(X) \
	X(CreateDevice) X(EnumerateDeviceExtensionProperties) X(GetPhysicalDeviceQueueFamilyProperties) \
	X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceMemoryProperties2)

#define DEVICE_CALLS(X) \
	X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(QueueSubmit2) X(QueueWaitIdle) X(DeviceWaitIdle) \
	X(WaitForFences) X(GetFenceStatus) X(CreateSemaphore) X(DestroySemaphore) X(SignalSemaphore) \
	X(WaitSemaphores) X(GetSemaphoreCounterValue) X(GetQueryPoolResults) X(CmdDispatchBase)
/* clang-format on */

#define DECLARE_CALL(name) PFN_vk##name name;
/* The conditional checks the type. */
#define HOOK(name, function) "vk" #name, (PFN_vkVoidFunction)(true ? (function) : (PFN_vk##name)NULL)

extern struct below {
	INSTANCE_CALLS(DECLARE_CALL)
	DEVICE_CALLS(DECLARE_CALL)
} below;

struct hook {
	const char *name;
	PFN_vkVoidFunction function;
};

/* Each layer defines these. The hooks end with one that has no name. */
extern const struct hook layer_hooks[];
VkResult layer_admit_device(const VkDeviceCreateInfo *info, VkDeviceQueueCreateInfo *queues);
void layer_add_device(VkDevice device);

/* The first structure of that type in a chain, or NULL. */
void *layer_find(const void *chain, VkStructureType type);
