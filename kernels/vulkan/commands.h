/* The commands that a log knows. generate.py writes the code that copies and replays them. */
#pragma once

#include "kernels/vulkan/log.h"

/* VK_WHOLE_SIZE counts as this. */
#define LARGEST_EXTENT (UINT64_C(1) << 36)

/* Which of a descriptor write's arrays a type of descriptor uses. */
enum form {
	FORM_UNKNOWN,
	FORM_IMAGE,
	FORM_BUFFER,
	FORM_VIEW,
};

extern const struct hook command_hooks[];

/* Generated. A device's logged_commands are in this order. */
extern const struct hook logged_hooks[];
VkSubmitInfo *copy_VkSubmitInfo(struct arena *arena, const VkSubmitInfo *original);
VkSubmitInfo2 *copy_VkSubmitInfo2(struct arena *arena, const VkSubmitInfo2 *original);
void log_PushDescriptorSet(struct log *log, VkPipelineBindPoint point, VkPipelineLayout layout, uint32_t set,
			   uint32_t count, const VkWriteDescriptorSet *writes);

/* For the generated code, which calls a note once the command is in the log. */
enum form descriptor_form(VkDescriptorType type);
void note_BindPipeline(struct log *log, struct command *command, VkPipelineBindPoint point,
		       VkPipeline pipeline);
void note_BindDescriptorSets(struct log *log, struct command *command, VkPipelineBindPoint point,
			     VkPipelineLayout layout, uint32_t first, uint32_t count,
			     const VkDescriptorSet *sets, uint32_t offset_count, const uint32_t *offsets);
void note_PushConstants(struct log *log, struct command *command, VkPipelineLayout layout,
			VkShaderStageFlags stages, uint32_t offset, uint32_t size, const void *values);
void note_PushDescriptorSet(struct log *log, struct command *command, VkPipelineBindPoint point,
			    VkPipelineLayout layout, uint32_t set, uint32_t count,
			    const VkWriteDescriptorSet *writes);
void note_Dispatch(struct log *log, const struct command *command, uint32_t x, uint32_t y, uint32_t z);
void note_DispatchBase(struct log *log, const struct command *command, uint32_t base_x, uint32_t base_y,
		       uint32_t base_z, uint32_t x, uint32_t y, uint32_t z);
void note_DispatchIndirect(struct log *log, const struct command *command, VkBuffer buffer,
			   VkDeviceSize offset);
void note_transfer(struct log *log, const struct command *command, const char *name);
