#include "tests/vulkan/rig.h"

#include <dlfcn.h>
#include <err.h>
#include <string.h>

static const uint32_t plain_shader[] = {
#include "tests/vulkan/plain.spv.inc"
};
static const uint32_t count_shader[] = {
#include "tests/vulkan/count.spv.inc"
};
static const uint32_t count_new_shader[] = {
#include "tests/vulkan/count_new.spv.inc"
};
static const uint32_t atomic_shader[] = {
#include "tests/vulkan/atomic.spv.inc"
};

static const struct {
	const uint32_t *code;
	size_t size;
} shaders[] = {
	[SHADER_PLAIN] = { plain_shader, sizeof(plain_shader) },
	[SHADER_COUNT] = { count_shader, sizeof(count_shader) },
	[SHADER_COUNT_NEW] = { count_new_shader, sizeof(count_new_shader) },
	[SHADER_ATOMIC] = { atomic_shader, sizeof(atomic_shader) },
};

void rig_expect(bool holds, const char *what)
{
	if (holds)
		return;
	/* Work may still be running, so the driver's exit handlers must not. */
	warnx("%s", what);
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

void rig_check(VkResult result, const char *call)
{
	char text[64];

	if (result == VK_SUCCESS)
		return;
	snprintf(text, sizeof(text), "%.*s gave %d", (int)strcspn(call, "("), call, result);
	rig_expect(false, text);
}

VkInstance rig_new_instance(uint32_t version)
{
	const VkApplicationInfo application = { .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
						.apiVersion = version };
	const char *const labels = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
	const VkInstanceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		.pApplicationInfo = version == VK_API_VERSION_1_0 ? NULL : &application,
		.enabledExtensionCount = 1,
		.ppEnabledExtensionNames = &labels,
	};
	VkInstance instance;

	CHECK(vkCreateInstance(&info, NULL, &instance));
	return instance;
}

bool rig_has_extension(VkPhysicalDevice physical, const char *name)
{
	uint32_t count;

	CHECK(vkEnumerateDeviceExtensionProperties(physical, NULL, &count, NULL));
	AUTO_FREE VkExtensionProperties *extensions = calloc(count, sizeof(*extensions));
	CHECK(vkEnumerateDeviceExtensionProperties(physical, NULL, &count, extensions));
	for (uint32_t i = 0; i < count; i++)
		if (strcmp(extensions[i].extensionName, name) == 0)
			return true;
	return false;
}

static void choose_device(struct rig *rig)
{
	const VkQueueFlags needed = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT;
	VkPhysicalDevice devices[16];
	VkQueueFamilyProperties families[16];
	uint32_t count = ARRAY_SIZE(devices);

	CHECK(vkEnumeratePhysicalDevices(rig->instance, &count, devices));
	rig_expect(rig->options.device < count, "there is no such device");
	rig->physical = devices[rig->options.device];
	count = ARRAY_SIZE(families);
	vkGetPhysicalDeviceQueueFamilyProperties(rig->physical, &count, families);
	while (rig->family + 1 < count && (families[rig->family].queueFlags & needed) != needed)
		rig->family++;
	rig->queue_count = MIN(families[rig->family].queueCount, 2);
}

static void create_device(struct rig *rig, bool is_modern)
{
	static const char *const wanted[] = { VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME,
					      VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME,
					      VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME };
	const char *extensions[ARRAY_SIZE(wanted)];
	VkPhysicalDeviceConditionalRenderingFeaturesEXT conditions = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT,
		.conditionalRendering = VK_TRUE,
	};
	VkPhysicalDeviceVulkan13Features features13 = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
		.pNext = rig_has_extension(rig->physical, wanted[1]) ? &conditions : NULL,
		.synchronization2 = VK_TRUE,
	};
	const VkPhysicalDeviceVulkan12Features features12 = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
		.pNext = &features13,
		.timelineSemaphore = VK_TRUE,
	};
	const VkDeviceQueueGlobalPriorityCreateInfoKHR priority = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_GLOBAL_PRIORITY_CREATE_INFO_KHR,
		.globalPriority = rig->options.priority,
	};
	const VkDeviceQueueCreateInfo queue = { .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
						.pNext = rig->options.priority ? &priority : NULL,
						.queueFamilyIndex = rig->family,
						.queueCount = rig->queue_count,
						.pQueuePriorities = (float[]){ 1, 1 } };
	VkDeviceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		.pNext = is_modern ? &features12 : NULL,
		.queueCreateInfoCount = 1,
		.pQueueCreateInfos = &queue,
		.ppEnabledExtensionNames = extensions,
		.pEnabledFeatures = &(VkPhysicalDeviceFeatures){ .pipelineStatisticsQuery = VK_TRUE },
	};

	for (size_t i = 0; is_modern && i < ARRAY_SIZE(wanted) - !rig->options.priority; i++)
		if (rig_has_extension(rig->physical, wanted[i]))
			extensions[info.enabledExtensionCount++] = wanted[i];
	CHECK(vkCreateDevice(rig->physical, &info, NULL, &rig->device));
	vkGetDeviceQueue(rig->device, rig->family, 0, &rig->queue);
	vkGetDeviceQueue(rig->device, rig->family, rig->queue_count - 1, &rig->last_queue);
}

uint32_t rig_memory_type(const struct rig *rig, uint32_t allowed, VkMemoryPropertyFlags flags)
{
	VkPhysicalDeviceMemoryProperties memory;
	uint32_t type = 0;

	vkGetPhysicalDeviceMemoryProperties(rig->physical, &memory);
	while (type < memory.memoryTypeCount &&
	       (!(allowed & 1u << type) || (memory.memoryTypes[type].propertyFlags & flags) != flags))
		type++;
	rig_expect(type < memory.memoryTypeCount, "there is no such memory");
	return type;
}

struct buffer rig_new_buffer(const struct rig *rig)
{
	VkBufferCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
		.size = BUFFER_SIZE,
		.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
			 VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT,
	};
	VkMemoryRequirements needs;
	struct buffer buffer;

	if (LOOK_UP(rig, vkCmdBeginConditionalRenderingEXT))
		info.usage |= VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT;
	CHECK(vkCreateBuffer(rig->device, &info, NULL, &buffer.handle));
	vkGetBufferMemoryRequirements(rig->device, buffer.handle, &needs);
	const VkMemoryAllocateInfo allocation = {
		.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		.allocationSize = needs.size,
		.memoryTypeIndex = rig_memory_type(rig, needs.memoryTypeBits,
						   VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT |
							   VK_MEMORY_PROPERTY_HOST_COHERENT_BIT),
	};
	CHECK(vkAllocateMemory(rig->device, &allocation, NULL, &buffer.memory));
	CHECK(vkBindBufferMemory(rig->device, buffer.handle, buffer.memory, 0));
	CHECK(vkMapMemory(rig->device, buffer.memory, 0, VK_WHOLE_SIZE, 0, (void **)&buffer.words));
	memset(buffer.words, 0, BUFFER_SIZE);
	return buffer;
}

void rig_free_buffer(const struct rig *rig, const struct buffer *buffer)
{
	vkDestroyBuffer(rig->device, buffer->handle, NULL);
	vkFreeMemory(rig->device, buffer->memory, NULL);
}

static VkCommandPool new_pool(const struct rig *rig)
{
	const VkCommandPoolCreateInfo info = { .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
					       .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
					       .queueFamilyIndex = rig->family };
	VkCommandPool pool;

	CHECK(vkCreateCommandPool(rig->device, &info, NULL, &pool));
	return pool;
}

VkFence rig_new_fence(const struct rig *rig)
{
	const VkFenceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO };
	VkFence fence;

	CHECK(vkCreateFence(rig->device, &info, NULL, &fence));
	return fence;
}

VkSemaphore rig_new_semaphore(const struct rig *rig, VkSemaphoreType type)
{
	const VkSemaphoreTypeCreateInfo kind = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
						 .semaphoreType = type };
	const VkSemaphoreCreateInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
					     .pNext = &kind };
	VkSemaphore semaphore;

	CHECK(vkCreateSemaphore(rig->device, &info, NULL, &semaphore));
	return semaphore;
}

VkDescriptorSetLayout rig_new_set_layout(const struct rig *rig, VkDescriptorType type,
					 VkDescriptorSetLayoutCreateFlags flags)
{
	const VkDescriptorSetLayoutBinding bindings[] = { { 0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL },
							  { 1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL } };
	const VkDescriptorSetLayoutCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
		.flags = flags,
		.bindingCount = ARRAY_SIZE(bindings),
		.pBindings = bindings,
	};
	VkDescriptorSetLayout layout;

	CHECK(vkCreateDescriptorSetLayout(rig->device, &info, NULL, &layout));
	return layout;
}

VkDescriptorSet rig_new_set(const struct rig *rig, VkDescriptorSetLayout layout, VkDescriptorType type,
			    const VkDescriptorBufferInfo buffers[2])
{
	const VkDescriptorSetAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
						   .descriptorPool = rig->set_pool,
						   .descriptorSetCount = 1,
						   .pSetLayouts = &layout };
	VkWriteDescriptorSet write = { .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
				       .descriptorCount = 1,
				       .descriptorType = type };

	CHECK(vkAllocateDescriptorSets(rig->device, &info, &write.dstSet));
	for (; write.dstBinding < 2; write.dstBinding++) {
		write.pBufferInfo = &buffers[write.dstBinding];
		vkUpdateDescriptorSets(rig->device, 1, &write, 0, NULL);
	}
	return write.dstSet;
}

VkPipelineLayout rig_new_layout(const struct rig *rig, VkDescriptorSetLayout set_layout)
{
	const VkPushConstantRange range = { VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(struct constants) };
	const VkPipelineLayoutCreateInfo info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
						  .setLayoutCount = 1,
						  .pSetLayouts = &set_layout,
						  .pushConstantRangeCount = 1,
						  .pPushConstantRanges = &range };
	VkPipelineLayout layout;

	CHECK(vkCreatePipelineLayout(rig->device, &info, NULL, &layout));
	return layout;
}

/* The module and the specialisation are gone before the pipeline is used, so a twin has to come from copies.
 */
VkPipeline rig_new_pipeline(const struct rig *rig, VkPipelineLayout layout, enum shader shader,
			    VkPipelineCreateFlags flags)
{
	const VkShaderModuleCreateInfo code = {
		.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
		.codeSize = shaders[shader].size,
		.pCode = shaders[shader].code,
	};
	uint32_t factor = 33;
	const VkSpecializationMapEntry entry = { 0, 0, sizeof(factor) };
	const VkSpecializationInfo specialisation = { 1, &entry, sizeof(factor), &factor };
	VkComputePipelineCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
		.flags = flags,
		.stage = { .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
			   .stage = VK_SHADER_STAGE_COMPUTE_BIT,
			   .pName = "main",
			   .pSpecializationInfo = &specialisation },
		.layout = layout,
	};
	VkPipeline pipeline;

	CHECK(vkCreateShaderModule(rig->device, &code, NULL, &info.stage.module));
	CHECK(vkCreateComputePipelines(rig->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
	vkDestroyShaderModule(rig->device, info.stage.module, NULL);
	explicit_bzero(&factor, sizeof(factor));
	return pipeline;
}

void rig_add_workspace(struct rig *rig)
{
	const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
	const VkDescriptorPoolSize sizes[] = { { type, 32 },
					       { VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC, 4 } };
	const VkDescriptorPoolCreateInfo info = { .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
						  .maxSets = 16,
						  .poolSizeCount = ARRAY_SIZE(sizes),
						  .pPoolSizes = sizes };

	CHECK(vkCreateDescriptorPool(rig->device, &info, NULL, &rig->set_pool));
	rig->pool = new_pool(rig);
	rig->fence = rig_new_fence(rig);
	for (int i = 0; i < 2; i++)
		rig->buffers[i] = rig_new_buffer(rig);
	for (int i = 0; i < 2; i++)
		rig->sets[i] = rig_new_set(
			rig, rig->set_layout, type,
			(VkDescriptorBufferInfo[]){ { rig->buffers[i].handle, 0, BUFFER_SIZE },
						    { rig->buffers[!i].handle, 0, BUFFER_SIZE } });
}

void rig_open(struct rig *rig, const struct options *options, uint32_t version, enum shader shader)
{
	*rig = (struct rig){ .options = *options, .instance = rig_new_instance(version) };
	choose_device(rig);
	create_device(rig, version >= VK_API_VERSION_1_3);
	rig->set_layout = rig_new_set_layout(rig, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 0);
	rig_add_workspace(rig);
	rig->layout = rig_new_layout(rig, rig->set_layout);
	rig->pipeline = rig_new_pipeline(rig, rig->layout, shader, 0);
}

void rig_free_workspace(const struct rig *rig)
{
	vkDestroyCommandPool(rig->device, rig->pool, NULL);
	vkDestroyFence(rig->device, rig->fence, NULL);
	vkDestroyDescriptorPool(rig->device, rig->set_pool, NULL);
	for (int i = 0; i < 2; i++)
		rig_free_buffer(rig, &rig->buffers[i]);
}

void rig_close(const struct rig *rig)
{
	rig_free_workspace(rig);
	vkDestroyPipeline(rig->device, rig->pipeline, NULL);
	vkDestroyPipelineLayout(rig->device, rig->layout, NULL);
	vkDestroyDescriptorSetLayout(rig->device, rig->set_layout, NULL);
	vkDestroyDevice(rig->device, NULL);
	/* What lavapipe keeps until exit would look like a leak once it is unloaded. */
	dlopen("libvulkan_lvp.so", RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
	vkDestroyInstance(rig->instance, NULL);
}

uint64_t rig_checksum(const struct rig *rig)
{
	return hash_bytes(hash_bytes(HASH_START, rig->buffers[0].words, BUFFER_SIZE), rig->buffers[1].words,
			  BUFFER_SIZE);
}

VkCommandBuffer rig_begin(const struct rig *rig, VkCommandBufferUsageFlags usage)
{
	const VkCommandBufferAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						   .commandPool = rig->pool,
						   .commandBufferCount = 1 };
	const VkCommandBufferBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
						 .flags = usage };
	VkCommandBuffer commands;

	CHECK(vkAllocateCommandBuffers(rig->device, &info, &commands));
	CHECK(vkBeginCommandBuffer(commands, &begin));
	return commands;
}

void rig_push(const struct rig *rig, VkCommandBuffer commands, uint32_t salt, VkExtent3D grid)
{
	struct constants constants = { rig->options.rounds, salt, grid.width, grid.height };

	vkCmdPushConstants(commands, rig->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(constants),
			   &constants);
	explicit_bzero(&constants, sizeof(constants));
}

void rig_bind(const struct rig *rig, VkCommandBuffer commands, uint32_t turn, VkExtent3D grid)
{
	vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, rig->pipeline);
	vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, rig->layout, 0, 1,
				&rig->sets[turn % 2], 0, NULL);
	rig_push(rig, commands, turn % 4, grid);
}

void rig_barrier(VkCommandBuffer commands)
{
	const VkMemoryBarrier barrier = { .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
					  .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
					  .dstAccessMask =
						  VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT };

	vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
			     VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier,
			     0, NULL, 0, NULL);
}

void rig_step(const struct rig *rig, VkCommandBuffer commands, uint32_t turn)
{
	rig_bind(rig, commands, turn, rig_row(rig));
	vkCmdDispatch(commands, rig->options.groups, 1, 1);
	rig_barrier(commands);
}

VkCommandBuffer rig_record_step(const struct rig *rig, uint32_t turn, VkCommandBufferUsageFlags usage)
{
	VkCommandBuffer commands = rig_begin(rig, usage);

	rig_step(rig, commands, turn);
	CHECK(vkEndCommandBuffer(commands));
	return commands;
}

VkResult rig_submit(const struct rig *rig, VkCommandBuffer commands, VkFence fence)
{
	const VkSubmitInfo info = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
				    .commandBufferCount = 1,
				    .pCommandBuffers = &commands };

	return vkQueueSubmit(rig->queue, 1, &info, fence);
}

void rig_wait(const struct rig *rig)
{
	CHECK(vkWaitForFences(rig->device, 1, &rig->fence, VK_TRUE, WAIT_FOREVER));
	CHECK(vkResetFences(rig->device, 1, &rig->fence));
}

void rig_run(const struct rig *rig, VkCommandBuffer commands)
{
	CHECK(rig_submit(rig, commands, rig->fence));
	rig_wait(rig);
}

void rig_finish(const struct rig *rig, VkCommandBuffer commands)
{
	CHECK(vkEndCommandBuffer(commands));
	rig_run(rig, commands);
	vkFreeCommandBuffers(rig->device, rig->pool, 1, &commands);
}
