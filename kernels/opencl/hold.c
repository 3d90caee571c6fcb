#include "kernels/opencl/hold.h"

#include "kernels/core/worker.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define COMMANDS_BEHIND_GATES 64
/* A kernel may be waiting for the program, through shared memory, so a program is not kept for ever. */
#define STALL_PATIENCE_NS (10 * NS_PER_S)
#define SHORTEST_NAP_NS (100 * NS_PER_US)
#define LONGEST_NAP_NS (50 * NS_PER_MS)

struct postponed {
	STAILQ_ENTRY(postponed) link;
	cl_event event;
	void (*run)(cl_event, cl_int, void *);
	void *data;
};

STAILQ_HEAD(postponed_list, postponed);

static _Atomic uint32_t gates_opened; /* a futex, as a wait on a condition could be cancelled with our lock */
static _Atomic unsigned closed_gates;
static struct postponed_list postponed = STAILQ_HEAD_INITIALIZER(postponed); /* under core_lock */

void hold_gate_closed(struct launch *launch)
{
	struct queue *queue = launch->queue;

	if (!queue->device->dislikes_waiting)
		return;
	pthread_mutex_lock(&core_lock);
	launch->command_number = queue->commands;
	TAILQ_INSERT_TAIL(&queue->closed, launch, closed_link);
	queue->first_held_command = TAILQ_FIRST(&queue->closed)->command_number;
	closed_gates++;
	pthread_mutex_unlock(&core_lock);
}

void hold_gate_opened(struct launch *launch)
{
	struct queue *queue = launch->queue;

	if (!queue->device->dislikes_waiting)
		return;
	pthread_mutex_lock(&core_lock);
	TAILQ_REMOVE(&queue->closed, launch, closed_link);
	queue->first_held_command =
		TAILQ_EMPTY(&queue->closed) ? 0 : TAILQ_FIRST(&queue->closed)->command_number;
	closed_gates--;
	pthread_mutex_unlock(&core_lock);
	gates_opened++;
	syscall(SYS_futex, &gates_opened, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static void nap(uint32_t seen, int64_t length_ns)
{
	const struct timespec length = timespec_from_ns(length_ns);

	worker_resume();
	syscall(SYS_futex, &gates_opened, FUTEX_WAIT_PRIVATE, seen, &length, NULL, 0);
}

static uint64_t commands_held(const struct queue *queue)
{
	const uint64_t first = queue->first_held_command;

	return first ? queue->commands - first : 0;
}

/* A program that is merely ahead of the device sleeps a little, which is far cheaper than a gate. */
static void let_device_catch_up(struct queue *queue)
{
	const int64_t slice_ns = device_slice_ns(queue->lane.device), give_up_ns = now_ns() + 2 * slice_ns;

	driver.clFlush(queue->handle);
	for (worker_collect(); queue->backlog_ns > slice_ns * 3 / 4 && now_ns() < give_up_ns;
	     worker_collect())
		sleep_ns(slice_ns / 4);
}

/* Until all have opened, so that short launches get back to their direct route. */
static void let_gates_open(struct queue *queue)
{
	int64_t stalled_ns = 0;

	for (uint32_t seen = gates_opened; queue->first_held_command != 0 && !user_event_is_pending();
	     seen = gates_opened) {
		const uint64_t slices = job_page->slices;

		nap(seen, LONGEST_NAP_NS);
		const int64_t now = now_ns();
		const bool is_held = job_is_paused(now) || now < queue->device->core.counters->paid_until_ns;

		stalled_ns = is_held || seen != gates_opened || slices != job_page->slices
				     ? 0
				     : stalled_ns + LONGEST_NAP_NS;
		if (stalled_ns > STALL_PATIENCE_NS) {
			queue->room_doublings++;
			return;
		}
	}
}

void hold_make_room(struct queue *queue, cl_uint wait_count)
{
	if (!queue->device->dislikes_waiting)
		return;
	const bool is_full = commands_held(queue) >= (uint64_t)COMMANDS_BEHIND_GATES << queue->room_doublings;
	/* The work may be waiting for this very thread, to set a user event or to leave a callback. */
	const bool may_sleep = (is_full || queue->backlog_ns > device_slice_ns(queue->lane.device)) &&
			       !user_event_is_pending() && !event_in_callback();

	if (may_sleep && is_full)
		let_gates_open(queue);
	if (may_sleep && queue->backlog_ns > device_slice_ns(queue->lane.device) &&
	    queue->first_held_command == 0)
		let_device_catch_up(queue);
	queue->commands++;
	if (wait_count > 0)
		queue->waits_for_events = true;
}

bool hold_may_block(const struct queue *queue)
{
	return queue->first_held_command != 0 || (queue->waits_for_events && closed_gates > 0);
}

void hold_sleep_for_queue(struct queue *queue)
{
	/* Gates that other threads close meanwhile are not this call's concern. */
	const uint64_t last = queue->commands;
	cl_event marker;

	if (event_in_callback())
		return;
	for (uint32_t seen = gates_opened; queue->first_held_command - 1 < last; seen = gates_opened)
		nap(seen, LONGEST_NAP_NS);
	if (hold_may_block(queue) && !driver.clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &marker)) {
		hold_sleep_for_events(1, &marker);
		driver.clReleaseEvent(marker);
	}
}

static bool may_be_behind_gate(cl_event event)
{
	return closed_gates > 0 && event_status(event) == CL_QUEUED;
}

static void sleep_for_event(cl_event event)
{
	int64_t quiet_since_ns = now_ns();

	/* Something other than a gate may set it free, most likely soon after one has opened. */
	for (uint32_t seen = gates_opened; may_be_behind_gate(event); seen = gates_opened) {
		nap(seen, MIN(MAX((now_ns() - quiet_since_ns) / 4, SHORTEST_NAP_NS), LONGEST_NAP_NS));
		if (seen != gates_opened)
			quiet_since_ns = now_ns();
	}
}

void hold_sleep_for_events(cl_uint count, const cl_event *events)
{
	if (closed_gates == 0 || !events || event_in_callback())
		return;
	/* As the driver's wait would; all first, since one event may depend on another. */
	for (cl_uint i = 0; i < count; i++) {
		cl_command_queue queue = NULL;

		if (!driver.clGetEventInfo(events[i], CL_EVENT_COMMAND_QUEUE, sizeof(queue), &queue, NULL) &&
		    queue)
			driver.clFlush(queue);
	}
	for (cl_uint i = 0; i < count; i++)
		sleep_for_event(events[i]);
}

cl_int hold_set_callback(cl_event event, void (*run)(cl_event, cl_int, void *), void *data)
{
	struct postponed *callback = may_be_behind_gate(event) ? malloc(sizeof(*callback)) : NULL;

	/* While a gate is closed, the worker is sure to make another pass. */
	pthread_mutex_lock(&core_lock);
	const bool postpones = callback && closed_gates > 0;
	if (postpones) {
		*callback = (struct postponed){ .event = event, .run = run, .data = data };
		STAILQ_INSERT_TAIL(&postponed, callback, link);
	}
	pthread_mutex_unlock(&core_lock);
	if (postpones)
		return CL_SUCCESS;
	free(callback);
	return driver.clSetEventCallback(event, CL_COMPLETE, run, data);
}

void hold_release_callbacks(void)
{
	struct postponed_list due = STAILQ_HEAD_INITIALIZER(due), kept = STAILQ_HEAD_INITIALIZER(kept);

	pthread_mutex_lock(&core_lock);
	STAILQ_CONCAT(&due, &postponed);
	pthread_mutex_unlock(&core_lock);
	for (struct postponed *callback; (callback = STAILQ_FIRST(&due));) {
		STAILQ_REMOVE_HEAD(&due, link);
		if (may_be_behind_gate(callback->event)) {
			STAILQ_INSERT_TAIL(&kept, callback, link);
			continue;
		}
		const cl_int error = driver.clSetEventCallback(callback->event, CL_COMPLETE, callback->run,
							       callback->data);
		if (error)
			callback->run(callback->event, error, callback->data);
		free(callback);
	}
	pthread_mutex_lock(&core_lock);
	STAILQ_CONCAT(&kept, &postponed);
	STAILQ_CONCAT(&postponed, &kept);
	pthread_mutex_unlock(&core_lock);
}
