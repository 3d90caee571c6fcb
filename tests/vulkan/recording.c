/* Ways to fill a command buffer. What a command is given is wiped or destroyed as soon as Vulkan allows. */
#include "tests/vulkan/load.h"

#include <inttypes.h>
#include <string.h>

#define ONCE VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
#define COMPUTE VK_PIPELINE_BIND_POINT_COMPUTE
#define IMAGE_SIDE 64

static void single_dispatches(struct rig *rig)
{
	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		VkCommandBuffer commands = rig_begin(rig, ONCE);

		rig_step(rig, commands, turn);
		rig_finish(rig, commands);
	}
}

static void chain(struct rig *rig)
{
	VkCommandBuffer commands = rig_begin(rig, ONCE);

	for (uint32_t turn = 0; turn < rig->options.count; turn++)
		rig_step(rig, commands, turn);
	rig_finish(rig, commands);
}

static void grids(struct rig *rig)
{
	static const VkExtent3D sizes[] = { { 13, 17, 19 }, { 1, 1, 401 }, { 1, 397, 1 }, { 2, 3, 211 },
					    { 0, 5, 5 },    { 401, 2, 1 }, { 1, 1, 1 },	  { 7, 1, 61 } };
	VkCommandBuffer commands = rig_begin(rig, ONCE);

	for (uint32_t turn = 0; turn < ARRAY_SIZE(sizes); turn++) {
		rig_bind(rig, commands, turn, sizes[turn]);
		vkCmdDispatch(commands, sizes[turn].width, sizes[turn].height, sizes[turn].depth);
		rig_barrier(commands);
	}
	rig_finish(rig, commands);
}

/* Each grid needs a twin of its own, and there are more than a layer should keep. */
static void many_grids(struct rig *rig)
{
	VkCommandBuffer commands = rig_begin(rig, ONCE);

	for (uint32_t turn = 0; turn < rig->options.count; turn++, rig->options.groups--)
		rig_step(rig, commands, turn);
	rig_finish(rig, commands);
}

static void own_base(struct rig *rig)
{
	VkCommandBuffer commands = rig_begin(rig, ONCE);

	vkDestroyPipeline(rig->device, rig->pipeline, NULL);
	rig->pipeline =
		rig_new_pipeline(rig, rig->layout, SHADER_COUNT, VK_PIPELINE_CREATE_DISPATCH_BASE_BIT);
	rig_bind(rig, commands, 0, (VkExtent3D){ 20, 20, 20 });
	vkCmdDispatchBase(commands, 3, 5, 7, 11, 13, 12);
	rig_barrier(commands);
	rig_step(rig, commands, 1);
	rig_finish(rig, commands);
}

/* Nothing is set twice that need not be, so each piece depends on commands from long before it. */
static void lasting_state(struct rig *rig)
{
	const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
	const VkDescriptorBufferInfo halves[] = { { rig->buffers[0].handle, 0, BUFFER_SIZE / 2 },
						  { rig->buffers[1].handle, 0, BUFFER_SIZE / 2 } };
	VkDescriptorSetLayout set_layout = rig_new_set_layout(rig, type, 0);
	VkPipelineLayout layout = rig_new_layout(rig, set_layout);
	VkPipeline pipelines[] = { rig_new_pipeline(rig, layout, SHADER_COUNT, 0),
				   rig_new_pipeline(rig, layout, SHADER_PLAIN, 0) };
	VkDescriptorSet set = rig_new_set(rig, set_layout, type, halves);
	VkCommandBuffer commands = rig_begin(rig, ONCE);

	rig_step(rig, commands, 1);
	for (uint32_t turn = 0; turn < 12; turn++) {
		uint32_t offsets[] = { 256 * turn, 1024 * turn };

		if (turn % 3 == 0)
			vkCmdBindDescriptorSets(commands, COMPUTE, layout, 0, 1, &set, 2, offsets);
		if (turn % 4 == 0)
			vkCmdBindPipeline(commands, COMPUTE, pipelines[turn / 4 % 2]);
		if (turn % 2 == 1)
			vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT,
					   offsetof(struct constants, salt), sizeof(turn), &turn);
		/* Another bind point has sets of its own. */
		if (turn == 4)
			vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, rig->layout, 0, 1,
						&rig->sets[1], 0, NULL);
		explicit_bzero(offsets, sizeof(offsets));
		vkCmdDispatch(commands, rig->options.groups, 1, 1);
		rig_barrier(commands);
	}
	rig_step(rig, commands, 1);
	rig_finish(rig, commands);
	for (size_t i = 0; i < ARRAY_SIZE(pipelines); i++)
		vkDestroyPipeline(rig->device, pipelines[i], NULL);
	vkDestroyPipelineLayout(rig->device, layout, NULL);
	vkDestroyDescriptorSetLayout(rig->device, set_layout, NULL);
}

static void destroyed_layout(struct rig *rig)
{
	VkCommandBuffer commands = rig_record_step(rig, 0, 0);

	vkDestroyPipelineLayout(rig->device, rig->layout, NULL);
	vkDestroyDescriptorSetLayout(rig->device, rig->set_layout, NULL);
	/* These may get the addresses of those. */
	rig->set_layout = rig_new_set_layout(rig, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 0);
	rig->layout = rig_new_layout(rig, rig->set_layout);
	rig_run(rig, commands);
	rig_run(rig, commands);
}

static void use_push_layout(struct rig *rig)
{
	vkDestroyPipeline(rig->device, rig->pipeline, NULL);
	vkDestroyPipelineLayout(rig->device, rig->layout, NULL);
	vkDestroyDescriptorSetLayout(rig->device, rig->set_layout, NULL);
	rig->set_layout = rig_new_set_layout(rig, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
					     VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR);
	rig->layout = rig_new_layout(rig, rig->set_layout);
	rig->pipeline = rig_new_pipeline(rig, rig->layout, SHADER_COUNT, 0);
}

static void push_buffer(const struct rig *rig, VkCommandBuffer commands, uint32_t binding, uint32_t turn)
{
	VkDescriptorBufferInfo buffer = { rig->buffers[binding].handle, 256 * (VkDeviceSize)turn,
					  VK_WHOLE_SIZE };
	const VkWriteDescriptorSet write = {
		.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
		.dstBinding = binding,
		.descriptorCount = 1,
		.descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
		.pBufferInfo = &buffer,
		/* The type says which of the three pointers counts. */
		.pImageInfo = (const void *)8,	     /* NOLINT(performance-no-int-to-ptr) */
		.pTexelBufferView = (const void *)8, /* NOLINT(performance-no-int-to-ptr) */
	};

	LOOK_UP(rig, vkCmdPushDescriptorSetKHR)(commands, COMPUTE, rig->layout, 0, 1, &write);
	explicit_bzero(&buffer, sizeof(buffer));
}

/* One binding at a time, so the last push alone is not the state. */
static void pushed_descriptors(struct rig *rig)
{
	single_dispatches(rig);
	use_push_layout(rig);
	VkCommandBuffer commands = rig_begin(rig, ONCE);
	vkCmdBindPipeline(commands, COMPUTE, rig->pipeline);
	rig_push(rig, commands, 0, rig_row(rig));
	push_buffer(rig, commands, 1, 0);
	for (uint32_t turn = 0; turn < 6; turn++) {
		push_buffer(rig, commands, turn % 3 == 2, turn);
		vkCmdDispatch(commands, rig->options.groups, 1, 1);
		rig_barrier(commands);
	}
	rig_finish(rig, commands);
}

/* As ncnn binds. The entries are out of order and have gaps, and the data is on the heap, where overruns
 * show. */
static void pushed_template(struct rig *rig)
{
	const size_t size = sizeof(VkDescriptorBufferInfo);
	const VkDescriptorUpdateTemplateEntry entries[] = {
		{ 0, 0, 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 3 * size, 100 * size },
		{ 1, 0, 1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, size, 0 },
	};
	VkDescriptorUpdateTemplate template;

	use_push_layout(rig);
	const VkDescriptorUpdateTemplateCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO,
		.descriptorUpdateEntryCount = ARRAY_SIZE(entries),
		.pDescriptorUpdateEntries = entries,
		.templateType = VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR,
		.pipelineBindPoint = COMPUTE,
		.pipelineLayout = rig->layout,
	};
	CHECK(vkCreateDescriptorUpdateTemplate(rig->device, &info, NULL, &template));
	VkCommandBuffer commands = rig_begin(rig, ONCE);
	vkCmdBindPipeline(commands, COMPUTE, rig->pipeline);
	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		AUTO_FREE VkDescriptorBufferInfo *data = calloc(4, size);

		data[3] = (VkDescriptorBufferInfo){ rig->buffers[turn % 2].handle, 0, BUFFER_SIZE };
		data[1] = (VkDescriptorBufferInfo){ rig->buffers[1 - turn % 2].handle, 0, BUFFER_SIZE };
		LOOK_UP(rig, vkCmdPushDescriptorSetWithTemplateKHR)(commands, template, rig->layout, 0, data);
		explicit_bzero(data, 4 * size);
		rig_push(rig, commands, turn, rig_row(rig));
		vkCmdDispatch(commands, rig->options.groups, 1, 1);
		rig_barrier(commands);
	}
	rig_finish(rig, commands);
	vkDestroyDescriptorUpdateTemplate(rig->device, template, NULL);
}

static void transfers(struct rig *rig)
{
	uint32_t words[] = { 1, 2, 3, 4, 5 };
	VkBufferCopy2 region = { .sType = VK_STRUCTURE_TYPE_BUFFER_COPY_2, .srcOffset = 64, .size = 4096 };
	const VkCopyBufferInfo2 copy = { .sType = VK_STRUCTURE_TYPE_COPY_BUFFER_INFO_2,
					 .srcBuffer = rig->buffers[0].handle,
					 .dstBuffer = rig->buffers[1].handle,
					 .regionCount = 1,
					 .pRegions = &region };
	const VkMemoryBarrier2 barrier = { .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2,
					   .srcStageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
					   .srcAccessMask = VK_ACCESS_2_MEMORY_WRITE_BIT,
					   .dstStageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
					   .dstAccessMask = VK_ACCESS_2_MEMORY_READ_BIT |
							    VK_ACCESS_2_MEMORY_WRITE_BIT };
	VkCommandBuffer commands = rig_begin(rig, ONCE);

	vkCmdFillBuffer(commands, rig->buffers[0].handle, 16, VK_WHOLE_SIZE, 77);
	rig_barrier(commands);
	rig_step(rig, commands, 0);
	vkCmdUpdateBuffer(commands, rig->buffers[1].handle, 40, sizeof(words), words);
	explicit_bzero(words, sizeof(words));
	vkCmdCopyBuffer(commands, rig->buffers[1].handle, rig->buffers[0].handle, 2,
			(VkBufferCopy[]){ { 128, 0, 512 }, { 1024, 4096, 8192 } });
	rig_barrier(commands);
	rig_step(rig, commands, 1);
	vkCmdCopyBuffer2(commands, &copy);
	explicit_bzero(&region, sizeof(region));
	vkCmdPipelineBarrier2(commands, &(VkDependencyInfo){ .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
							     .memoryBarrierCount = 1,
							     .pMemoryBarriers = &barrier });
	rig_step(rig, commands, 1);
	rig_finish(rig, commands);
}

static void labels_and_events(struct rig *rig)
{
	const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
	const VkDebugUtilsLabelEXT label = { .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
					     .pLabelName = "step" };
	VkCommandBuffer commands = rig_begin(rig, ONCE);
	VkEvent event;

	CHECK(vkCreateEvent(rig->device, &(VkEventCreateInfo){ .sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO },
			    NULL, &event));
	LOOK_UP(rig, vkCmdBeginDebugUtilsLabelEXT)(commands, &label);
	rig_step(rig, commands, 0);
	vkCmdSetEvent(commands, event, stage);
	rig_step(rig, commands, 1);
	vkCmdWaitEvents(commands, 1, &event, stage, stage, 0, NULL, 0, NULL, 0, NULL);
	rig_step(rig, commands, 2);
	LOOK_UP(rig, vkCmdEndDebugUtilsLabelEXT)(commands);
	rig_finish(rig, commands);
	rig_expect(vkGetEventStatus(rig->device, event) == VK_EVENT_SET, "the event is not set");
	vkDestroyEvent(rig->device, event, NULL);
}

/* The grid is written by the same command buffer, so no layer could have read it beforehand. */
static void indirect(struct rig *rig)
{
	const struct buffer grid = rig_new_buffer(rig);

	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		VkCommandBuffer commands = rig_begin(rig, ONCE);

		vkCmdUpdateBuffer(commands, grid.handle, 0, sizeof(VkDispatchIndirectCommand),
				  &(VkDispatchIndirectCommand){ rig->options.groups - turn % 2, 1, 1 });
		rig_barrier(commands);
		rig_bind(rig, commands, turn, rig_row(rig));
		vkCmdDispatchIndirect(commands, grid.handle, 0);
		rig_barrier(commands);
		rig_finish(rig, commands);
	}
	rig_free_buffer(rig, &grid);
}

static void secondary(struct rig *rig)
{
	const VkCommandBufferAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						   .commandPool = rig->pool,
						   .level = VK_COMMAND_BUFFER_LEVEL_SECONDARY,
						   .commandBufferCount = 1 };
	const VkCommandBufferInheritanceInfo inherited = {
		.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO
	};
	VkCommandBuffer inner;

	CHECK(vkAllocateCommandBuffers(rig->device, &info, &inner));
	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		VkCommandBuffer commands = rig_begin(rig, ONCE);

		CHECK(vkBeginCommandBuffer(
			inner,
			&(VkCommandBufferBeginInfo){ .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
						     .pInheritanceInfo = &inherited }));
		rig_step(rig, inner, turn);
		CHECK(vkEndCommandBuffer(inner));
		vkCmdExecuteCommands(commands, 1, &inner);
		rig_finish(rig, commands);
	}
}

struct canvas {
	VkImage image;
	VkDeviceMemory memory;
	VkImageView view;
	VkRenderPass pass;
	VkFramebuffer framebuffer;
};

static void create_image(const struct rig *rig, struct canvas *canvas)
{
	const VkImageCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
		.imageType = VK_IMAGE_TYPE_2D,
		.format = VK_FORMAT_R32_UINT,
		.extent = { IMAGE_SIDE, IMAGE_SIDE, 1 },
		.mipLevels = 1,
		.arrayLayers = 1,
		.samples = VK_SAMPLE_COUNT_1_BIT,
		.usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
	};
	VkMemoryRequirements needs;

	CHECK(vkCreateImage(rig->device, &info, NULL, &canvas->image));
	vkGetImageMemoryRequirements(rig->device, canvas->image, &needs);
	const VkMemoryAllocateInfo allocation = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
						  .allocationSize = needs.size,
						  .memoryTypeIndex =
							  rig_memory_type(rig, needs.memoryTypeBits, 0) };
	CHECK(vkAllocateMemory(rig->device, &allocation, NULL, &canvas->memory));
	CHECK(vkBindImageMemory(rig->device, canvas->image, canvas->memory, 0));
	const VkImageViewCreateInfo view = { .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
					     .image = canvas->image,
					     .viewType = VK_IMAGE_VIEW_TYPE_2D,
					     .format = info.format,
					     .subresourceRange = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1 } };
	CHECK(vkCreateImageView(rig->device, &view, NULL, &canvas->view));
}

static void create_pass(const struct rig *rig, struct canvas *canvas)
{
	const VkAttachmentDescription attachment = { .format = VK_FORMAT_R32_UINT,
						     .samples = VK_SAMPLE_COUNT_1_BIT,
						     .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
						     .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
						     .finalLayout = VK_IMAGE_LAYOUT_GENERAL };
	const VkSubpassDescription subpass = {
		.colorAttachmentCount = 1,
		.pColorAttachments = &(VkAttachmentReference){ 0, VK_IMAGE_LAYOUT_GENERAL },
	};
	const VkRenderPassCreateInfo info = { .sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
					      .attachmentCount = 1,
					      .pAttachments = &attachment,
					      .subpassCount = 1,
					      .pSubpasses = &subpass };

	CHECK(vkCreateRenderPass(rig->device, &info, NULL, &canvas->pass));
	const VkFramebufferCreateInfo framebuffer = { .sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
						      .renderPass = canvas->pass,
						      .attachmentCount = 1,
						      .pAttachments = &canvas->view,
						      .width = IMAGE_SIDE,
						      .height = IMAGE_SIDE,
						      .layers = 1 };
	CHECK(vkCreateFramebuffer(rig->device, &framebuffer, NULL, &canvas->framebuffer));
}

/* The pass clears an image, which a dispatch then reads. */
static void render_pass(struct rig *rig)
{
	const VkBufferImageCopy region = { .imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1 },
					   .imageExtent = { IMAGE_SIDE, IMAGE_SIDE, 1 } };
	struct canvas canvas;

	create_image(rig, &canvas);
	create_pass(rig, &canvas);
	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		const VkRenderPassBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
						      .renderPass = canvas.pass,
						      .framebuffer = canvas.framebuffer,
						      .renderArea.extent = { IMAGE_SIDE, IMAGE_SIDE },
						      .clearValueCount = 1,
						      .pClearValues = &(VkClearValue){
							      .color.uint32 = { 9 + turn } } };
		VkCommandBuffer commands = rig_begin(rig, ONCE);

		vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
		vkCmdEndRenderPass(commands);
		rig_barrier(commands);
		vkCmdCopyImageToBuffer(commands, canvas.image, VK_IMAGE_LAYOUT_GENERAL,
				       rig->buffers[0].handle, 1, &region);
		rig_barrier(commands);
		rig_step(rig, commands, 0);
		rig_finish(rig, commands);
	}
	vkDestroyFramebuffer(rig->device, canvas.framebuffer, NULL);
	vkDestroyRenderPass(rig->device, canvas.pass, NULL);
	vkDestroyImageView(rig->device, canvas.view, NULL);
	vkDestroyImage(rig->device, canvas.image, NULL);
	vkFreeMemory(rig->device, canvas.memory, NULL);
}

/* A command that no log should know, and that decides whether the dispatch after it runs. */
static void unknown_command(struct rig *rig)
{
	const struct buffer condition = rig_new_buffer(rig);
	const VkConditionalRenderingBeginInfoEXT begin = {
		.sType = VK_STRUCTURE_TYPE_CONDITIONAL_RENDERING_BEGIN_INFO_EXT, .buffer = condition.handle
	};

	rig_expect(LOOK_UP(rig, vkCmdBeginConditionalRenderingEXT),
		   "the device has no conditional rendering");
	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		VkCommandBuffer commands = rig_begin(rig, ONCE);

		LOOK_UP(rig, vkCmdBeginConditionalRenderingEXT)(commands, &begin);
		rig_step(rig, commands, 0);
		LOOK_UP(rig, vkCmdEndConditionalRenderingEXT)(commands);
		rig_step(rig, commands, 1);
		rig_finish(rig, commands);
	}
	rig_free_buffer(rig, &condition);
}

static VkQueryPool new_query_pool(const struct rig *rig, VkQueryType type)
{
	const VkQueryPoolCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
		.queryType = type,
		.queryCount = 2,
		.pipelineStatistics = VK_QUERY_PIPELINE_STATISTIC_COMPUTE_SHADER_INVOCATIONS_BIT,
	};
	VkQueryPool pool;

	CHECK(vkCreateQueryPool(rig->device, &info, NULL, &pool));
	return pool;
}

static void statistics(struct rig *rig)
{
	VkQueryPool pool = new_query_pool(rig, VK_QUERY_TYPE_PIPELINE_STATISTICS);
	VkCommandBuffer commands = rig_begin(rig, ONCE);
	uint64_t invocations;

	vkCmdResetQueryPool(commands, pool, 0, 1);
	vkCmdBeginQuery(commands, pool, 0, 0);
	rig_step(rig, commands, 0);
	vkCmdEndQuery(commands, pool, 0);
	rig_finish(rig, commands);
	CHECK(vkGetQueryPoolResults(rig->device, pool, 0, 1, sizeof(invocations), &invocations,
				    sizeof(invocations), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
	printf("invocations %" PRIu64 "\n", invocations);
	vkDestroyQueryPool(rig->device, pool, NULL);
}

/* Only the query is waited for. Once it is there, so are the results of the dispatch before it. */
static void timestamps(struct rig *rig)
{
	VkQueryPool pool = new_query_pool(rig, VK_QUERY_TYPE_TIMESTAMP);
	VkCommandBuffer commands = rig_begin(rig, ONCE);
	uint64_t ticks[2];

	vkCmdResetQueryPool(commands, pool, 0, 2);
	rig_finish(rig, commands);
	commands = rig_begin(rig, ONCE);
	vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, pool, 0);
	rig_step(rig, commands, 0);
	vkCmdWriteTimestamp2(commands, VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, pool, 1);
	CHECK(vkEndCommandBuffer(commands));
	CHECK(rig_submit(rig, commands, rig->fence));
	CHECK(vkGetQueryPoolResults(rig->device, pool, 0, 2, sizeof(ticks), ticks, sizeof(*ticks),
				    VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
	printf("at-timestamp %" PRIx64 "\n", rig_checksum(rig));
	rig_expect(ticks[1] > ticks[0], "the timestamps are out of order");
	rig_wait(rig);
	vkDestroyQueryPool(rig->device, pool, NULL);
}

const struct load recording_loads[] = {
	{ "long", single_dispatches, SHADER_PLAIN, 0 },
	{ "chain", chain, SHADER_PLAIN, 0 },
	{ "count", single_dispatches, SHADER_COUNT, 0 },
	{ "count-new", single_dispatches, SHADER_COUNT_NEW, 0 },
	{ "vulkan-1.0", single_dispatches, SHADER_COUNT, VK_API_VERSION_1_0 },
	{ "atomics", single_dispatches, SHADER_ATOMIC, 0 },
	{ "grids", grids, SHADER_PLAIN, 0 },
	{ "grids-count", grids, SHADER_COUNT, 0 },
	{ "many-grids", many_grids, SHADER_COUNT, 0 },
	{ "base", own_base, SHADER_PLAIN, 0 },
	{ "state", lasting_state, SHADER_PLAIN, 0 },
	{ "destroyed-layout", destroyed_layout, SHADER_COUNT, 0 },
	{ "push", pushed_descriptors, SHADER_PLAIN, 0 },
	{ "template", pushed_template, SHADER_PLAIN, 0 },
	{ "transfers", transfers, SHADER_PLAIN, 0 },
	{ "events", labels_and_events, SHADER_PLAIN, 0 },
	{ "timestamps", timestamps, SHADER_PLAIN, 0 },
	{ "indirect", indirect, SHADER_COUNT, 0 },
	{ "secondary", secondary, SHADER_COUNT, 0 },
	{ "render-pass", render_pass, SHADER_PLAIN, 0 },
	{ "unknown", unknown_command, SHADER_PLAIN, 0 },
	{ "statistics", statistics, SHADER_PLAIN, 0 },
	{ 0 },
};
