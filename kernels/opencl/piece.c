#include "kernels/opencl/piece.h"

#include "kernels/opencl/hold.h"
#include "kernels/opencl/job.h"
#include "kernels/opencl/slicing.h"
#include "kernels/opencl/worker.h"

static bool only_last_is_left(const struct slicing *slicing)
{
	return !slicing || slicing->next_group == slicing->last_start;
}

bool piece_may_follow(const struct launch *launch)
{
	/* The last slice completes the program's event, so it waits until all others have ended. */
	return launch->pieces_out == 0 || (launch->sizer.steady && !only_last_is_left(launch->slicing));
}

/* In a deep queue, much has been learnt since the launch was enqueued. */
static void begin(struct launch *launch)
{
	pthread_mutex_lock(&layer_lock);
	const struct cost *cost = cost_find(launch->function, launch->signature.key);
	launch->sizer = cost->sizer;
	launch->sizer.overhead = launch->function->overhead;
	launch->is_steady = cost_is_steady(cost, &launch->signature);
	launch->estimate_ns = cost_estimate_ns(launch->function, &launch->signature, launch->items,
					       job_slice_ns(), cost->last_launch_ns);
	pthread_mutex_unlock(&layer_lock);
	if (launch->wave > 0)
		sizer_begin(&launch->sizer, launch->items, launch->wave, launch->wave_is_exact);
	if (launch->slicing)
		slicing_begin(launch);
	launch->begun = true;
}

struct piece piece_plan(struct launch *launch)
{
	const struct slicing *slicing = launch->slicing;
	struct piece piece = { .launch = launch,
			       .is_last = only_last_is_left(slicing),
			       .items = launch->items };

	if (!launch->begun)
		begin(launch);
	pthread_mutex_lock(&layer_lock);
	piece.may_compile = launch_may_compile_locked(launch->queue->device, launch->function, slicing);
	pthread_mutex_unlock(&layer_lock);
	if (!slicing) {
		piece.estimate_ns = MAX(launch->estimate_ns, 0);
		return piece;
	}

	const uint64_t group_items = grid_group_items(&slicing->cut.grid);
	const uint64_t wanted = slicing->groups_each ?: launch->sizer.size / group_items;
	piece.box = piece.is_last ? slicing_last_box(slicing)
				  : cut_box(&slicing->cut, slicing->next_group,
					    MIN(wanted, slicing->last_start - slicing->next_group));
	piece.items = box_groups(&piece.box) * group_items;
	piece.estimate_ns = sizer_estimate_ns(&launch->sizer, piece.items);
	return piece;
}

static void set_gate(struct launch *launch, cl_int status)
{
	pthread_mutex_lock(&layer_lock);
	launch_forget_gate_locked(launch);
	pthread_mutex_unlock(&layer_lock);
	driver.clSetUserEventStatus(launch->gate, status);
	hold_gate_opened(launch);
}

/* Once rusticl runs a command, a call about its event waits for the end. So the callback comes first. */
cl_int piece_send(struct piece *piece, _Atomic bool *completed)
{
	struct launch *launch = piece->launch;

	if (piece->is_last) {
		/* Others spin for a callback on a command that is still blocked. */
		const bool callback_first = launch->queue->device->runtime == RUNTIME_RUSTICL;

		piece->event = launch->event;
		if (callback_first)
			worker_wake_on(piece->event, completed);
		set_gate(launch, CL_COMPLETE);
		if (!callback_first)
			worker_wake_on(piece->event, completed);
		return CL_SUCCESS;
	}

	const struct call call = { .queue = launch->queue->slice_queue, .event = &piece->event };
	const cl_int error = slicing_send(launch->slicing, &piece->box, true, &call);
	if (error)
		return error;
	launch->slicing->next_group += box_groups(&piece->box);
	worker_wake_on(piece->event, completed);
	/* Each on its own, or the runtime merges slices into one submission that nothing can get between. */
	driver.clFlush(call.queue);
	return CL_SUCCESS;
}

static void record_slice(const struct piece *piece, const struct measurement *measurement)
{
	struct slicing *slicing = piece->launch->slicing;
	struct sliced_event *event = slicing->program_event;
	cl_ulong submit_ns = 0;

	job_page->slices++;
	if (event && !event->start_ns && measurement->start_ns &&
	    !driver.clGetEventProfilingInfo(piece->event, CL_PROFILING_COMMAND_SUBMIT, sizeof(submit_ns),
					    &submit_ns, NULL)) {
		event->submit_ns = submit_ns;
		event->start_ns = measurement->start_ns;
	}
}

static void learn_from_slice(const struct piece *piece, int64_t took_ns)
{
	struct launch *launch = piece->launch;
	struct slicing *slicing = launch->slicing;
	const int64_t believed_ns = MIN(took_ns, sizer_estimate_ns(&launch->sizer, piece->items) ?: took_ns);

	counter_raise_to(&job_page->longest_slice_ns, took_ns);
	slicing->items += piece->items;
	slicing->work_ns += MAX(believed_ns - launch->sizer.overhead.fixed_ns, 0);
	/* The launch is not what the last ones were. */
	if (believed_ns > LONG_BEYOND_DOUBT * job_slice_ns() && job_forced_slices < 2)
		slicing->groups_each = 0;
}

/* What the launch would have taken in one piece. */
static int64_t whole_time_ns(const struct launch *launch)
{
	const struct slicing *slicing = launch->slicing;

	return launch->sizer.overhead.fixed_ns +
	       (int64_t)((double)slicing->work_ns * (double)launch->items / (double)slicing->items);
}

static void learn_cost_locked(const struct piece *piece, int64_t took_ns, enum timing timing)
{
	const struct launch *launch = piece->launch;
	struct cost *cost = cost_find(launch->function, launch->signature.key);

	cost->sizer = launch->sizer;
	launch->function->overhead = launch->sizer.overhead;
	if (launch->slicing && launch->slicing->work_ns > LONG_BEYOND_DOUBT * job_slice_ns())
		launch->function->was_long = true;
	if (!piece->is_last)
		return;

	const int64_t whole_ns = launch->slicing ? whole_time_ns(launch) : took_ns;
	/* On a busy host a small rise counts only once it repeats. */
	const bool may_be_noise = timing == TIMED_BY_HOST && whole_ns < LONG_BEYOND_DOUBT * job_slice_ns();
	cost_record(launch->function, &launch->signature, launch->items,
		    may_be_noise ? MIN(whole_ns, cost->last_took_ns ?: whole_ns) : whole_ns, job_slice_ns());
	/* Slices have shown their own spread, and their sum needs no smoothing. */
	if (launch->slicing && cost->last_took_ns > 0)
		cost->ns_per_item = MIN(cost->ns_per_item, (double)MAX(whole_ns, 1) / (double)launch->items);
	cost->last_took_ns = whole_ns;
}

void piece_record(const struct piece *piece, const struct measurement *measurement)
{
	struct launch *launch = piece->launch;
	const int64_t took_ns = measurement->took_ns;
	const enum timing by_device = launch->queue->device->is_cpu ? TIMED_BY_CPU_DEVICE : TIMED_BY_GPU;
	const enum timing timing = measurement->start_ns ? by_device : TIMED_BY_HOST;
	const bool is_telling = !piece->may_compile || timing != TIMED_BY_HOST || took_ns <= job_slice_ns();

	if (launch->wave > 0 && is_telling &&
	    !(piece->overlaps && timing == TIMED_BY_HOST && took_ns < piece->estimate_ns))
		sizer_record(&launch->sizer, (struct sample){ piece->items, took_ns, timing, piece->is_last },
			     slicing_target_ns());
	if (launch->slicing)
		record_slice(piece, measurement);
	else
		job_note_whole_launch(launch->function->counters, launch->verdict, took_ns, is_telling);
	if (launch->slicing && is_telling)
		learn_from_slice(piece, took_ns);

	pthread_mutex_lock(&layer_lock);
	launch->function->has_run[launch->slicing != NULL] = true;
	if (!launch->failed && is_telling)
		learn_cost_locked(piece, took_ns, timing);
	pthread_mutex_unlock(&layer_lock);
}

void piece_fail(const struct piece *piece, cl_int error)
{
	struct launch *launch = piece->launch;
	struct slicing *slicing = launch->slicing;

	launch->failed = true;
	job_report_failure(launch->function->counters, error);
	if (!slicing)
		return;
	if (slicing->program_event)
		slicing->program_event->failure = error;
	slicing->next_group = slicing->last_start;
	queue_note_failed_slice(launch->queue, error);
	queue_renew_slice_queue(launch->queue);
}

void piece_cancel(struct launch *launch, cl_int error)
{
	set_gate(launch, error);
	object_drop(launch);
}
