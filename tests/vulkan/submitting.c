/* Ways to submit work and to wait for it. A checksum is printed as each wait ends, so one that ends early
 * shows. */
#include "tests/vulkan/load.h"

#include <inttypes.h>
#include <pthread.h>

#define THREADS 3
#define A_WHILE_NS (30 * NS_PER_MS)

static const VkPipelineStageFlags all_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;

static void print_checksum(const struct rig *rig, const char *name)
{
	printf("%s %" PRIx64 "\n", name, rig_checksum(rig));
}

/* Waits for VALUE, unless that is 0, and signals the next. */
static VkResult submit_on_timeline(const struct rig *rig, VkCommandBuffer commands, VkSemaphore timeline,
				   uint64_t value, VkFence fence)
{
	const VkTimelineSemaphoreSubmitInfo values = {
		.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
		.waitSemaphoreValueCount = value > 0,
		.pWaitSemaphoreValues = &value,
		.signalSemaphoreValueCount = 1,
		.pSignalSemaphoreValues = &(uint64_t){ value + 1 }
	};
	const VkSubmitInfo info = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
				    .pNext = &values,
				    .waitSemaphoreCount = value > 0,
				    .pWaitSemaphores = &timeline,
				    .pWaitDstStageMask = &all_stages,
				    .commandBufferCount = 1,
				    .pCommandBuffers = &commands,
				    .signalSemaphoreCount = 1,
				    .pSignalSemaphores = &timeline };

	return vkQueueSubmit(rig->queue, 1, &info, fence);
}

static VkResult await_timeline(const struct rig *rig, VkSemaphore timeline, uint64_t value)
{
	const VkSemaphoreWaitInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
					   .semaphoreCount = 1,
					   .pSemaphores = &timeline,
					   .pValues = &value };

	return vkWaitSemaphores(rig->device, &info, WAIT_FOREVER);
}

static void signal_timeline(const struct rig *rig, VkSemaphore timeline, uint64_t value)
{
	const VkSemaphoreSignalInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
					     .semaphore = timeline,
					     .value = value };

	CHECK(vkSignalSemaphore(rig->device, &info));
}

/* The host writes the input after the submit, and only then signals. */
static void late_signal(struct rig *rig)
{
	VkSemaphore timeline = rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_TIMELINE);
	uint64_t value;

	CHECK(submit_on_timeline(rig, rig_record_step(rig, 0, 0), timeline, 1, VK_NULL_HANDLE));
	CHECK(submit_on_timeline(rig, rig_record_step(rig, 1, 0), timeline, 2, rig->fence));
	rig_expect(vkWaitForFences(rig->device, 1, &rig->fence, VK_TRUE, A_WHILE_NS) == VK_TIMEOUT,
		   "a wait did not time out");
	sleep_ns(rig->options.milliseconds * NS_PER_MS);
	rig_expect(vkWaitForFences(rig->device, 1, &rig->fence, VK_TRUE, 0) == VK_TIMEOUT,
		   "a poll succeeded");
	rig_expect(vkGetFenceStatus(rig->device, rig->fence) == VK_NOT_READY, "the fence came early");
	CHECK(vkGetSemaphoreCounterValue(rig->device, timeline, &value));
	rig_expect(value == 0, "the timeline moved early");
	print_checksum(rig, "before-signal");
	rig->buffers[0].words[5] = 12345;
	signal_timeline(rig, timeline, 1);
	CHECK(await_timeline(rig, timeline, 3));
	print_checksum(rig, "at-timeline");
	rig_wait(rig);
	vkDestroySemaphore(rig->device, timeline, NULL);
}

/* As wgpu and ffmpeg do: no fence, and the semaphore goes as soon as it has its last value. */
static void timelines_alone(struct rig *rig)
{
	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		VkSemaphore timeline = rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_TIMELINE);

		CHECK(submit_on_timeline(rig, rig_record_step(rig, turn, 0), timeline, 0, VK_NULL_HANDLE));
		CHECK(await_timeline(rig, timeline, 1));
		vkDestroySemaphore(rig->device, timeline, NULL);
		print_checksum(rig, "at-timeline");
	}
	CHECK(vkQueueWaitIdle(rig->queue));
}

/* One call with three batches, of which the middle one has no commands. */
static void binary_semaphores(struct rig *rig)
{
	VkSemaphore semaphores[] = { rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_BINARY),
				     rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_BINARY) };
	VkCommandBuffer buffers[] = { rig_record_step(rig, 0, 0), rig_record_step(rig, 1, 0),
				      rig_record_step(rig, 2, 0) };
	const VkStructureType type = VK_STRUCTURE_TYPE_SUBMIT_INFO;
	const VkSubmitInfo batches[] = {
		{ type, NULL, 0, NULL, NULL, 2, buffers, 1, &semaphores[0] },
		{ type, NULL, 1, &semaphores[0], &all_stages, 0, NULL, 1, &semaphores[1] },
		{ type, NULL, 1, &semaphores[1], &all_stages, 1, &buffers[2], 0, NULL },
	};

	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		CHECK(vkQueueSubmit(rig->queue, ARRAY_SIZE(batches), batches, rig->fence));
		rig_wait(rig);
	}
	for (size_t i = 0; i < ARRAY_SIZE(semaphores); i++)
		vkDestroySemaphore(rig->device, semaphores[i], NULL);
}

/* The second batch waits for the host, which waits for the first. */
static void second_submit_call(struct rig *rig)
{
	VkSemaphore timeline = rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_TIMELINE);
	VkSemaphoreSubmitInfo values[3];
	VkCommandBufferSubmitInfo buffers[2];
	VkSubmitInfo2 batches[2];

	for (uint32_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = (VkSemaphoreSubmitInfo){ .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO,
						     .semaphore = timeline,
						     .value = i + 1,
						     .stageMask = all_stages };
	for (uint32_t i = 0; i < ARRAY_SIZE(batches); i++) {
		buffers[i] =
			(VkCommandBufferSubmitInfo){ .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
						     .commandBuffer = rig_record_step(rig, i, 0) };
		batches[i] = (VkSubmitInfo2){ .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
					      .waitSemaphoreInfoCount = i,
					      .pWaitSemaphoreInfos = &values[1],
					      .commandBufferInfoCount = 1,
					      .pCommandBufferInfos = &buffers[i],
					      .signalSemaphoreInfoCount = 1,
					      .pSignalSemaphoreInfos = &values[2 * i] };
	}
	CHECK(vkQueueSubmit2(rig->queue, ARRAY_SIZE(batches), batches, rig->fence));
	CHECK(await_timeline(rig, timeline, 1));
	print_checksum(rig, "after-first");
	signal_timeline(rig, timeline, 2);
	rig_wait(rig);
	vkDestroySemaphore(rig->device, timeline, NULL);
}

static void kinds_of_wait(struct rig *rig)
{
	VkFence fences[] = { rig_new_fence(rig), rig->fence };

	CHECK(rig_submit(rig, rig_record_step(rig, 0, 0), VK_NULL_HANDLE));
	CHECK(vkQueueWaitIdle(rig->queue));
	print_checksum(rig, "queue-idle");
	CHECK(rig_submit(rig, rig_record_step(rig, 1, 0), VK_NULL_HANDLE));
	CHECK(vkDeviceWaitIdle(rig->device));
	print_checksum(rig, "device-idle");
	CHECK(rig_submit(rig, rig_record_step(rig, 2, 0), VK_NULL_HANDLE));
	CHECK(vkQueueSubmit(rig->queue, 0, NULL, rig->fence));
	rig_wait(rig);
	print_checksum(rig, "fence-alone");
	CHECK(rig_submit(rig, rig_record_step(rig, 3, 0), rig->fence));
	CHECK(vkWaitForFences(rig->device, 2, fences, VK_FALSE, WAIT_FOREVER));
	print_checksum(rig, "any-fence");
	/* A signalled fence ends a wait for any at once, whatever is held. */
	CHECK(rig_submit(rig, rig_record_step(rig, 4, 0), fences[0]));
	CHECK(vkWaitForFences(rig->device, 2, fences, VK_FALSE, 0));
	while (vkGetFenceStatus(rig->device, fences[0]) == VK_NOT_READY)
		;
	vkDestroyFence(rig->device, fences[0], NULL);
}

/* One command buffer: pending several times at once, then with other contents, then after its pool was reset.
 */
static void resubmitted(struct rig *rig)
{
	const VkCommandBufferBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO };
	VkCommandBuffer commands = rig_record_step(rig, 0, VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);

	for (uint32_t turn = 0; turn < rig->options.count; turn++)
		CHECK(rig_submit(rig, commands, VK_NULL_HANDLE));
	rig_run(rig, commands);
	for (uint32_t turn = 1; turn <= 3; turn++) {
		if (turn == 2)
			CHECK(vkResetCommandBuffer(commands, 0));
		if (turn == 3)
			CHECK(vkResetCommandPool(rig->device, rig->pool, 0));
		CHECK(vkBeginCommandBuffer(commands, &begin));
		rig_step(rig, commands, turn);
		CHECK(vkEndCommandBuffer(commands));
		rig_run(rig, commands);
		rig_run(rig, commands);
	}
}

static void *share_queue(void *data)
{
	static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
	struct rig *rig = data;

	for (uint32_t turn = 0; turn < rig->options.count; turn++) {
		VkPipeline pipeline = rig->pipeline = rig_new_pipeline(rig, rig->layout, SHADER_PLAIN, 0);
		VkCommandBuffer commands = rig_record_step(rig, turn, 0);

		pthread_mutex_lock(&queue_lock);
		CHECK(rig_submit(rig, commands, rig->fence));
		pthread_mutex_unlock(&queue_lock);
		rig_wait(rig);
		vkFreeCommandBuffers(rig->device, rig->pool, 1, &commands);
		vkDestroyPipeline(rig->device, pipeline, NULL);
	}
	return NULL;
}

/* Each has a pool, a fence and buffers of its own. */
static void threads_on_one_queue(struct rig *rig)
{
	struct rig parts[THREADS];
	pthread_t threads[THREADS];

	for (struct rig *part = parts; part < parts + THREADS; part++) {
		*part = *rig;
		part->options.groups -= part - parts;
		rig_add_workspace(part);
		rig_expect(pthread_create(&threads[part - parts], NULL, share_queue, part) == 0, "no thread");
	}
	for (struct rig *part = parts; part < parts + THREADS; part++) {
		pthread_join(threads[part - parts], NULL);
		print_checksum(part, "thread");
		rig_free_workspace(part);
	}
}

/* Work stays held on one device while another, of another instance, comes and goes. */
static void two_devices(struct rig *rig)
{
	VkSemaphore timeline = rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_TIMELINE);
	struct rig other;

	CHECK(submit_on_timeline(rig, rig_record_step(rig, 0, 0), timeline, 1, rig->fence));
	rig_open(&other, &rig->options, VK_API_VERSION_1_1, SHADER_COUNT);
	rig_run(&other, rig_record_step(&other, 1, 0));
	print_checksum(&other, "other");
	rig_close(&other);
	signal_timeline(rig, timeline, 1);
	rig_wait(rig);
	vkDestroySemaphore(rig->device, timeline, NULL);
}

/* Work goes back and forth. With two queues, each wait for the timeline is submitted before its signal. */
static void two_queues(struct rig *rig)
{
	VkSemaphore timeline = rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_TIMELINE);
	VkSemaphore binary = rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_BINARY);
	VkCommandBuffer buffers[] = { rig_record_step(rig, 0, 0), rig_record_step(rig, 1, 0) };
	const VkStructureType type = VK_STRUCTURE_TYPE_SUBMIT_INFO;
	struct rig sides[] = { *rig, *rig };

	sides[1].queue = rig->last_queue;
	for (uint32_t i = 0; i < 4; i++) {
		const uint32_t turn = i ^ (rig->queue_count > 1);

		CHECK(submit_on_timeline(&sides[turn % 2], rig_record_step(rig, turn, 0), timeline, turn,
					 VK_NULL_HANDLE));
	}
	CHECK(await_timeline(rig, timeline, 4));
	print_checksum(rig, "at-timeline");
	CHECK(vkQueueSubmit(rig->queue, 1,
			    &(VkSubmitInfo){ type, NULL, 0, NULL, NULL, 1, &buffers[0], 1, &binary },
			    VK_NULL_HANDLE));
	CHECK(vkQueueSubmit(rig->last_queue, 1,
			    &(VkSubmitInfo){ type, NULL, 1, &binary, &all_stages, 1, &buffers[1], 0, NULL },
			    VK_NULL_HANDLE));
	CHECK(vkQueueWaitIdle(rig->last_queue));
	print_checksum(rig, "queue-idle");
	CHECK(vkDeviceWaitIdle(rig->device));
	vkDestroySemaphore(rig->device, timeline, NULL);
	vkDestroySemaphore(rig->device, binary, NULL);
}

/* Nothing is waited for or destroyed. */
static void leave_early(struct rig *rig)
{
	rig_run(rig, rig_record_step(rig, 0, 0));
	for (uint32_t turn = 0; turn < rig->options.count; turn++)
		CHECK(rig_submit(rig, rig_record_step(rig, turn, 0), VK_NULL_HANDLE));
	exit(EXIT_SUCCESS);
}

static VkResult await_in_style(const struct rig *rig, VkSemaphore timeline)
{
	VkResult result = VK_NOT_READY;
	uint64_t value = 0;

	switch (rig->options.count) {
	case 0:
		return vkWaitForFences(rig->device, 1, &rig->fence, VK_TRUE, WAIT_FOREVER);
	case 1:
		while (result == VK_NOT_READY)
			result = vkGetFenceStatus(rig->device, rig->fence);
		return result;
	case 2:
		return await_timeline(rig, timeline, 2);
	case 3:
		while ((result = vkGetSemaphoreCounterValue(rig->device, timeline, &value)) == VK_SUCCESS &&
		       value < 2)
			sleep_ns(NS_PER_MS);
		return result;
	case 4:
		return vkQueueWaitIdle(rig->queue);
	default:
		return vkDeviceWaitIdle(rig->device);
	}
}

/* Waits in the way that options.count chooses, and prints how that ended. */
static void await_and_tell(struct rig *rig)
{
	VkSemaphore timeline = rig_new_semaphore(rig, VK_SEMAPHORE_TYPE_TIMELINE);
	const VkResult result = submit_on_timeline(rig, rig_record_step(rig, 0, 0), timeline, 0, VK_NULL_HANDLE)
		?: submit_on_timeline(rig, rig_record_step(rig, 1, 0), timeline, 1, rig->fence)
		?: await_in_style(rig, timeline);

	printf("result %d\n", result);
	printf("afterwards %d\n", vkDeviceWaitIdle(rig->device));
	vkDestroySemaphore(rig->device, timeline, NULL);
}

const struct load submitting_loads[] = {
	{ "late-signal", late_signal, SHADER_PLAIN, 0 },
	{ "timelines", timelines_alone, SHADER_PLAIN, 0 },
	{ "semaphores", binary_semaphores, SHADER_PLAIN, 0 },
	{ "submit2", second_submit_call, SHADER_PLAIN, 0 },
	{ "waits", kinds_of_wait, SHADER_PLAIN, 0 },
	{ "resubmit", resubmitted, SHADER_PLAIN, 0 },
	{ "threads", threads_on_one_queue, SHADER_PLAIN, 0 },
	{ "two-devices", two_devices, SHADER_PLAIN, 0 },
	{ "two-queues", two_queues, SHADER_COUNT, 0 },
	{ "leave", leave_early, SHADER_PLAIN, 0 },
	{ "await", await_and_tell, SHADER_PLAIN, 0 },
	{ 0 },
};
