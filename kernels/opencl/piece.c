#include "kernels/opencl/piece.h"

#include "kernels/opencl/hold.h"
#include "kernels/opencl/slicing.h"

static struct launch *launch_of(struct work *work)
{
	return (struct launch *)((char *)work - offsetof(struct launch, work));
}

static void plan_slice(const struct launch *launch, struct piece *piece)
{
	const struct slicing *slicing = launch->slicing;
	const struct sizing *sizing = &launch->sizing;
	const uint64_t group_items = grid_group_items(&slicing->cut.grid);
	const bool keeps_size =
		slicing->groups_each > 0 && (!sizing->outgrew_slices || job_forced_slices > 1);
	const uint64_t wanted = keeps_size ? slicing->groups_each : sizing->sizer.size / group_items;
	const struct box box = piece->is_last
				       ? slicing_last_box(slicing)
				       : cut_box(&slicing->cut, slicing->next_group,
						 MIN(wanted, slicing->last_start - slicing->next_group));

	piece->count = box_groups(&box);
	piece->estimate_ns = sizer_estimate_ns(&sizing->sizer, piece->count * group_items);
}

/* Of a transfer they are bytes. */
static uint64_t items_of(const struct launch *launch, const struct piece *piece)
{
	return launch->slicing ? piece->count * grid_group_items(&launch->slicing->cut.grid)
			       : launch->sizing.items;
}

static bool plan_piece(struct work *work, struct piece *piece)
{
	struct launch *launch = launch_of(work);
	const struct slicing *slicing = launch->slicing;

	piece->is_last = !slicing || slicing->next_group == slicing->last_start;
	/* The last slice completes the program's event, so it waits until all others have ended. */
	if (work->pieces_out > 0 && (piece->is_last || !launch->sizing.sizer.steady))
		return false;
	if (!launch->begun) {
		sizing_begin(&launch->sizing, launch_slice_ns(launch));
		if (slicing)
			slicing_begin(launch);
		launch->begun = true;
	}
	pthread_mutex_lock(&core_lock);
	piece->may_compile =
		launch_may_compile_locked(launch->queue->device, launch->sizing.function, slicing);
	piece->riders_ns = piece->is_last ? launch->riders_ns : 0;
	pthread_mutex_unlock(&core_lock);
	if (slicing)
		plan_slice(launch, piece);
	else
		piece->estimate_ns = MAX(launch->sizing.estimate_ns, 0);
	piece->name = launch->sizing.function->name;
	piece->items = launch->is_transfer ? 0 : items_of(launch, piece);
	return true;
}

/* Returns the work that rides on it, which may have grown while the gate waited for its time. */
static int64_t set_gate(struct launch *launch, cl_int status)
{
	pthread_mutex_lock(&core_lock);
	launch_forget_gate_locked(launch);
	const int64_t riders_ns = launch->riders_ns;
	pthread_mutex_unlock(&core_lock);
	driver.clSetUserEventStatus(launch->gate, status);
	hold_gate_opened(launch);
	return riders_ns;
}

static void send_last(struct launch *launch, struct piece *piece, _Atomic bool *completed)
{
	/*
	 * Once rusticl runs a command, a call about its event waits for the end. Others spin for a callback
	 * on a command that is still blocked.
	 */
	const bool callback_first = launch->queue->device->runtime == RUNTIME_RUSTICL;

	piece->handle = launch->event;
	if (callback_first)
		event_wake_worker(launch->event, completed);
	piece->riders_ns = set_gate(launch, CL_COMPLETE);
	if (!callback_first)
		event_wake_worker(launch->event, completed);
}

static bool send_piece(struct piece *piece)
{
	struct launch *launch = launch_of(piece->work);
	struct slicing *slicing = launch->slicing;
	_Atomic bool *completed =
		piece->may_compile ? &launch->queue->device->compiled_piece_completed : NULL;
	cl_event event;

	if (piece->may_compile)
		*completed = false;
	if (piece->is_last) {
		send_last(launch, piece, completed);
		return true;
	}

	const struct call call = { .queue = launch->queue->slice_queue, .event = &event };
	const struct box box = cut_box(&slicing->cut, slicing->next_group, piece->count);
	piece->error = slicing_send(slicing, &box, true, &call);
	if (piece->error)
		return false;
	piece->handle = event;
	slicing->next_group += box_groups(&box);
	event_wake_worker(event, completed);
	/* Each on its own, or the runtime merges slices into one submission that nothing can get between. */
	driver.clFlush(call.queue);
	return true;
}

static enum piece_state poll_piece(struct piece *piece)
{
	const struct device *device = launch_of(piece->work)->queue->device;

	/* rusticl would not answer before the end, and a hang must be made known first. */
	if (device->runtime == RUNTIME_RUSTICL && piece_is_being_compiled(piece) &&
	    !device->compiled_piece_completed)
		return PIECE_SENT;

	const cl_int status = event_outcome(device, piece->handle);
	if (status > CL_COMPLETE)
		return status == CL_RUNNING ? PIECE_RUNNING : PIECE_SENT;
	piece->error = status;
	return status == CL_COMPLETE ? PIECE_DONE : PIECE_FAILED;
}

static struct span read_times(const struct piece *piece)
{
	return event_span(piece->handle);
}

/* The program's event starts when the first slice did. */
static void note_start(struct sliced_event *event, cl_event slice)
{
	cl_ulong submit_ns;

	if (event && !event->start_ns &&
	    !driver.clGetEventProfilingInfo(slice, CL_PROFILING_COMMAND_SUBMIT, sizeof(submit_ns), &submit_ns,
					    NULL)) {
		event->submit_ns = submit_ns;
		event->start_ns = event_span(slice).start_ns;
	}
}

/* The launch then skips to its last slice. */
static void fail(struct launch *launch, cl_int error)
{
	struct slicing *slicing = launch->slicing;

	launch->sizing.failed = true;
	report_failure(launch->sizing.function->counters, error);
	if (!slicing)
		return;
	if (slicing->program_event)
		slicing->program_event->failure = error;
	slicing->next_group = slicing->last_start;
	queue_note_failed_slice(launch->queue, error);
	queue_renew_slice_queue(launch->queue);
}

static void end_piece(const struct piece *piece, const struct measurement *measurement)
{
	struct launch *launch = launch_of(piece->work);
	const struct part part = { items_of(launch, piece), piece->estimate_ns, piece->is_last,
				   piece->may_compile, piece->overlaps };

	if (measurement && measurement->timing != TIMED_BY_HOST && launch->slicing)
		note_start(launch->slicing->program_event, piece->handle);
	if (measurement)
		sizing_learn(&launch->sizing, part, measurement, launch_slice_ns(launch));
	else
		fail(launch, piece->error);
	if (piece->is_last)
		object_drop(launch);
	else if (piece->handle)
		driver.clReleaseEvent(piece->handle);
}

void piece_begin(struct launch *launch)
{
	static const struct work_calls calls = { plan_piece, send_piece, poll_piece, read_times, end_piece };

	launch->work = (struct work){ .calls = &calls, .lane = &launch->queue->lane };
	pacer_add(&launch->work);
}

void piece_cancel(struct launch *launch, cl_int error)
{
	set_gate(launch, error);
	object_drop(launch);
}
