/* Device memory: the cap, heaps and budgets that show it, and the layer's own small buffers. */
#pragma once

#include "kernels/vulkan/layer.h"

extern const struct hook heap_hooks[], memory_hooks[];

/* A buffer that the host can read. It is not charged to the job. */
struct host_buffer {
	VkBuffer handle;
	VkDeviceMemory memory;
	void *bytes;
};

/* Start with all zeroes, and destroy it even if this fails. */
bool host_buffer_create(const struct device *device, VkDeviceSize size, VkBufferUsageFlags usage,
			struct host_buffer *ret);
void host_buffer_destroy(const struct device *device, const struct host_buffer *buffer);

/* Records the barrier after which the host may read what the device wrote. */
void host_buffer_publish(const struct device *device, VkCommandBuffer commands, VkPipelineStageFlags stage,
			 VkAccessFlags access);
