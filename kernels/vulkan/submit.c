#include "kernels/vulkan/submit.h"

#include "kernels/core/worker.h"
#include "kernels/vulkan/direct.h"
#include "kernels/vulkan/pieces.h"

/* A program that has run this far ahead of the pacer sleeps. */
#define HELD_MAX 256
#define POLL_NS (200 * NS_PER_US)

static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, device) devices;

static void advance_queue(struct queue *queue, struct pass *pass)
{
	struct device *device = queue->device;

	while (queue->held_count > 0) {
		pthread_mutex_lock(&core_lock);
		struct submission *submission = STAILQ_FIRST(&queue->held);
		pthread_mutex_unlock(&core_lock);
		if (submission->work.lane)
			return;

		pthread_mutex_lock(&device->sending);
		const VkResult result = device->is_lost ? VK_SUCCESS : direct_try(submission);
		if (result < 0)
			device_lose(device, result, &job_page->other_kernels);
		pthread_mutex_unlock(&device->sending);
		if (result == DIRECT_WAITING) {
			pass->awaits_dependency = true;
			return;
		}
		pass->moved = true;
		if (result == DIRECT_GATED)
			pieces_start(submission);
		else
			queue_release(queue);
	}
}

static bool advance(struct pass *pass)
{
	struct device *device;
	bool follows_work = false;

	pthread_mutex_lock(&devices_lock);
	LIST_FOREACH (device, &devices, link)
		for (struct queue *queue = device->queues; queue < device->queues + device->queue_count;
		     queue++) {
			pass->moved |= direct_collect(queue);
			advance_queue(queue, pass);
			direct_watch(queue, pass);
			follows_work |= device->submissions > 0 || queue->last_untracked_ns > 0;

			/* Nothing tells of a batch that ends before it was expected to. */
			const struct run *run = queue_oldest_run(queue);
			if (run && run->is_direct && queue->held_count > 0)
				pass_wake_by(pass, pass->now_ns + MAX((pass->now_ns - run->running_ns) / 4,
								      POLL_NS));
		}
	pthread_mutex_unlock(&devices_lock);
	return follows_work;
}

/* The parent's devices are of no use to it. */
static void forget_all_after_fork(void)
{
	devices_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	queues_moved = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	LIST_INIT(&devices);
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
	pthread_atfork(NULL, NULL, forget_all_after_fork);
}

bool submit_start(void)
{
	return worker_start(API_VULKAN, advance);
}

void submit_follow(struct device *device)
{
	pthread_mutex_lock(&devices_lock);
	LIST_INSERT_HEAD(&devices, device, link);
	pthread_mutex_unlock(&devices_lock);
}

void submit_forget(struct device *device)
{
	for (unsigned i = 0; i < device->queue_count; i++) {
		queue_enter(&device->queues[i]);
		queue_leave(&device->queues[i]);
	}
	for (worker_collect(); device->submissions > 0; worker_collect()) {
		worker_resume();
		sleep_ns(POLL_NS);
	}
	pthread_mutex_lock(&devices_lock);
	LIST_REMOVE(device, link);
	pthread_mutex_unlock(&devices_lock);
}

/* Work that waits for a signal may be waiting for this very thread. */
static void make_room(struct queue *queue)
{
	pthread_mutex_lock(&core_lock);
	while (queue->held_count > HELD_MAX && device_is_being_paced(queue->device) &&
	       !queue->device->is_lost)
		queues_await_move(now_ns() + NS_PER_S);
	pthread_mutex_unlock(&core_lock);
}

static VkResult submit_batch(struct queue *queue, struct batch batch)
{
	struct device *device = queue->device;
	struct submission *submission = device->is_lost ? NULL : submission_new(device, queue, batch);

	if (!submission)
		return device->is_lost ? VK_ERROR_DEVICE_LOST : VK_ERROR_OUT_OF_HOST_MEMORY;
	pthread_mutex_lock(&queue->lock);
	const VkResult result = queue->held_count > 0 ? DIRECT_WAITING : direct_try(submission);
	const bool is_held = result == DIRECT_WAITING || result == DIRECT_GATED;
	if (is_held)
		queue_hold(queue, submission);
	pthread_mutex_unlock(&queue->lock);

	if (is_held && (submission->is_borrowed || submission->signals_shared || batch.is_stand_in))
		queue_drain(queue, true);
	else if (is_held)
		make_room(queue);
	else if (submission->signal_count > 0 && device->held > 0)
		worker_wake();
	object_drop(submission);
	if (result == VK_ERROR_DEVICE_LOST)
		device_lose(device, result, NULL);
	return device->is_lost ? VK_ERROR_DEVICE_LOST : MIN(result, VK_SUCCESS);
}

static VkResult submit(VkQueue handle, uint32_t count, const VkSubmitInfo *ones, const VkSubmitInfo2 *twos,
		       VkFence fence)
{
	struct queue *queue = object_find(KIND_QUEUE, handle);
	VkResult result = VK_SUCCESS;

	if (count == 0)
		return submit_batch(queue,
				    (struct batch){ .one = &(VkSubmitInfo){ .sType = TYPE(SUBMIT_INFO) },
						    .fence = fence });
	for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++) {
		result = submit_batch(queue,
				      (struct batch){ .one = ones ? ones + i : NULL,
						      .two = twos ? twos + i : NULL,
						      .fence = i + 1 == count ? fence : VK_NULL_HANDLE });
		/* Any other error would promise that none of the batches has gone. */
		if (result < 0 && i > 0)
			device_lose(queue->device, result, NULL);
	}
	return queue->device->is_lost ? VK_ERROR_DEVICE_LOST : result;
}

static VkResult submit_one(VkQueue handle, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
	return submit(handle, count, infos, NULL, fence);
}

static VkResult submit_two(VkQueue handle, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence)
{
	return submit(handle, count, NULL, infos, fence);
}

/* Returns once the queue holds nothing, and the signals for these waits have gone down on any queue. */
static VkResult await_signals(struct queue *queue, const void *chain, uint32_t count,
			      const VkSemaphore *semaphores)
{
	const VkSubmitInfo waits = { .sType = TYPE(SUBMIT_INFO),
				     .pNext = chain,
				     .waitSemaphoreCount = count,
				     .pWaitSemaphores = semaphores };

	return submit_batch(queue, (struct batch){ .one = &waits, .is_stand_in = true });
}

static VkResult present(VkQueue handle, const VkPresentInfoKHR *info)
{
	struct queue *queue = object_find(KIND_QUEUE, handle);

	job_note_drawing();
	VkResult result = await_signals(queue, NULL, info->waitSemaphoreCount, info->pWaitSemaphores);
	if (result < 0)
		return result;
	queue_enter(queue);
	result = queue->device->QueuePresentKHR(handle, info);
	queue_leave(queue);
	return result;
}

static VkResult bind_sparse(VkQueue handle, uint32_t count, const VkBindSparseInfo *infos, VkFence fence)
{
	struct queue *queue = object_find(KIND_QUEUE, handle);
	VkResult result = count > 0 ? VK_SUCCESS : submit(handle, 0, NULL, NULL, fence);

	/* One at a time, as one may wait for the signal of the one before. */
	for (uint32_t i = 0; result == VK_SUCCESS && i < count; i++) {
		result = await_signals(queue, infos[i].pNext, infos[i].waitSemaphoreCount,
				       infos[i].pWaitSemaphores);
		if (result < 0)
			break;
		queue_enter(queue);
		result = queue->device->QueueBindSparse(handle, 1, &infos[i],
							i + 1 == count ? fence : VK_NULL_HANDLE);
		queue_leave(queue);
	}
	return result;
}

const struct hook submit_hooks[] = {
	HOOK(QueueSubmit, submit_one),
	HOOK(QueueSubmit2, submit_two),
	HOOK(QueuePresentKHR, present),
	HOOK(QueueBindSparse, bind_sparse),
	{ 0 },
};
