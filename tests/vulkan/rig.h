/* A Vulkan device with two buffers and a shader that mixes one into the other. Any error ends the process. */
#pragma once

#include "base/base.h"

#include <vulkan/vulkan.h>

#define GROUP_SIZE 64
#define GROUPS_MAX 8192
#define BUFFER_SIZE ((VkDeviceSize)GROUPS_MAX * GROUP_SIZE * sizeof(uint32_t))
#define WAIT_FOREVER UINT64_MAX

#define CHECK(call) rig_check(call, #call)
#define LOOK_UP(rig, name) ((PFN_##name)vkGetDeviceProcAddr((rig)->device, #name))

enum shader {
	SHADER_PLAIN,
	SHADER_COUNT,	  /* reads gl_NumWorkGroups */
	SHADER_COUNT_NEW, /* the same as SPIR-V 1.5, where an entry point lists all that it uses */
	SHADER_ATOMIC,
};

/* From the command line, as NAME=NUMBER. */
struct options {
	uint32_t rounds, groups, count, milliseconds, mib, priority, device;
};

struct constants {
	uint32_t rounds, salt, width, height;
};

struct buffer {
	VkBuffer handle;
	VkDeviceMemory memory;
	uint32_t *words;
};

struct rig {
	struct options options;
	VkInstance instance;
	VkPhysicalDevice physical;
	VkDevice device;
	uint32_t family, queue_count;
	VkQueue queue, last_queue; /* the same, if the family has only one */
	VkCommandPool pool;
	VkFence fence;
	struct buffer buffers[2];
	VkDescriptorSetLayout set_layout;
	VkDescriptorPool set_pool;
	VkDescriptorSet sets[2]; /* each reads the buffer of its index, and writes the other */
	VkPipelineLayout layout;
	VkPipeline pipeline;
};

void rig_check(VkResult result, const char *call);
void rig_expect(bool holds, const char *what);

VkInstance rig_new_instance(uint32_t version);
bool rig_has_extension(VkPhysicalDevice physical, const char *name);
void rig_open(struct rig *rig, const struct options *options, uint32_t version, enum shader shader);
void rig_close(const struct rig *rig);

/* The pool, the fence, the buffers and their sets: what a thread needs of its own. */
void rig_add_workspace(struct rig *rig);
void rig_free_workspace(const struct rig *rig);
uint64_t rig_checksum(const struct rig *rig);

uint32_t rig_memory_type(const struct rig *rig, uint32_t allowed, VkMemoryPropertyFlags flags);
struct buffer rig_new_buffer(const struct rig *rig);
void rig_free_buffer(const struct rig *rig, const struct buffer *buffer);
VkFence rig_new_fence(const struct rig *rig);
VkSemaphore rig_new_semaphore(const struct rig *rig, VkSemaphoreType type);
VkDescriptorSetLayout rig_new_set_layout(const struct rig *rig, VkDescriptorType type,
					 VkDescriptorSetLayoutCreateFlags flags);
VkDescriptorSet rig_new_set(const struct rig *rig, VkDescriptorSetLayout layout, VkDescriptorType type,
			    const VkDescriptorBufferInfo buffers[2]);
VkPipelineLayout rig_new_layout(const struct rig *rig, VkDescriptorSetLayout set_layout);
VkPipeline rig_new_pipeline(const struct rig *rig, VkPipelineLayout layout, enum shader shader,
			    VkPipelineCreateFlags flags);

/* A primary command buffer from the rig's pool, begun. */
VkCommandBuffer rig_begin(const struct rig *rig, VkCommandBufferUsageFlags usage);
void rig_push(const struct rig *rig, VkCommandBuffer commands, uint32_t salt, VkExtent3D grid);

/* Binds all that a dispatch needs. Turns alternate between the two sets. */
void rig_bind(const struct rig *rig, VkCommandBuffer commands, uint32_t turn, VkExtent3D grid);
void rig_barrier(VkCommandBuffer commands);

/* Binds, dispatches a row of options.groups, and adds a barrier. */
void rig_step(const struct rig *rig, VkCommandBuffer commands, uint32_t turn);

/* An ended command buffer with one step. */
VkCommandBuffer rig_record_step(const struct rig *rig, uint32_t turn, VkCommandBufferUsageFlags usage);
VkResult rig_submit(const struct rig *rig, VkCommandBuffer commands, VkFence fence);

/* Waits for the rig's fence, and resets it. */
void rig_wait(const struct rig *rig);
void rig_run(const struct rig *rig, VkCommandBuffer commands);

/* Ends the command buffer, runs it and frees it. */
void rig_finish(const struct rig *rig, VkCommandBuffer commands);

static inline VkExtent3D rig_row(const struct rig *rig)
{
	return (VkExtent3D){ rig->options.groups, 1, 1 };
}
