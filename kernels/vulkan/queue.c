#include "kernels/vulkan/queue.h"

#include "kernels/core/worker.h"

#define HURRY_PATIENCE_NS (100 * NS_PER_MS)

pthread_cond_t queues_moved = PTHREAD_COND_INITIALIZER;

bool queues_await_move(int64_t deadline_ns)
{
	const struct timespec deadline = timespec_from_ns(deadline_ns);

	worker_resume();
	return pthread_cond_clockwait(&queues_moved, &core_lock, CLOCK_MONOTONIC, &deadline) == 0;
}

static const char *error_name(VkResult error)
{
	if (error == VK_ERROR_OUT_OF_HOST_MEMORY)
		return "VK_ERROR_OUT_OF_HOST_MEMORY";
	if (error == VK_ERROR_OUT_OF_DEVICE_MEMORY)
		return "VK_ERROR_OUT_OF_DEVICE_MEMORY";
	return error == VK_ERROR_DEVICE_LOST ? "VK_ERROR_DEVICE_LOST" : "an error";
}

void device_lose(struct device *device, VkResult error, struct page_kernel *counters)
{
	if (counters)
		job_report_failure(counters, error_name(error), error);
	pthread_mutex_lock(&core_lock);
	device->is_lost = true;
	pthread_cond_broadcast(&queues_moved);
	pthread_mutex_unlock(&core_lock);
}

void queue_hold(struct queue *queue, struct submission *submission)
{
	pthread_mutex_lock(&core_lock);
	submission->object.references++;
	STAILQ_INSERT_TAIL(&queue->held, submission, link);
	queue->device->held++;
	const bool is_first = queue->held_count++ == 0;
	pthread_mutex_unlock(&core_lock);
	worker_resume();
	worker_note_work(is_first);
}

void queue_release(struct queue *queue)
{
	pthread_mutex_lock(&core_lock);
	struct submission *submission = STAILQ_FIRST(&queue->held);
	STAILQ_REMOVE_HEAD(&queue->held, link);
	queue->held_count--;
	queue->released++;
	const bool more_may_go = --queue->device->held > 0;
	pthread_cond_broadcast(&queues_moved);
	pthread_mutex_unlock(&core_lock);
	if (more_may_go)
		worker_wake();
	object_drop(submission);
}

bool device_is_being_paced(const struct device *device)
{
	for (const struct queue *queue = device->queues; queue < device->queues + device->queue_count;
	     queue++)
		if (queue->held_count > 0 && STAILQ_FIRST(&queue->held)->work.lane)
			return true;
	return false;
}

void queue_drain(struct queue *queue, bool may_hurry)
{
	struct device *device = queue->device;

	if (queue->held_count == 0)
		return;
	pthread_mutex_lock(&core_lock);
	/* Another thread may go on submitting. */
	for (const uint64_t end = queue->released + queue->held_count;
	     queue->released < end && !device->is_lost;) {
		const int64_t deadline_ns = now_ns() + HURRY_PATIENCE_NS;

		while (queue->released < end && !device->is_lost && queues_await_move(deadline_ns)) {
		}
		if (may_hurry && queue->released < end && !device_is_being_paced(device)) {
			device->is_hurried = true;
			worker_wake();
		}
	}
	pthread_mutex_unlock(&core_lock);
	device->is_hurried = false;
	device_outlast_sending(device);
}

void queue_enter(struct queue *queue)
{
	queue_drain(queue, true);
	pthread_mutex_lock(&queue->lock);
	queue->last_untracked_ns = 0;
}

void queue_leave(struct queue *queue)
{
	pthread_mutex_unlock(&queue->lock);
}

void queue_note_untracked(struct queue *queue, const char *name, int64_t now_ns)
{
	queue->last_untracked_name = name;
	queue->last_untracked_ns = now_ns;
	worker_note_work(false);
}

/* One is spare, for a piece that has been planned. */
bool queue_has_room(const struct queue *queue)
{
	return queue->runs_sent - queue->runs_done < TIMERS - 1;
}

const struct timer *queue_next_timer(const struct queue *queue)
{
	return &queue->timers.each[queue->runs_sent % TIMERS];
}

VkResult queue_send_run(struct queue *queue, struct run run, struct portion portion)
{
	run.timer = queue_next_timer(queue);
	const VkResult result = submission_send(run.submission, queue->handle, portion, run.timer);

	if (result < 0)
		return result;
	pthread_mutex_lock(&core_lock);
	run.submission->object.references++;
	run.backlog_ns = run.estimate_ns + queue->untracked_ns;
	queue->device->gpu->core.backlog_ns += run.backlog_ns;
	queue->untracked_ns = 0;
	pthread_mutex_unlock(&core_lock);
	queue->last_untracked_ns = 0;
	queue->runs[queue->runs_sent % TIMERS] = run;
	queue->runs_sent++;
	return result;
}

struct run *queue_oldest_run(struct queue *queue)
{
	return queue->runs_done != queue->runs_sent ? &queue->runs[queue->runs_done % TIMERS] : NULL;
}

enum piece_state run_poll(const struct run *run)
{
	struct device *device = run->submission->device;
	const VkResult status = device->GetFenceStatus(device->handle, run->timer->fence);

	if (status >= 0)
		return status == VK_SUCCESS ? PIECE_DONE : PIECE_SENT;
	device_lose(device, status, run->counters);
	return PIECE_FAILED;
}

struct span run_read_times(const struct run *run)
{
	const struct queue *queue = run->submission->queue;

	return timer_read(run->timer, queue->timestamp_bits, queue->device->gpu->ns_per_tick);
}

void queue_end_oldest_run(struct queue *queue)
{
	const struct run run = *queue_oldest_run(queue);

	pthread_mutex_lock(&core_lock);
	queue->device->gpu->core.backlog_ns -= run.backlog_ns;
	pthread_mutex_unlock(&core_lock);
	queue->runs_done++;
	object_drop(run.submission);
}
