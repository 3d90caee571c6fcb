#include "kernels/vulkan/check.h"

#include "kernels/vulkan/twin.h"

/* As in check.comp. Cut in three, this grid has a part that needs all five boxes. */
#define WIDTH 131
#define HEIGHT 4
#define DEPTH 10
#define GROUPS (WIDTH * HEIGHT * DEPTH)
#define PART_GROUPS (GROUPS / 3 + 1)

enum {
	PASSED = 1,
	FAILED,
	NOT_RUN,
};

struct note {
	uint32_t group[3], last_index, groups[3], id_sum;
};

struct bench {
	const struct device *device;
	struct host_buffer notes;
	VkDescriptorSetLayout set_layout;
	VkDescriptorPool set_pool;
	VkDescriptorSet set;
	VkPipelineLayout layout;
	VkPipeline twin;
	VkCommandPool pool;
	VkCommandBuffer buffer;
};

static const uint32_t check_code[] = {
#include "kernels/vulkan/check.spv.inc"
};
static const uint32_t group_size[3] = { 2, 3, 2 };
static const struct step dispatch = { .groups = { WIDTH, HEIGHT, DEPTH } };

static bool make_set(struct bench *bench)
{
	const struct device *device = bench->device;
	const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
	const VkDescriptorSetLayoutBinding binding = { 0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL };
	const VkDescriptorSetLayoutCreateInfo layout = { TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO), NULL, 0, 1,
							 &binding };
	const VkDescriptorPoolCreateInfo pool = { TYPE(DESCRIPTOR_POOL_CREATE_INFO), NULL, 0, 1, 1,
						  &(VkDescriptorPoolSize){ type, 1 } };

	if (!host_buffer_create(device, GROUPS * sizeof(struct note), VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
				&bench->notes) ||
	    device->CreateDescriptorSetLayout(device->handle, &layout, NULL, &bench->set_layout) < 0 ||
	    device->CreateDescriptorPool(device->handle, &pool, NULL, &bench->set_pool) < 0)
		return false;

	const VkDescriptorSetAllocateInfo set = { TYPE(DESCRIPTOR_SET_ALLOCATE_INFO), NULL, bench->set_pool,
						  1, &bench->set_layout };
	if (device->AllocateDescriptorSets(device->handle, &set, &bench->set) < 0)
		return false;

	const VkDescriptorBufferInfo all = { bench->notes.handle, 0, VK_WHOLE_SIZE };
	const VkWriteDescriptorSet write = {
		TYPE(WRITE_DESCRIPTOR_SET), NULL, bench->set, 0, 0, 1, type, NULL, &all, NULL
	};
	device->UpdateDescriptorSets(device->handle, 1, &write, 0, NULL);
	memset(bench->notes.bytes, 0, GROUPS * sizeof(struct note));
	return true;
}

static bool make_twin(struct bench *bench)
{
	const struct device *device = bench->device;
	const VkPipelineLayoutCreateInfo layout = {
		TYPE(PIPELINE_LAYOUT_CREATE_INFO), NULL, 0, 1, &bench->set_layout, 0, NULL
	};
	AUTO_FREE struct spirv *code = spirv_new(check_code, sizeof(check_code));

	if (!code || device->CreatePipelineLayout(device->handle, &layout, NULL, &bench->layout) < 0)
		return false;

	const VkComputePipelineCreateInfo recipe = {
		.sType = TYPE(COMPUTE_PIPELINE_CREATE_INFO),
		.flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT,
		.stage = { .sType = TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
			   .stage = VK_SHADER_STAGE_COMPUTE_BIT,
			   .pName = "main" },
		.layout = bench->layout,
	};
	bench->twin = twin_compile(device, code, recipe, dispatch.groups);
	return bench->twin;
}

static bool record(struct bench *bench, uint32_t family)
{
	const struct device *device = bench->device;

	if (!own_pool_create(device, family, &bench->pool) ||
	    !own_buffer_allocate(device, bench->pool, &bench->buffer) ||
	    own_buffer_begin(device, bench->buffer) < 0)
		return false;
	device->CmdBindPipeline(bench->buffer, VK_PIPELINE_BIND_POINT_COMPUTE, bench->twin);
	device->CmdBindDescriptorSets(bench->buffer, VK_PIPELINE_BIND_POINT_COMPUTE, bench->layout, 0, 1,
				      &bench->set, 0, NULL);
	for (uint32_t first = 0; first < GROUPS; first += PART_GROUPS)
		replay_groups(device, &dispatch, first, MIN(PART_GROUPS, GROUPS - first), bench->buffer);
	host_buffer_publish(device, bench->buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
			    VK_ACCESS_SHADER_WRITE_BIT);
	return device->EndCommandBuffer(bench->buffer) == VK_SUCCESS;
}

static bool run(const struct bench *bench, struct queue *queue)
{
	const VkSubmitInfo batch = { .sType = TYPE(SUBMIT_INFO),
				     .commandBufferCount = 1,
				     .pCommandBuffers = &bench->buffer };

	queue_enter(queue);
	queue_note_untracked(queue, "(slicing check)", now_ns());
	const bool has_run =
		bench->device->QueueSubmit(queue->handle, 1, &batch, VK_NULL_HANDLE) == VK_SUCCESS &&
		bench->device->QueueWaitIdle(queue->handle) == VK_SUCCESS;
	queue->last_untracked_ns = 0;
	queue_leave(queue);
	return has_run;
}

static bool notes_are_right(const struct note *notes)
{
	for (uint32_t index = 0; index < GROUPS; index++) {
		struct note right = { .last_index = group_size[0] * group_size[1] * group_size[2] - 1 };

		for (uint32_t axis = 0, rest = index; axis < 3; rest /= dispatch.groups[axis++]) {
			right.group[axis] = rest % dispatch.groups[axis];
			right.groups[axis] = dispatch.groups[axis];
			right.id_sum += (right.group[axis] + 1) * group_size[axis] - 1;
		}
		if (memcmp(&notes[index], &right, sizeof(right)) != 0)
			return false;
	}
	return true;
}

static int judge(struct queue *queue)
{
	const struct device *device = queue->device;
	struct bench bench = { .device = device };
	int verdict = NOT_RUN;

	if (make_set(&bench) && make_twin(&bench) && record(&bench, queue->family) && run(&bench, queue))
		verdict = notes_are_right(bench.notes.bytes) ? PASSED : FAILED;
	device->DestroyCommandPool(device->handle, bench.pool, NULL);
	device->DestroyPipeline(device->handle, bench.twin, NULL);
	device->DestroyPipelineLayout(device->handle, bench.layout, NULL);
	device->DestroyDescriptorPool(device->handle, bench.set_pool, NULL);
	device->DestroyDescriptorSetLayout(device->handle, bench.set_layout, NULL);
	host_buffer_destroy(device, &bench.notes);
	return verdict;
}

bool check_passes(struct queue *queue)
{
	struct gpu *gpu = queue->device->gpu;

	if (gpu->check_verdict == 0) {
		gpu->check_verdict = strcmp(secure_getenv("GPUNICE_TRUST_RUNTIME") ?: "", "1") == 0
					     ? PASSED
					     : judge(queue);
		if (gpu->check_verdict != PASSED)
			job_warn(
				"the Vulkan driver of %s %s, so its dispatches run whole; they are still paced",
				gpu->core.name,
				gpu->check_verdict == FAILED ? "gives wrong ids in slices"
							     : "could not run the slicing check");
	}
	return gpu->check_verdict == PASSED;
}
