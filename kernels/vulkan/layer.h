/*
 * The Vulkan layer. Each command goes to the program's own command buffer, and is also copied into a log. A
 * short submission goes to the driver as it is. Any other is held, and the core's worker replays its logs in
 * pieces, on the program's queue. The semaphore waits go with the first piece, the signals with the last.
 */
#pragma once

#include "kernels/core/device.h"
#include "kernels/core/object.h"

#include <string.h>
#include <sys/queue.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vk_layer.h>

#define LOGGED_COMMANDS_MAX 40
#define STUBS 512

/* clang-format off */
#define INSTANCE_FUNCTIONS(F) \
	F(DestroyInstance) F(EnumerateDeviceExtensionProperties) F(EnumeratePhysicalDeviceGroups) \
	F(EnumeratePhysicalDevices) F(GetPhysicalDeviceMemoryProperties) F(GetPhysicalDeviceMemoryProperties2) \
	F(GetPhysicalDeviceProperties) F(GetPhysicalDeviceProperties2) F(GetPhysicalDeviceQueueFamilyProperties)

#define DEVICE_FUNCTIONS(F) \
	F(AllocateCommandBuffers) F(AllocateDescriptorSets) F(AllocateMemory) F(BeginCommandBuffer) \
	F(BindBufferMemory) F(CmdBeginRendering) F(CmdBindDescriptorSets) F(CmdBindPipeline) \
	F(CmdCopyQueryPoolResults) F(CmdDispatchBase) F(CmdExecuteCommands) F(CmdPipelineBarrier) \
	F(CmdPushConstants) F(CmdPushDescriptorSetWithTemplateKHR) F(CmdResetQueryPool) F(CmdWriteTimestamp) \
	F(CreateBuffer) F(CreateCommandPool) F(CreateComputePipelines) F(CreateDescriptorPool) \
	F(CreateDescriptorSetLayout) F(CreateDescriptorUpdateTemplate) F(CreateFence) F(CreatePipelineLayout) \
	F(CreateQueryPool) F(CreateSemaphore) F(CreateShaderModule) F(DestroyBuffer) F(DestroyCommandPool) \
	F(DestroyDescriptorPool) F(DestroyDescriptorSetLayout) F(DestroyDescriptorUpdateTemplate) \
	F(DestroyDevice) F(DestroyFence) F(DestroyPipeline) F(DestroyPipelineLayout) F(DestroyQueryPool) \
	F(DestroySemaphore) F(DestroyShaderModule) F(EndCommandBuffer) F(FreeCommandBuffers) \
	F(FreeMemory) F(GetBufferMemoryRequirements) F(GetDeviceQueue) F(GetDeviceQueue2) F(GetEventStatus) \
	F(GetFenceFdKHR) F(GetFenceStatus) F(GetQueryPoolResults) F(GetSemaphoreCounterValue) \
	F(ImportSemaphoreFdKHR) F(MapMemory) F(QueueBindSparse) F(QueuePresentKHR) F(QueueSubmit) F(QueueSubmit2) \
	F(QueueWaitIdle) F(ResetFences) F(SignalSemaphore) F(UpdateDescriptorSets) F(WaitForFences) \
	F(WaitSemaphores)
/* clang-format on */

#define DECLARE_FUNCTION(name) PFN_vk##name name;
#define TYPE(name) VK_STRUCTURE_TYPE_##name
/* A handle, for the table of objects. */
#define KEY(handle) ((const void *)(uintptr_t)(handle)) /* NOLINT(performance-no-int-to-ptr) */

enum {
	KIND_INSTANCE = FIRST_OBJECT_KIND(API_VULKAN),
	KIND_DEVICE,
	KIND_QUEUE,
	KIND_POOL,
	KIND_BUFFER,
	KIND_FUNCTION,
	KIND_LAYOUT,
	KIND_MEMORY,
	KIND_MODULE,
	KIND_PIPELINE,
	KIND_SEMAPHORE,
	KIND_SET_LAYOUT,
	KIND_TEMPLATE,
};

struct instance {
	struct object object;
	VkInstance handle;
	PFN_vkGetInstanceProcAddr find_function;
	INSTANCE_FUNCTIONS(DECLARE_FUNCTION)
	bool may_serve_opencl;
};

struct device {
	struct object object;
	VkDevice handle;
	const struct instance *instance;
	PFN_vkGetDeviceProcAddr find_function;
	PFN_vkSetDeviceLoaderData set_loader_data;
	DEVICE_FUNCTIONS(DECLARE_FUNCTION)
	PFN_vkVoidFunction logged_commands[LOGGED_COMMANDS_MAX], stubbed_commands[STUBS];

	struct gpu *gpu;
	VkPhysicalDeviceMemoryProperties memory;
	bool cuts_dispatches;	      /* it takes a base for a dispatch, and has passed the check */
	_Atomic bool misses_commands; /* some go past the logs, so none can be replayed */

	struct queue *queues;
	unsigned queue_count;
	LIST_ENTRY(device) link;
	pthread_mutex_t sending; /* the worker's, while it hands the program's objects to the driver */
	_Atomic bool is_lost;
	_Atomic unsigned submissions; /* that have a record */
	_Atomic unsigned held;	      /* of those, on all its queues */
	_Atomic unsigned early_waits; /* see semaphore.h */
	_Atomic bool is_hurried;      /* likewise */
};

/* Tables of these end with a row of zeroes. A name also stands for its form with KHR. */
struct hook {
	const char *name;
	PFN_vkVoidFunction function;
};

/* clang-format off */
#define HOOK(name, function) { "vk" #name, (PFN_vkVoidFunction)_Generic(function, PFN_vk##name: (function)) }
/* clang-format on */

/* Objects that can be dispatched on begin with a pointer that they share with their instance or device. */
static inline struct instance *instance_of(const void *handle)
{
	return object_find(KIND_INSTANCE, *(void *const *)handle);
}

static inline struct device *device_of(const void *handle)
{
	return object_find(KIND_DEVICE, *(void *const *)handle);
}

/* The program may see the work end, and destroy what it used, before the worker's submit call returns. */
static inline void device_outlast_sending(struct device *device)
{
	pthread_mutex_lock(&device->sending);
	pthread_mutex_unlock(&device->sending);
}

/* clvk, and rusticl on zink, run OpenCL on Vulkan. Their work is paced, and their memory counted, there. */
static inline bool instance_serves_opencl(const struct instance *instance)
{
	return instance->may_serve_opencl && job_has_joined(API_OPENCL);
}

static inline void *chain_find(const void *chain, VkStructureType type)
{
	const VkBaseInStructure *link = chain;

	while (link && link->sType != type)
		link = link->pNext;
	return (void *)link;
}
