#include "kernels/layer/piece.h"

#include "kernels/layer/admission.h"
#include "kernels/layer/job.h"
#include "kernels/layer/worker.h"

static bool only_last_is_left(const struct slicing *slicing)
{
	return !slicing || slicing->next_slab == slicing->last_slice_slab;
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
	launch->estimate_ns = cost_estimate_ns(launch->function, &launch->signature, launch->items,
					       job_slice_ns(), cost->last_launch_ns);
	pthread_mutex_unlock(&layer_lock);
	if (launch->wave > 0)
		sizer_begin(&launch->sizer, launch->items, launch->wave, launch->queue->device->is_cpu);
	if (launch->slicing && !launch->slicing->forced_slabs &&
	    admission_is_short(launch->estimate_ns, job_slice_ns()))
		launch->slicing->forced_slabs = launch->slicing->cut.slabs;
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
	if (!slicing) {
		piece.estimate_ns = MAX(launch->estimate_ns, 0);
		return piece;
	}

	const size_t wanted = slicing->forced_slabs ?: MAX(launch->sizer.size / slicing->cut.slab_items, 1);
	piece.first_slab = slicing->next_slab;
	piece.slabs = piece.is_last ? slicing->cut.slabs - piece.first_slab
				    : MIN(wanted, slicing->last_slice_slab - piece.first_slab);
	piece.items = piece.slabs * slicing->cut.slab_items;
	piece.estimate_ns = (int64_t)MIN(launch->sizer.ns_per_item * (double)piece.items, 0x1p50);
	return piece;
}

static cl_int set_gate(struct launch *launch, cl_int status)
{
	pthread_mutex_lock(&layer_lock);
	launch_forget_gate_locked(launch);
	pthread_mutex_unlock(&layer_lock);

	/* The program may rebuild as soon as the launch ends, which a kernel object of ours would prevent. */
	struct snapshot *snapshot = launch->slicing ? launch->slicing->snapshot : NULL;
	if (snapshot) {
		driver.clReleaseKernel(snapshot->handle);
		snapshot->handle = NULL;
	}
	return driver.clSetUserEventStatus(launch->gate, status);
}

static cl_int send_middle_slice(struct piece *piece)
{
	struct slicing *slicing = piece->launch->slicing;
	cl_command_queue queue = piece->launch->queue->slice_queue;
	const struct grid grid = cut_slice(&slicing->cut, piece->first_slab, piece->slabs);
	const cl_int error =
		driver.clEnqueueNDRangeKernel(queue, slicing->snapshot->handle, grid.work_dim, grid.offset,
					      grid.global, grid.local, 0, NULL, &piece->event);

	if (error)
		return error;
	slicing->next_slab += piece->slabs;
	/* Each on its own, or the runtime merges slices into one submission that nothing can get between. */
	driver.clFlush(queue);
	return CL_SUCCESS;
}

cl_int piece_send(struct piece *piece)
{
	cl_int error = CL_SUCCESS;

	if (piece->is_last) {
		piece->event = piece->launch->event;
		set_gate(piece->launch, CL_COMPLETE);
	} else {
		error = send_middle_slice(piece);
	}
	if (!error)
		worker_wake_on(piece->event);
	return error;
}

static void record_slice(const struct piece *piece, const struct measurement *measurement)
{
	struct slicing *slicing = piece->launch->slicing;
	cl_ulong submit_ns = 0;

	job_page->slices++;
	counter_raise_to(&job_page->longest_slice_ns, measurement->took_ns);
	slicing->total_ns += measurement->took_ns;
	slicing->longest_ns = MAX(slicing->longest_ns, measurement->took_ns);
	if (piece->items >= slicing->largest_items) {
		slicing->largest_items = piece->items;
		slicing->largest_ns = measurement->took_ns;
	}
	if (piece->first_slab == 0 && slicing->program_event &&
	    !driver.clGetEventProfilingInfo(piece->event, CL_PROFILING_COMMAND_SUBMIT, sizeof(submit_ns),
					    &submit_ns, NULL)) {
		slicing->program_event->submit_ns = submit_ns;
		slicing->program_event->start_ns = measurement->start_ns;
	}
}

static void record_cost(const struct piece *piece, int64_t took_ns)
{
	const struct launch *launch = piece->launch;
	const struct slicing *slicing = launch->slicing;

	if (slicing)
		took_ns = slicing->total_ns;
	/* Where no slice came near its length, the small ones were mostly overhead. */
	if (slicing && slicing->longest_ns < job_slice_ns() / 2)
		took_ns = MIN(took_ns, (int64_t)((double)slicing->largest_ns * (double)launch->items /
						 (double)slicing->largest_items));

	pthread_mutex_lock(&layer_lock);
	cost_find(launch->function, launch->signature.key)->sizer = launch->sizer;
	if (piece->is_last)
		cost_record(launch->function, &launch->signature, launch->items, took_ns, job_slice_ns());
	else if (slicing && slicing->total_ns > LONG_BEYOND_DOUBT * job_slice_ns())
		launch->function->was_long = true;
	pthread_mutex_unlock(&layer_lock);
}

void piece_record(const struct piece *piece, const struct measurement *measurement)
{
	struct launch *launch = piece->launch;
	const struct slicing *slicing = launch->slicing;
	/*
	 * The two slices at the end of a launch are as large as what was left: they count only if too long.
	 */
	const bool sized_freely = !slicing || piece->first_slab == 0 ||
				  measurement->took_ns > job_slice_ns() ||
				  piece->first_slab + piece->slabs < slicing->last_slice_slab;

	if (slicing)
		record_slice(piece, measurement);
	else
		counter_raise_to(&launch->function->counters->longest_whole_ns, measurement->took_ns);
	/* Aim an eighth short, which is the pacer's lead: a frame then waits for one time slice at most. */
	if (launch->wave > 0 && sized_freely)
		sizer_record(&launch->sizer, piece->items, measurement->took_ns,
			     job_slice_ns() - job_slice_ns() / 8);
	if (!launch->failed)
		record_cost(piece, measurement->took_ns);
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
	slicing->next_slab = slicing->last_slice_slab;
	queue_note_failed_slice(launch->queue, error);
}

void piece_cancel(struct launch *launch, cl_int error)
{
	set_gate(launch, error);
	object_drop(launch);
}
