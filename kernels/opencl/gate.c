#include "kernels/opencl/gate.h"

#include "kernels/core/admission.h"
#include "kernels/opencl/hold.h"
#include "kernels/opencl/slicing.h"
#include "kernels/opencl/tracker.h"

static cl_int enqueue_marker(struct launch *launch, const struct call *call)
{
	struct queue *queue = launch->queue;

	if (!queue->out_of_order)
		return driver.clEnqueueMarkerWithWaitList(queue->handle, call->wait_count, call->wait_list,
							  &launch->marker);

	/*
	 * Here a real marker would wait for all earlier commands: by the rules if it has no wait list, and on
	 * PoCL always. A command that does nothing has just the launch's dependencies.
	 */
	if (!queue->idle_buffer)
		queue->idle_buffer = driver.clCreateBuffer(queue->context, CL_MEM_READ_ONLY, 1, NULL, NULL);
	return driver.clEnqueueMigrateMemObjects(queue->handle, 1, &queue->idle_buffer, 0, call->wait_count,
						 call->wait_list, &launch->marker);
}

static cl_int enqueue_behind_gate(struct launch *launch, struct call call)
{
	/* In this order: rusticl leaves the kernel queued for ever if the marker fails second. */
	const cl_event waits[] = { launch->marker, launch->gate };

	call.wait_count = ARRAY_SIZE(waits);
	call.wait_list = waits;
	call.event = &launch->event;
	if (!launch->slicing)
		return call_driver(&call);
	const struct box last = slicing_last_box(launch->slicing);
	return slicing_send(launch->slicing, &last, false, &call);
}

static void give_event(struct launch *launch, cl_event *event_ret)
{
	driver.clRetainEvent(launch->event);
	if (launch->slicing)
		launch->slicing->program_event = object_hold(sliced_event_add(launch->event, launch->marker));
	*event_ret = launch->event;
}

static void offer_rides(struct launch *launch, const struct call *call)
{
	struct queue *queue = launch->queue;
	const int64_t slice_ns = launch_slice_ns(launch);
	const bool is_short = !launch->slicing && admission_is_short(launch->sizing.estimate_ns, slice_ns);

	/* Out of order, a rider would take on this launch's dependencies and its failure. */
	if (queue->out_of_order && (call->wait_count > 0 || !is_short))
		return;
	pthread_mutex_lock(&core_lock);
	launch->load_ns = is_short ? launch->sizing.estimate_ns : slice_ns / 2;
	queue->closed_gate = launch;
	pthread_mutex_unlock(&core_lock);
}

bool gate_enqueue(struct launch *launch, struct kernel *kernel, const struct call *call, struct grid grid)
{
	struct queue *queue = launch->queue;

	launch->sizing.verdict = slicing_plan(launch, kernel, call, grid);
	launch->gate = driver.clCreateUserEvent(queue->context, NULL);
	if (!launch->gate)
		return false;
	queue->gated_launches++;
	cl_int error = enqueue_marker(launch, call);
	if (!error) {
		/* On its own: rusticl completes nothing of a flush until it has run all of it. */
		driver.clFlush(queue->handle);
		queue->flushed_by_us = true;
		error = enqueue_behind_gate(launch, *call);
		if (error && launch->slicing) {
			slicing_free(launch->slicing);
			launch->slicing = NULL;
			launch->sizing.wave = 0;
			launch->sizing.verdict = WHOLE_REFUSED;
			error = enqueue_behind_gate(launch, *call);
		}
	}
	if (error) {
		driver.clSetUserEventStatus(launch->gate, CL_COMPLETE);
		return false;
	}

	driver.clFlush(queue->handle);
	launch->sizing.function->counters->launches[launch->sizing.verdict]++;
	if (call->event)
		give_event(launch, call->event);
	offer_rides(launch, call);
	hold_gate_closed(launch);
	tracker_follow(launch);
	return true;
}
