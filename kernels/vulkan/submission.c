#include "kernels/vulkan/submission.h"

#include "kernels/vulkan/commands.h"

static VkCommandBuffer buffer_at(const struct batch *batch, unsigned index)
{
	return batch->one ? batch->one->pCommandBuffers[index]
			  : batch->two->pCommandBufferInfos[index].commandBuffer;
}

static struct point hold_point(const struct batch *batch, unsigned index, bool is_signal)
{
	if (batch->two) {
		const VkSemaphoreSubmitInfo *info = is_signal ? &batch->two->pSignalSemaphoreInfos[index]
							      : &batch->two->pWaitSemaphoreInfos[index];

		return point_hold_locked(info->semaphore, info->value, is_signal);
	}

	const VkTimelineSemaphoreSubmitInfo *values =
		chain_find(batch->one->pNext, TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO))
			?: &(VkTimelineSemaphoreSubmitInfo){ 0 };
	const uint64_t *list = is_signal ? values->pSignalSemaphoreValues : values->pWaitSemaphoreValues;
	const uint32_t count =
		is_signal ? values->signalSemaphoreValueCount : values->waitSemaphoreValueCount;
	return point_hold_locked(
		(is_signal ? batch->one->pSignalSemaphores : batch->one->pWaitSemaphores)[index],
		list && index < count ? list[index] : 0, is_signal);
}

static void destroy_submission(void *record)
{
	struct submission *submission = record;
	struct device *device = submission->device;

	for (unsigned i = 0; i < submission->wait_count; i++)
		object_drop(submission->waits[i].semaphore);
	for (unsigned i = 0; i < submission->signal_count; i++)
		object_drop(submission->signals[i].semaphore);
	for (unsigned i = 0; i < submission->buffer_count; i++)
		object_drop(submission->logs[i]);
	replay_reset(&submission->replay);
	arena_free(&submission->arena);
	free(submission);
	device->submissions--;
}

static bool read_buffers_locked(struct submission *submission, unsigned count)
{
	unsigned steps = 0;

	for (; submission->buffer_count < count; submission->buffer_count++) {
		struct log *log = log_hold_locked(buffer_at(&submission->batch, submission->buffer_count));

		submission->logs[submission->buffer_count] = log;
		steps += log->step_count;
		if (log->spans_buffers)
			submission->kept_whole = WHOLE_DRAWS;
	}
	submission->entries = arena_allocate(&submission->arena, steps * sizeof(*submission->entries));
	for (unsigned i = 0; submission->entries && i < count; i++)
		for (const struct step *step = submission->logs[i]->steps; step; step = step->next)
			submission->entries[submission->entry_count++] =
				(struct entry){ .step = step, .buffer = i };
	return submission->entries;
}

static bool read_batch(struct submission *submission)
{
	const struct batch *batch = &submission->batch;
	const unsigned waits =
		batch->one ? batch->one->waitSemaphoreCount : batch->two->waitSemaphoreInfoCount;
	const unsigned signals =
		batch->one ? batch->one->signalSemaphoreCount : batch->two->signalSemaphoreInfoCount;
	const unsigned buffers =
		batch->one ? batch->one->commandBufferCount : batch->two->commandBufferInfoCount;
	struct arena *arena = &submission->arena;

	submission->waits = arena_allocate(arena, waits * sizeof(*submission->waits));
	submission->signals = arena_allocate(arena, signals * sizeof(*submission->signals));
	submission->logs = arena_allocate(arena, buffers * sizeof(*submission->logs));
	submission->scratch = arena_allocate(arena, (buffers + 2) * sizeof(VkCommandBufferSubmitInfo));

	pthread_mutex_lock(&core_lock);
	const bool is_read = !arena->is_incomplete && read_buffers_locked(submission, buffers);
	for (; is_read && submission->wait_count < waits; submission->wait_count++)
		submission->waits[submission->wait_count] = hold_point(batch, submission->wait_count, false);
	for (; is_read && submission->signal_count < signals; submission->signal_count++) {
		const struct point point = hold_point(batch, submission->signal_count, true);

		submission->signals[submission->signal_count] = point;
		submission->signals_shared |= point.semaphore->is_shared && !point.semaphore->is_timeline;
	}
	pthread_mutex_unlock(&core_lock);
	return is_read;
}

struct submission *submission_new(struct device *device, struct queue *queue, struct batch batch)
{
	struct submission *submission = malloc(sizeof(*submission));

	if (!submission)
		return NULL;
	*submission = (struct submission){ .device = device, .queue = queue, .batch = batch };
	object_init(&submission->object, destroy_submission);
	device->submissions++;
	if (!read_batch(submission)) {
		object_drop(submission);
		return NULL;
	}

	batch.one = copy_VkSubmitInfo(&submission->arena, batch.one);
	batch.two = copy_VkSubmitInfo2(&submission->arena, batch.two);
	submission->is_borrowed = submission->arena.is_incomplete;
	if (submission->is_borrowed)
		submission->kept_whole = WHOLE_UNKNOWN_COMMAND;
	else
		submission->batch = batch;
	return submission;
}

bool submission_may_go(const struct submission *submission, bool even_early)
{
	for (unsigned i = 0; i < submission->wait_count; i++)
		if (!point_is_sent(submission->device, submission->waits[i]) &&
		    !(even_early && submission->waits[i].semaphore->is_timeline))
			return false;
	return true;
}

static unsigned timed_count(const struct portion *portion)
{
	return portion->stamps == STAMPS_INSIDE ? 1 : portion->end_buffer - portion->first_buffer + 2;
}

/* The buffers of a portion, between the timer's stamps. */
static VkCommandBuffer timed_buffer(const struct submission *submission, const struct portion *portion,
				    const struct timer *timer, unsigned index)
{
	const unsigned buffer = portion->first_buffer + index - 1;

	if (index == 0)
		return portion->stamps == STAMPS_INSIDE ? timer->replay : timer->start;
	if (buffer == portion->end_buffer)
		return timer->end;
	return portion->replayed && buffer == portion->replayed_buffer
		       ? timer->replay
		       : buffer_at(&submission->batch, buffer);
}

/* What a borrowed batch has chained may go by the number of its buffers, so its stamps are batches too. */
static VkResult send_timed_one(const struct submission *submission, VkQueue queue,
			       const struct portion *portion, const struct timer *timer)
{
	const unsigned count = timed_count(portion);
	VkCommandBuffer *buffers = submission->scratch;
	VkSubmitInfo info = *submission->batch.one;
	VkTimelineSemaphoreSubmitInfo values;

	for (unsigned i = 0; i < count; i++)
		buffers[i] = timed_buffer(submission, portion, timer, i);
	if (submission->is_borrowed) {
		VkSubmitInfo three[] = {
			{ .sType = info.sType, .commandBufferCount = 1, .pCommandBuffers = buffers },
			info,
			{ 0 }
		};

		three[2] = three[0];
		three[2].pCommandBuffers += count - 1;
		return submission->device->QueueSubmit(queue, ARRAY_SIZE(three), three, timer->fence);
	}
	info.commandBufferCount = count;
	info.pCommandBuffers = buffers;
	info.waitSemaphoreCount *= portion->is_first;
	info.signalSemaphoreCount *= portion->is_last;
	if (info.pNext) {
		values = *(const VkTimelineSemaphoreSubmitInfo *)info.pNext;
		values.waitSemaphoreValueCount *= portion->is_first;
		values.signalSemaphoreValueCount *= portion->is_last;
		info.pNext = &values;
	}
	return submission->device->QueueSubmit(queue, 1, &info, timer->fence);
}

/* Here each buffer has a structure of its own, which the stamps leave as it is. */
static VkResult send_timed_two(const struct submission *submission, VkQueue queue,
			       const struct portion *portion, const struct timer *timer)
{
	VkCommandBufferSubmitInfo *buffers = submission->scratch;
	VkSubmitInfo2 info = *submission->batch.two;
	const unsigned count = timed_count(portion);

	for (unsigned i = 1; i + 1 < count; i++)
		buffers[i] = info.pCommandBufferInfos[portion->first_buffer + i - 1];
	buffers[0] = buffers[count - 1] =
		(VkCommandBufferSubmitInfo){ .sType = TYPE(COMMAND_BUFFER_SUBMIT_INFO) };
	for (unsigned i = 0; i < count; i++)
		buffers[i].commandBuffer = timed_buffer(submission, portion, timer, i);
	info.commandBufferInfoCount = count;
	info.pCommandBufferInfos = buffers;
	info.waitSemaphoreInfoCount *= portion->is_first;
	info.signalSemaphoreInfoCount *= portion->is_last;
	return submission->device->QueueSubmit2(queue, 1, &info, timer->fence);
}

static VkResult send_as_written(const struct submission *submission, VkQueue queue, VkFence fence)
{
	const struct batch *batch = &submission->batch;

	return batch->one ? submission->device->QueueSubmit(queue, 1, batch->one, fence)
			  : submission->device->QueueSubmit2(queue, 1, batch->two, fence);
}

static VkResult send_batch(const struct submission *submission, VkQueue queue, const struct portion *portion,
			   const struct timer *timer)
{
	const struct device *device = submission->device;
	const struct batch *batch = &submission->batch;

	if (batch->is_stand_in)
		return VK_SUCCESS;
	if (!timer)
		return send_as_written(submission, queue, batch->fence);

	VkResult result = device->ResetFences(device->handle, 1, &timer->fence);
	if (result == VK_SUCCESS && portion->stamps == STAMPS_NONE)
		result = send_as_written(submission, queue, timer->fence);
	else if (result == VK_SUCCESS)
		result = (batch->one ? send_timed_one : send_timed_two)(submission, queue, portion, timer);
	/* After the timer's, so that the work is accounted for when the program's wait returns. */
	if (result == VK_SUCCESS && portion->is_last && batch->fence &&
	    device->QueueSubmit(queue, 0, NULL, batch->fence) < 0)
		return VK_ERROR_DEVICE_LOST;
	return result;
}

VkResult submission_send(struct submission *submission, VkQueue queue, struct portion portion,
			 const struct timer *timer)
{
	for (unsigned i = 0; portion.is_first && i < submission->wait_count; i++)
		point_note_wait(submission->device, submission->waits[i]);

	const VkResult result = send_batch(submission, queue, &portion, timer);

	/* A binary one's count has moved on, even if the program has to submit again. */
	for (unsigned i = 0; portion.is_last && i < submission->signal_count; i++)
		if (result == VK_SUCCESS || !submission->signals[i].semaphore->is_timeline)
			point_note_signal(submission->device, submission->signals[i]);
	return result;
}
