#include "kernels/opencl/tracker.h"

#include "kernels/core/worker.h"
#include "kernels/opencl/hold.h"
#include "kernels/opencl/piece.h"

/* Any launch of an out-of-order queue may be next. Looking past the first few gets 5% of the time. */
#define ALWAYS_SCANNED 16
#define FULL_SCAN_REST_FACTOR 20
#define FAILURE_SPREAD_NS (20 * NS_PER_MS)

static TAILQ_HEAD(, queue) queues = TAILQ_HEAD_INITIALIZER(queues);
static struct launch_list incoming = TAILQ_HEAD_INITIALIZER(incoming); /* under core_lock */

static void finish_ungated(struct pass *pass, struct launch *launch, cl_int status)
{
	struct core_device *device = &launch->queue->device->core;
	struct measurement measurement = measured_by_host(launch->sizing.estimate_ns);
	const bool measured = launch->event && status == CL_COMPLETE &&
			      meter_measure(device, event_span(launch->event), &measurement);

	/* A launch that waited for an event that the program failed was not failed by the driver. */
	if (status < CL_COMPLETE && !user_event_has_failed())
		report_failure(launch->sizing.function->counters, status);
	if (!launch->event)
		measurement = (struct measurement){ 0 };
	else if (status == CL_COMPLETE && !launch->is_transfer)
		device->counters->finished_items += launch->sizing.items;
	meter_discount_stop(device, &measurement, pass->now_ns);
	meter_settle(device, &measurement, launch->sizing.estimate_ns, pass->now_ns);
	device->counters->busy_ns += launch->backlog_ns - launch->sizing.estimate_ns;
	launch->sizing.function->counters->busy_ns += measurement.new_ns;
	job_note_whole_launch(launch->sizing.function->counters, WHOLE_SHORT, measurement.took_ns, true);

	pthread_mutex_lock(&core_lock);
	launch->queue->backlog_ns -= launch->backlog_ns;
	device->backlog_ns -= launch->backlog_ns;
	if (measured)
		cost_record(launch->sizing.function, &launch->sizing.signature, launch->sizing.items,
			    measurement.took_ns, device_slice_ns(device));
	pthread_mutex_unlock(&core_lock);
	object_drop(launch);
}

/* Some runtimes never say CL_RUNNING, and some say CL_SUBMITTED of work that waits for a user event. */
static bool is_on_device(const struct device *device, cl_int status)
{
	return status == CL_RUNNING || (status == CL_SUBMITTED && !device->core.tells_running &&
					!user_event_is_pending() && pacer_is_idle());
}

/* PoCL may still be passing a failure along in another thread, and uses events without holding them. */
static bool failure_has_spread(struct pass *pass, const struct launch *launch)
{
	struct queue *queue = launch->queue;

	queue->first_failure_ns = queue->first_failure_ns ?: pass->now_ns;
	return pass->now_ns - queue->first_failure_ns > FAILURE_SPREAD_NS;
}

/* A callback on a command that is still blocked would keep some runtimes spinning. */
static void await_marker(struct pass *pass, struct launch *launch, cl_int status)
{
	const struct queue *queue = launch->queue;

	if (!launch->marker_wakes_worker && (status != CL_QUEUED || !queue->device->dislikes_waiting)) {
		launch->marker_wakes_worker = true;
		event_wake_worker(launch->marker, NULL);
	}
	/* In order, it cannot complete before the launches that the pacer has. */
	pass->awaits_dependency |= queue->out_of_order || queue->lane.work_count == 0;
}

/* Returns whether the launch has left the list. */
static bool advance_launch(struct pass *pass, struct launch *launch)
{
	cl_event awaited = launch->gate ? launch->marker : launch->event;
	const cl_int status = awaited ? event_outcome(launch->queue->device, awaited) : CL_COMPLETE;

	if (status < CL_COMPLETE && launch->gate && !failure_has_spread(pass, launch))
		return false;
	if (status > CL_COMPLETE) {
		if (launch->gate)
			await_marker(pass, launch, status);
		launch->on_device_since_ns = !launch->gate && is_on_device(launch->queue->device, status)
						     ? launch->on_device_since_ns ?: pass->now_ns
						     : 0;
		if (launch->on_device_since_ns)
			pass_note_on_device(pass, launch->queue->lane.device, launch->sizing.function->name,
					    launch->on_device_since_ns);
		return false;
	}

	TAILQ_REMOVE(&launch->queue->pending, launch, link);
	pass->moved = true;
	if (status == CL_COMPLETE)
		launch->queue->first_failure_ns = 0;
	if (!launch->gate)
		finish_ungated(pass, launch, status);
	else if (status == CL_COMPLETE)
		piece_begin(launch);
	else
		piece_cancel(launch, status);
	return true;
}

static void advance_queue(struct pass *pass, struct queue *queue)
{
	const bool full_scan = queue->out_of_order && pass->now_ns >= queue->next_full_scan_ns;
	unsigned waiting = 0;
	struct launch *launch = TAILQ_FIRST(&queue->pending);

	while (launch && (full_scan || waiting < (queue->out_of_order ? ALWAYS_SCANNED : 1))) {
		struct launch *next = TAILQ_NEXT(launch, link);

		waiting += !advance_launch(pass, launch);
		launch = next;
	}
	if (full_scan && waiting > ALWAYS_SCANNED)
		queue->next_full_scan_ns = now_ns() + FULL_SCAN_REST_FACTOR * (now_ns() - pass->now_ns);
	else if (launch && queue->out_of_order)
		pass_wake_by(pass, queue->next_full_scan_ns);
}

static bool advance(struct pass *pass)
{
	struct launch_list arrived = TAILQ_HEAD_INITIALIZER(arrived);

	pthread_mutex_lock(&core_lock);
	TAILQ_CONCAT(&arrived, &incoming, link);
	pthread_mutex_unlock(&core_lock);
	for (struct launch *launch = TAILQ_FIRST(&arrived), *next; launch; launch = next) {
		struct queue *queue = launch->queue;

		next = TAILQ_NEXT(launch, link);
		if (TAILQ_EMPTY(&queue->pending)) {
			object_hold(queue);
			TAILQ_INSERT_TAIL(&queues, queue, pending_link);
		}
		TAILQ_INSERT_TAIL(&queue->pending, launch, link);
		pass->moved = true;
	}
	for (struct queue *queue = TAILQ_FIRST(&queues), *next; queue; queue = next) {
		next = TAILQ_NEXT(queue, pending_link);
		advance_queue(pass, queue);
		if (TAILQ_EMPTY(&queue->pending)) {
			TAILQ_REMOVE(&queues, queue, pending_link);
			object_drop(queue);
		}
	}
	hold_release_callbacks();
	return !TAILQ_EMPTY(&queues);
}

bool tracker_start(void)
{
	return worker_start(API_OPENCL, advance);
}

void tracker_follow(struct launch *launch)
{
	const bool gated = launch->gate;

	tracker_start();
	pthread_mutex_lock(&core_lock);
	TAILQ_INSERT_TAIL(&incoming, launch, link);
	pthread_mutex_unlock(&core_lock);
	worker_note_work(gated);
}
