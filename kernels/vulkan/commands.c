#include "kernels/vulkan/commands.h"

#include "kernels/vulkan/gpu.h"

enum {
	STATE_PIPELINE,
	STATE_SETS,
	STATE_CONSTANTS,
	STATE_PUSHED_SET,
};

struct template
{
	struct object object;
	VkPipelineBindPoint point;
	uint32_t count;
	VkDescriptorUpdateTemplateEntry entries[];
};

static uint64_t state_key(uint64_t kind, uint64_t target, uint64_t layout, uint32_t first, uint32_t count)
{
	const uint64_t words[] = { kind, target, layout, (uint64_t)first << 32 | count };
	uint64_t key = HASH_START;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		key = hash_mix(key, words[i]);
	return key ?: 1;
}

enum form descriptor_form(VkDescriptorType type)
{
	if (type <= VK_DESCRIPTOR_TYPE_STORAGE_IMAGE || type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT)
		return FORM_IMAGE;
	if (type <= VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER)
		return FORM_VIEW;
	return type <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC ? FORM_BUFFER : FORM_UNKNOWN;
}

void note_BindPipeline(struct log *log, struct command *command, VkPipelineBindPoint point,
		       VkPipeline pipeline)
{
	command->state_key = state_key(STATE_PIPELINE, point, 0, 0, 0);
	if (point == VK_PIPELINE_BIND_POINT_COMPUTE)
		log->pipeline = log_keep(log, KIND_PIPELINE, KEY(pipeline));
}

void note_BindDescriptorSets(struct log *log, struct command *command, VkPipelineBindPoint point,
			     VkPipelineLayout layout, uint32_t first, uint32_t count,
			     const VkDescriptorSet *sets, uint32_t offset_count, const uint32_t *offsets)
{
	(void)sets, (void)offset_count, (void)offsets;
	command->state_key = state_key(STATE_SETS, point, (uint64_t)layout, first, count);
	log_keep(log, KIND_LAYOUT, KEY(layout));
}

void note_PushConstants(struct log *log, struct command *command, VkPipelineLayout layout,
			VkShaderStageFlags stages, uint32_t offset, uint32_t size, const void *values)
{
	command->state_key = state_key(STATE_CONSTANTS, stages, (uint64_t)layout, offset, size);
	log_keep(log, KIND_LAYOUT, KEY(layout));
	if ((stages & VK_SHADER_STAGE_COMPUTE_BIT) && offset < sizeof(log->constants))
		memcpy((char *)log->constants + offset, values, MIN(size, sizeof(log->constants) - offset));
}

void note_PushDescriptorSet(struct log *log, struct command *command, VkPipelineBindPoint point,
			    VkPipelineLayout layout, uint32_t set, uint32_t count,
			    const VkWriteDescriptorSet *writes)
{
	command->state_key = state_key(STATE_PUSHED_SET, point, (uint64_t)layout, set, 0);
	log_keep(log, KIND_LAYOUT, KEY(layout));
	for (const VkWriteDescriptorSet *write = writes; write < writes + count; write++) {
		command->state_key = state_key(command->state_key, write->dstBinding, 0,
					       write->dstArrayElement, write->descriptorCount);
		log->arena.is_incomplete |= descriptor_form(write->descriptorType) == FORM_UNKNOWN;
	}
}

/* Push constants are to a dispatch what arguments are to a launch. */
static struct launch_signature sign(const struct log *log, uint64_t items, uint64_t group_items)
{
	struct launch_signature signature = cost_sign_grid(items, group_items, log->device->gpu->core.index);
	const uint32_t words = log->pipeline->constant_bytes / sizeof(*log->constants);

	for (uint32_t i = 0; i < MIN(words, CONSTANT_WORDS); i++)
		cost_add_argument(&signature, i,
				  cost_sign_argument(i, &log->constants[i], sizeof(*log->constants)));
	return signature;
}

void note_DispatchBase(struct log *log, const struct command *command, uint32_t base_x, uint32_t base_y,
		       uint32_t base_z, uint32_t x, uint32_t y, uint32_t z)
{
	struct pipeline *pipeline = log->pipeline;
	const uint64_t items = pipeline ? pipeline->shader.group_items * x * y * z : 0;

	if (items > 0)
		log_add_step(log, &(struct step){
					  .command = command,
					  .function = pipeline_function(pipeline),
					  .signature = sign(log, items, pipeline->shader.group_items),
					  .items = items,
					  .verdict = pipeline->verdict,
					  .pipeline = pipeline,
					  .base = { base_x, base_y, base_z },
					  .groups = { x, y, z },
				  });
}

void note_Dispatch(struct log *log, const struct command *command, uint32_t x, uint32_t y, uint32_t z)
{
	note_DispatchBase(log, command, 0, 0, 0, x, y, z);
}

void note_DispatchIndirect(struct log *log, const struct command *command, VkBuffer buffer,
			   VkDeviceSize offset)
{
	(void)buffer, (void)offset;
	if (log->pipeline)
		log_add_step(log, &(struct step){ .command = command,
						  .function = function_named("vkCmdDispatchIndirect"),
						  .signature = sign(log, 1, log->pipeline->hash),
						  .items = 1,
						  .verdict = WHOLE_INDIRECT });
}

void note_transfer(struct log *log, const struct command *command, const char *name)
{
	const uint64_t items = MAX(log->arena.extent, 1);

	log_add_step(log, &(struct step){ .command = command,
					  .function = function_named(name),
					  .signature = cost_sign_grid(items, 1, log->device->gpu->core.index),
					  .items = items,
					  .verdict = WHOLE_INDIVISIBLE,
					  .is_transfer = true });
}

static VkResult create_template(VkDevice handle, const VkDescriptorUpdateTemplateCreateInfo *info,
				const VkAllocationCallbacks *allocator, VkDescriptorUpdateTemplate *ret)
{
	const VkResult result =
		device_of(handle)->CreateDescriptorUpdateTemplate(handle, info, allocator, ret);
	const size_t size = info->descriptorUpdateEntryCount * sizeof(*info->pDescriptorUpdateEntries);
	struct template *template = result == VK_SUCCESS ? malloc(sizeof(*template) + size) : NULL;

	if (template) {
		template->point = info->pipelineBindPoint;
		template->count = info->descriptorUpdateEntryCount;
		memcpy(template->entries, info->pDescriptorUpdateEntries, size);
		object_add(&template->object, KIND_TEMPLATE, KEY(*ret), free);
	}
	return result;
}

static void destroy_template(VkDevice handle, VkDescriptorUpdateTemplate template,
			     const VkAllocationCallbacks *allocator)
{
	object_drop_handle(KIND_TEMPLATE, KEY(template));
	device_of(handle)->DestroyDescriptorUpdateTemplate(handle, template, allocator);
}

static VkWriteDescriptorSet expand(struct arena *arena, const VkDescriptorUpdateTemplateEntry *entry,
				   const char *data)
{
	static const size_t sizes[] = { [FORM_IMAGE] = sizeof(VkDescriptorImageInfo),
					[FORM_BUFFER] = sizeof(VkDescriptorBufferInfo),
					[FORM_VIEW] = sizeof(VkBufferView) };
	const size_t size = sizes[descriptor_form(entry->descriptorType)];
	void *packed = arena_allocate(arena, size * entry->descriptorCount);

	for (uint32_t i = 0; packed && i < entry->descriptorCount; i++)
		memcpy((char *)packed + i * size, data + entry->offset + i * entry->stride, size);
	return (VkWriteDescriptorSet){ .sType = TYPE(WRITE_DESCRIPTOR_SET),
				       .dstBinding = entry->dstBinding,
				       .dstArrayElement = entry->dstArrayElement,
				       .descriptorCount = entry->descriptorCount,
				       .descriptorType = entry->descriptorType,
				       .pImageInfo = packed,
				       .pBufferInfo = packed,
				       .pTexelBufferView = packed };
}

/* The log gets plain writes, so that the program may destroy the template. */
static void push_with_template(VkCommandBuffer buffer, VkDescriptorUpdateTemplate handle,
			       VkPipelineLayout layout, uint32_t set, const void *data)
{
	struct log *log = log_of(buffer);
	const struct template *template = object_find(KIND_TEMPLATE, KEY(handle));
	VkWriteDescriptorSet *writes =
		template ? arena_allocate(&log->arena, template->count * sizeof(*writes)) : NULL;

	log->device->CmdPushDescriptorSetWithTemplateKHR(buffer, handle, layout, set, data);
	log->arena.is_incomplete |= !writes;
	for (uint32_t i = 0; writes && i < template->count; i++)
		writes[i] = expand(&log->arena, &template->entries[i], data);
	if (writes)
		log_PushDescriptorSet(log, template->point, layout, set, template->count, writes);
}

static void execute_commands(VkCommandBuffer buffer, uint32_t count, const VkCommandBuffer *secondaries)
{
	struct log *log = log_of(buffer);

	log->device->CmdExecuteCommands(buffer, count, secondaries);
	log_give_up(log, WHOLE_SECONDARY, "vkCmdExecuteCommands");
	for (uint32_t i = 0; i < count; i++) {
		const struct log *secondary = log_of(secondaries[i]);

		log->whole.items += secondary->whole.items;
		log->contents += secondary->contents;
		log->spans_buffers |= secondary->spans_buffers;
	}
}

static void begin_rendering(VkCommandBuffer buffer, const VkRenderingInfo *info)
{
	struct log *log = log_of(buffer);

	log->device->CmdBeginRendering(buffer, info);
	log_give_up(log, WHOLE_DRAWS, "vkCmdBeginRendering");
	log->spans_buffers |= (info->flags & (VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT)) != 0;
}

const struct hook command_hooks[] = {
	HOOK(CreateDescriptorUpdateTemplate, create_template),
	HOOK(DestroyDescriptorUpdateTemplate, destroy_template),
	HOOK(CmdPushDescriptorSetWithTemplateKHR, push_with_template),
	HOOK(CmdExecuteCommands, execute_commands),
	HOOK(CmdBeginRendering, begin_rendering),
	{ 0 },
};
