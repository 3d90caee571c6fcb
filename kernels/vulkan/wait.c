#include "kernels/vulkan/wait.h"

#include "kernels/core/worker.h"
#include "kernels/vulkan/queue.h"

/* A wait in the driver knows nothing of held work that is given up, so it comes back this often. */
#define LOSS_CHECK_NS (100 * NS_PER_MS)
/* For a program that spins on a held fence, or waits for any of some that are held and some that are not. */
#define NAP_NS NS_PER_MS

/* A piece that failed has to be known before the program is told that all is well. */
static VkResult conclude(struct device *device, VkResult result)
{
	if (result == VK_ERROR_DEVICE_LOST)
		device_lose(device, result, NULL);
	if (result != VK_TIMEOUT && result != VK_NOT_READY && device->submissions > 0)
		worker_collect();
	if (result == VK_SUCCESS || device->is_lost)
		device_outlast_sending(device);
	return device->is_lost ? VK_ERROR_DEVICE_LOST : result;
}

static bool is_held_locked(const struct device *device, VkFence fence)
{
	const struct submission *submission;

	for (const struct queue *queue = device->queues; queue < device->queues + device->queue_count;
	     queue++)
		STAILQ_FOREACH (submission, &queue->held, link)
			if (submission->batch.fence == fence)
				return true;
	return false;
}

/* Returns whether it is still held at the deadline. The driver must not be asked about such a fence. */
static bool outwait_hold(const struct device *device, VkFence fence, int64_t deadline_ns)
{
	if (device->held == 0)
		return false;
	pthread_mutex_lock(&core_lock);
	while (is_held_locked(device, fence) && !device->is_lost && now_ns() < deadline_ns)
		queues_await_move(deadline_ns);
	const bool is_held = is_held_locked(device, fence);
	pthread_mutex_unlock(&core_lock);
	return is_held;
}

static int64_t deadline_in(uint64_t timeout_ns)
{
	return now_ns() + (int64_t)MIN(timeout_ns, INT64_MAX / 2);
}

static uint64_t next_timeout(int64_t deadline_ns)
{
	const int64_t left_ns = deadline_ns - now_ns();

	return MIN(MAX(left_ns, 0), LOSS_CHECK_NS);
}

static VkResult try_fences(const struct device *device, uint32_t count, const VkFence *fences, bool wants_all,
			   int64_t deadline_ns)
{
	const int64_t nap_end_ns = MIN(deadline_ns, now_ns() + NAP_NS);
	uint32_t held = 0;

	for (uint32_t i = 0; i < count; i++)
		held += outwait_hold(device, fences[i], wants_all ? deadline_ns : 0);
	if (device->is_lost)
		return VK_ERROR_DEVICE_LOST;
	if (held == 0)
		return device->WaitForFences(device->handle, count, fences, wants_all,
					     next_timeout(deadline_ns));
	for (uint32_t i = 0; !wants_all && i < count; i++) {
		const VkResult status = outwait_hold(device, fences[i], 0)
						? VK_NOT_READY
						: device->GetFenceStatus(device->handle, fences[i]);

		if (status != VK_NOT_READY)
			return status;
	}
	sleep_ns(nap_end_ns - now_ns());
	return VK_TIMEOUT;
}

static VkResult wait_for_fences(VkDevice handle, uint32_t count, const VkFence *fences, VkBool32 wants_all,
				uint64_t timeout_ns)
{
	struct device *device = device_of(handle);
	const int64_t deadline_ns = deadline_in(timeout_ns);
	VkResult result;

	do
		result = try_fences(device, count, fences, wants_all || count == 1, deadline_ns);
	while (result == VK_TIMEOUT && now_ns() < deadline_ns);
	return conclude(device, result);
}

static VkResult get_fence_status(VkDevice handle, VkFence fence)
{
	struct device *device = device_of(handle);

	return conclude(device, outwait_hold(device, fence, now_ns() + NAP_NS)
					? VK_NOT_READY
					: device->GetFenceStatus(handle, fence));
}

static VkResult drain_all(struct device *device, bool may_hurry)
{
	for (unsigned i = 0; i < device->queue_count; i++)
		queue_drain(&device->queues[i], may_hurry);
	return device->is_lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
}

/* A sync file can be made only of a signal that the driver has. */
static VkResult get_fence_fd(VkDevice handle, const VkFenceGetFdInfoKHR *info, int *ret)
{
	struct device *device = device_of(handle);

	if (outwait_hold(device, info->fence, 0))
		drain_all(device, true);
	return device->is_lost ? VK_ERROR_DEVICE_LOST : device->GetFenceFdKHR(handle, info, ret);
}

static VkResult wait_semaphores(VkDevice handle, const VkSemaphoreWaitInfo *info, uint64_t timeout_ns)
{
	struct device *device = device_of(handle);
	const int64_t deadline_ns = deadline_in(timeout_ns);
	VkResult result;

	worker_resume();
	do
		result = device->WaitSemaphores(handle, info, next_timeout(deadline_ns));
	while (result == VK_TIMEOUT && !device->is_lost && now_ns() < deadline_ns);
	return conclude(device, result);
}

static VkResult get_counter_value(VkDevice handle, VkSemaphore semaphore, uint64_t *ret)
{
	struct device *device = device_of(handle);

	return conclude(device, device->GetSemaphoreCounterValue(handle, semaphore, ret));
}

static VkResult get_event_status(VkDevice handle, VkEvent event)
{
	struct device *device = device_of(handle);

	return conclude(device, device->GetEventStatus(handle, event));
}

/* ANV declares the device lost if it has to wait for a query for two seconds. */
static VkResult get_query_results(VkDevice handle, VkQueryPool pool, uint32_t first, uint32_t count,
				  size_t size, void *ret, VkDeviceSize stride, VkQueryResultFlags flags)
{
	struct device *device = device_of(handle);
	const VkResult result = flags & VK_QUERY_RESULT_WAIT_BIT ? drain_all(device, true) : VK_SUCCESS;

	return conclude(
		device,
		result ?: device->GetQueryPoolResults(handle, pool, first, count, size, ret, stride, flags));
}

static VkResult wait_idle(struct queue *queue)
{
	queue_drain(queue, false);
	pthread_mutex_lock(&queue->lock);
	const VkResult result = queue->device->QueueWaitIdle(queue->handle);
	queue->last_untracked_ns = 0;
	pthread_mutex_unlock(&queue->lock);
	return result;
}

static VkResult queue_wait_idle(VkQueue handle)
{
	struct queue *queue = object_find(KIND_QUEUE, handle);

	return conclude(queue->device, wait_idle(queue));
}

/* The specification defines it as this. */
static VkResult device_wait_idle(VkDevice handle)
{
	struct device *device = device_of(handle);
	VkResult result = VK_SUCCESS;

	for (unsigned i = 0; i < device->queue_count; i++)
		result = wait_idle(&device->queues[i]) ?: result;
	return conclude(device, result);
}

const struct hook wait_hooks[] = {
	HOOK(WaitForFences, wait_for_fences),
	HOOK(GetFenceStatus, get_fence_status),
	HOOK(GetFenceFdKHR, get_fence_fd),
	HOOK(WaitSemaphores, wait_semaphores),
	HOOK(GetSemaphoreCounterValue, get_counter_value),
	HOOK(GetEventStatus, get_event_status),
	HOOK(GetQueryPoolResults, get_query_results),
	HOOK(QueueWaitIdle, queue_wait_idle),
	HOOK(DeviceWaitIdle, device_wait_idle),
	{ 0 },
};
