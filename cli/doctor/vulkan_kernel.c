/* The test kernel for Vulkan: one dispatch, as any program would make it. */
#include "cli/doctor/apis.h"
#include "cli/run/vulkan.h"

#define GRID_WIDTH 16
#define GRID_HEIGHT 4
#define RESULTS_SIZE (sizeof(uint32_t) * GRID_WIDTH * GRID_HEIGHT)
#define FAMILIES_MAX 16
#define CALL(name) VULKAN_CALL(&test->vulkan, name)

static const uint32_t test_shader[] = {
#include "cli/doctor/vulkan_kernel.spv.inc"
};

struct test {
	struct vulkan vulkan;
	VkPhysicalDevice physical;
	VkDevice device;
	uint32_t family;
	VkBuffer buffer;
	void *results;
	VkDescriptorSetLayout set_layout;
	VkDescriptorSet set;
	VkComputePipelineCreateInfo recipe;
	VkPipeline pipeline;
};

static VkResult create_device(struct test *test)
{
	VkQueueFamilyProperties families[FAMILIES_MAX];
	uint32_t count = FAMILIES_MAX;

	CALL(GetPhysicalDeviceQueueFamilyProperties)(test->physical, &count, families);
	while (test->family + 1 < count && !(families[test->family].queueFlags & VK_QUEUE_COMPUTE_BIT))
		test->family++;
	const VkDeviceQueueCreateInfo queue = { .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
						.queueFamilyIndex = test->family,
						.queueCount = 1,
						.pQueuePriorities = &(float){ 1 } };
	const VkDeviceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
					  .queueCreateInfoCount = 1,
					  .pQueueCreateInfos = &queue };
	return CALL(CreateDevice)(test->physical, &info, NULL, &test->device);
}

/* Vulkan promises such a type of memory for every buffer. */
static VkResult create_buffer(struct test *test)
{
	const VkMemoryPropertyFlags shared =
		VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
	const VkBufferCreateInfo info = { .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
					  .size = RESULTS_SIZE,
					  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT };
	const VkResult result = CALL(CreateBuffer)(test->device, &info, NULL, &test->buffer);
	VkPhysicalDeviceMemoryProperties offered;
	VkMemoryRequirements needs;
	VkDeviceMemory memory;
	uint32_t type = 0;

	if (result != VK_SUCCESS)
		return result;
	CALL(GetBufferMemoryRequirements)(test->device, test->buffer, &needs);
	CALL(GetPhysicalDeviceMemoryProperties)(test->physical, &offered);
	while (type + 1 < offered.memoryTypeCount &&
	       (!(needs.memoryTypeBits & 1U << type) ||
		(offered.memoryTypes[type].propertyFlags & shared) != shared))
		type++;
	const VkMemoryAllocateInfo allocation = { VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
						  type };
	return CALL(AllocateMemory)(test->device, &allocation, NULL, &memory)
		?: CALL(BindBufferMemory)(test->device, test->buffer, memory, 0)
		?: CALL(MapMemory)(test->device, memory, 0, VK_WHOLE_SIZE, 0, &test->results);
}

static VkResult create_set(struct test *test)
{
	const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
	const VkDescriptorSetLayoutCreateInfo layout = {
		.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
		.bindingCount = 1,
		.pBindings = &(VkDescriptorSetLayoutBinding){ 0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL },
	};
	const VkDescriptorPoolCreateInfo pool = { .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
						  .maxSets = 1,
						  .poolSizeCount = 1,
						  .pPoolSizes = &(VkDescriptorPoolSize){ type, 1 } };
	VkDescriptorSetAllocateInfo set = { .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
					    .descriptorSetCount = 1,
					    .pSetLayouts = &test->set_layout };
	const VkResult result = CALL(CreateDescriptorSetLayout)(test->device, &layout, NULL, &test->set_layout)
		?: CALL(CreateDescriptorPool)(test->device, &pool, NULL, &set.descriptorPool)
		?: CALL(AllocateDescriptorSets)(test->device, &set, &test->set);
	const VkWriteDescriptorSet write = { .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
					     .dstSet = test->set,
					     .descriptorCount = 1,
					     .descriptorType = type,
					     .pBufferInfo = &(VkDescriptorBufferInfo){ test->buffer, 0,
										       RESULTS_SIZE } };

	if (result == VK_SUCCESS)
		CALL(UpdateDescriptorSets)(test->device, 1, &write, 0, NULL);
	return result;
}

static VkResult create_pipeline(struct test *test)
{
	const VkShaderModuleCreateInfo code = { .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
						.codeSize = sizeof(test_shader),
						.pCode = test_shader };
	const VkPipelineLayoutCreateInfo layout = { .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
						    .setLayoutCount = 1,
						    .pSetLayouts = &test->set_layout };

	test->recipe = (VkComputePipelineCreateInfo){
		.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
		.stage = { .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
			   .stage = VK_SHADER_STAGE_COMPUTE_BIT,
			   .pName = "main" },
	};
	return CALL(CreateShaderModule)(test->device, &code, NULL, &test->recipe.stage.module)
		?: CALL(CreatePipelineLayout)(test->device, &layout, NULL, &test->recipe.layout)
		?: CALL(CreateComputePipelines)(test->device, VK_NULL_HANDLE, 1, &test->recipe, NULL, &test->pipeline);
}

static VkResult record(const struct test *test, VkCommandBuffer commands)
{
	const VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
	const VkMemoryBarrier to_host = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
					  VK_ACCESS_HOST_READ_BIT };

	CALL(CmdBindPipeline)(commands, point, test->pipeline);
	CALL(CmdBindDescriptorSets)(commands, point, test->recipe.layout, 0, 1, &test->set, 0, NULL);
	CALL(CmdDispatch)(commands, GRID_WIDTH, GRID_HEIGHT, 1);
	CALL(CmdPipelineBarrier)
	(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL,
	 0, NULL);
	return CALL(EndCommandBuffer)(commands);
}

static VkResult dispatch(const struct test *test)
{
	const VkCommandPoolCreateInfo pool = { .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
					       .queueFamilyIndex = test->family };
	const VkCommandBufferBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO };
	VkCommandBufferAllocateInfo allocation = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
						   .commandBufferCount = 1 };
	VkCommandBuffer commands;
	const VkSubmitInfo batch = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
				     .commandBufferCount = 1,
				     .pCommandBuffers = &commands };
	VkQueue queue;

	memset(test->results, 0, RESULTS_SIZE);
	CALL(GetDeviceQueue)(test->device, test->family, 0, &queue);
	return CALL(CreateCommandPool)(test->device, &pool, NULL, &allocation.commandPool)
		?: CALL(AllocateCommandBuffers)(test->device, &allocation, &commands)
		?: CALL(BeginCommandBuffer)(commands, &begin) ?: record(test, commands)
		?: CALL(QueueSubmit)(queue, 1, &batch, VK_NULL_HANDLE) ?: CALL(QueueWaitIdle)(queue);
}

int run_vulkan_kernel(unsigned device, uint64_t *ret_checksum)
{
	struct test test = { 0 };
	VkResult result = vulkan_open(&test.vulkan);

	if (device >= test.vulkan.device_count)
		return result ?: VK_ERROR_INITIALIZATION_FAILED;
	test.physical = test.vulkan.devices[device];
	result = create_device(&test) ?: create_buffer(&test) ?: create_set(&test) ?: create_pipeline(&test) ?: dispatch(&test);
	if (result == VK_SUCCESS)
		*ret_checksum = hash_bytes(HASH_START, test.results, RESULTS_SIZE);
	return result;
}
