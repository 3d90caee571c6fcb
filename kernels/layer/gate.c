#include "kernels/layer/gate.h"

#include "kernels/layer/admission.h"
#include "kernels/layer/job.h"
#include "kernels/layer/worker.h"

#define BLOCKING_CALL_PATIENCE_NS (20 * NS_PER_MS)

static uint64_t wave_items(const struct queue *queue, const struct grid *grid)
{
	const uint64_t group = grid_group_items(grid);

	return MAX(queue->compute_units, 1) *
	       (queue->device->is_cpu ? group : MAX(group, queue->device->wave_items_per_unit));
}

/*
 * A blocking command that went to the driver before the queue was known to be shared could land between
 * the marker and the kernel. There is at most one such call in the life of a queue, and it is usually short.
 */
static bool outlast_blocking_call(struct queue *queue)
{
	const int64_t give_up_ns = now_ns() + BLOCKING_CALL_PATIENCE_NS;

	while (queue->blocking_calls > 0 && !queue->out_of_patience && now_ns() < give_up_ns)
		sleep_ns(BLOCKING_CALL_PATIENCE_NS / 100);
	queue->out_of_patience |= queue->blocking_calls > 0;
	return queue->blocking_calls == 0;
}

/* What stands against slicing, whatever the grid. */
static enum verdict judge_circumstances(const struct launch *launch, const struct kernel *kernel)
{
	if (job_forced_slices < 2 && admission_is_short(launch->estimate_ns, job_slice_ns()))
		return WHOLE_SHORT;
	if (kernel->code.verdict != VERDICT_SLICED)
		return kernel->code.verdict;
	if (kernel_arguments_may_be_hidden)
		return WHOLE_HIDDEN_ARGUMENTS;
	if (queue_shares_context_across_gpus(launch->queue))
		return WHOLE_SEVERAL_DEVICES;
	return outlast_blocking_call(launch->queue) ? VERDICT_SLICED : WHOLE_QUEUE_BUSY;
}

static enum verdict plan_slices(struct launch *launch, const struct kernel *kernel, struct grid *grid,
				struct slicing *plan)
{
	const bool may_wait = kernel->code.traits & TRAIT_GROUPS_MAY_WAIT;
	const bool forced = job_forced_slices > 1;
	struct sizer sizer = launch->sizer;

	if (launch->items == 1)
		return WHOLE_ONE_WAVE;
	if (grid->local[0] == 0 && !local_size_settle(launch->queue, kernel, grid))
		return WHOLE_LOCAL_SIZE;
	if (!cut_plan(&plan->cut, grid, may_wait))
		return WHOLE_GEOMETRY;

	const size_t slabs = plan->cut.slabs;
	const uint64_t wave = wave_items(launch->queue, grid);
	if (slabs < 2)
		return WHOLE_ONE_WAVE;
	if (may_wait && launch->items <= wave)
		return WHOLE_GROUPS_MAY_WAIT;
	launch->wave = wave;
	sizer_begin(&sizer, launch->items, wave, launch->queue->device->is_cpu);
	if (launch->items <= sizer.size && !forced)
		return WHOLE_ONE_WAVE;

	/* The last slice is sized now, before anything is measured, so it is as small as a first one. */
	plan->forced_slabs = forced ? howmany(slabs, job_forced_slices) : 0;
	plan->last_slice_slab =
		slabs - MIN(plan->forced_slabs ?: MAX(sizer.size / plan->cut.slab_items, 1), slabs / 2);
	return VERDICT_SLICED;
}

static enum verdict prepare_slices(struct launch *launch, const struct kernel *kernel, struct grid grid)
{
	struct slicing plan = { 0 };
	const enum verdict verdict =
		judge_circumstances(launch, kernel) ?: plan_slices(launch, kernel, &grid, &plan);

	if (verdict != VERDICT_SLICED)
		return verdict;
	if (!queue_open_slice_queue(launch->queue) || !(plan.snapshot = snapshot_take(kernel)) ||
	    !(launch->slicing = malloc(sizeof(plan)))) {
		snapshot_free(plan.snapshot);
		return WHOLE_REFUSED;
	}
	*launch->slicing = plan;
	return VERDICT_SLICED;
}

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
	const struct slicing *slicing = launch->slicing;
	struct grid last;

	call.wait_count = ARRAY_SIZE(waits);
	call.wait_list = waits;
	call.event = &launch->event;
	if (slicing) {
		last = cut_slice(&slicing->cut, slicing->last_slice_slab,
				 slicing->cut.slabs - slicing->last_slice_slab);
		call.work_dim = last.work_dim;
		call.offset = last.offset;
		call.global = last.global;
		call.local = last.local;
	}
	return call_driver(&call);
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
	const int64_t slice_ns = job_slice_ns();
	const bool is_short = !launch->slicing && admission_is_short(launch->estimate_ns, slice_ns);

	/* Out of order, a rider would take on this launch's dependencies and its failure. */
	if (queue->out_of_order && (call->wait_count > 0 || !is_short))
		return;
	pthread_mutex_lock(&layer_lock);
	launch->load_ns = is_short ? launch->estimate_ns : slice_ns / 2;
	queue->closed_gate = launch;
	pthread_mutex_unlock(&layer_lock);
}

bool gate_enqueue(struct launch *launch, const struct kernel *kernel, const struct call *call,
		  struct grid grid)
{
	struct queue *queue = launch->queue;
	enum verdict verdict = prepare_slices(launch, kernel, grid);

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
			launch->wave = 0;
			verdict = WHOLE_REFUSED;
			error = enqueue_behind_gate(launch, *call);
		}
	}
	if (error) {
		driver.clSetUserEventStatus(launch->gate, CL_COMPLETE);
		return false;
	}

	driver.clFlush(queue->handle);
	launch->function->counters->launches[verdict]++;
	if (call->event)
		give_event(launch, call->event);
	offer_rides(launch, call);
	worker_follow(launch);
	return true;
}
