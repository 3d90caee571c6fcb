#include "kernels/opencl/slicing.h"

#include "kernels/core/admission.h"
#include "kernels/opencl/snapshot.h"

#define BLOCKING_CALL_PATIENCE_NS (20 * NS_PER_MS)
#define TRANSFER_WAVE_BYTES (1 << 20)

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
static enum verdict judge_circumstances(const struct launch *launch, enum verdict code)
{
	const struct sizing *sizing = &launch->sizing;
	const int64_t slice_ns = launch_slice_ns(launch);
	/* Some of a time that the host took is not the device's. */
	const int64_t margin_ns = launch->queue->device->core.has_timestamps ? 0 : slice_ns / 4;

	if (job_forced_slices < 2 && sizing->estimate_ns >= 0 &&
	    (admission_is_short(sizing->estimate_ns, slice_ns + margin_ns) ||
	     sizer_equal_slices(&sizing->sizer, sizing->estimate_ns, sizing_target_ns(slice_ns)) == 1))
		return WHOLE_SHORT;
	if (code != VERDICT_SLICED)
		return code;
	if (queue_shares_context_across_gpus(launch->queue))
		return WHOLE_SEVERAL_DEVICES;
	return outlast_blocking_call(launch->queue) ? VERDICT_SLICED : WHOLE_QUEUE_BUSY;
}

/* The last slice is enqueued now, so its size is chosen before any other has been measured. */
static enum verdict place_last_slice(struct launch *launch, struct slicing *plan, uint64_t least_wave_groups)
{
	const uint64_t total = plan->cut.total_groups, group_items = grid_group_items(&plan->cut.grid);
	struct sizer sizer = launch->sizing.sizer;

	sizer_begin(&sizer, launch->sizing.items, launch->sizing.wave, launch->sizing.wave_is_exact);
	const uint64_t count = sizing_equal_slices(&launch->sizing, launch_slice_ns(launch));
	uint64_t wanted = MAX(sizer.size / group_items, 1);

	/* A GPU may hold fewer groups than its estimate. An earlier launch will have shown that when this
	 * starts. */
	const bool may_be_several_waves = launch->follows_unmeasured && total >= 2 * least_wave_groups;
	if (job_forced_slices > 1)
		wanted = plan->groups_each = howmany(total, job_forced_slices);
	else if (total <= wanted && (launch->sizing.wave_is_exact || !may_be_several_waves))
		return WHOLE_ONE_WAVE;
	else if (launch->sizing.estimate_ns == COST_UNKNOWN && !launch->sizing.wave_is_exact)
		wanted = least_wave_groups;
	else if (count > 0)
		wanted *= MAX(total / count / wanted, 1);
	plan->last_start = cut_last_start(&plan->cut, MIN(wanted, total / 2));
	return plan->last_start > 0 ? VERDICT_SLICED : WHOLE_ONE_WAVE;
}

static enum verdict plan_kernel(struct launch *launch, struct kernel *kernel, struct grid *grid,
				struct slicing *plan)
{
	struct queue *queue = launch->queue;
	const struct device *device = queue->device;
	struct twin *twin = twin_find(kernel->twins, queue->device_handle);
	enum verdict verdict = judge_circumstances(launch, twin ? twin->code.verdict : WHOLE_FOREIGN_PROGRAM);

	if (verdict != VERDICT_SLICED || !twin)
		return verdict;
	const bool may_wait = name_set_has(&twin->code.waiting, kernel->function->name);

	if (kernel_arguments_may_be_hidden)
		return WHOLE_HIDDEN_ARGUMENTS;
	if (launch->sizing.items == 1)
		return WHOLE_ONE_WAVE;
	if (grid->local[0] == 0 && !local_size_settle(queue, kernel, twin->code.traits, grid))
		return WHOLE_LOCAL_SIZE;
	if (!cut_plan(&plan->cut, grid, may_wait) || (int)grid_id_bits(grid) > device->id_bits)
		return WHOLE_GEOMETRY;

	const uint64_t group_items = grid_group_items(grid), units = MAX(queue->compute_units, 1);
	const uint64_t wave = device->core.is_cpu ? units * group_items
						  : MAX(units * device->wave_items_per_unit, group_items);
	if (plan->cut.total_groups < 2)
		return WHOLE_ONE_WAVE;
	if (may_wait && launch->sizing.items <= wave)
		return WHOLE_GROUPS_MAY_WAIT;
	launch->sizing.wave = wave - wave % group_items;
	launch->sizing.wave_is_exact = device->core.is_cpu;
	verdict = place_last_slice(launch, plan, MAX(units / device->units_per_group, 1));
	if (verdict == VERDICT_SLICED && !twin->handle && !event_allows_building(device))
		return WHOLE_IN_CALLBACK;
	if (verdict == VERDICT_SLICED)
		plan->snapshot = snapshot_take(kernel, twin, queue->device_handle, group_items, &verdict);
	return verdict;
}

static enum verdict plan_transfer(struct launch *launch, const struct transfer *transfer,
				  struct slicing *plan)
{
	const uint64_t part = transfer_part_bytes(transfer);
	/* rusticl 25 takes the offset into the buffer for one in pixels, which is right only for 0. */
	const bool is_misplaced =
		launch->queue->device->runtime == RUNTIME_RUSTICL &&
		(transfer->kind == TRANSFER_IMAGE_TO_BUFFER || transfer->kind == TRANSFER_BUFFER_TO_IMAGE);
	enum verdict verdict = judge_circumstances(
		launch, transfer->is_divisible && !is_misplaced ? VERDICT_SLICED : WHOLE_INDIVISIBLE);

	if (verdict != VERDICT_SLICED)
		return verdict;
	if (!cut_plan(
		    &plan->cut,
		    &(struct grid){ 1, { 0 }, { roundup(launch->sizing.items, part), 1, 1 }, { part, 1, 1 } },
		    false) ||
	    plan->cut.total_groups < 2)
		return WHOLE_INDIVISIBLE;
	launch->sizing.wave = roundup(TRANSFER_WAVE_BYTES, part);
	launch->sizing.wave_is_exact = true;
	verdict = place_last_slice(launch, plan, 1);
	if (verdict != VERDICT_SLICED)
		return verdict;
	plan->transfer = *transfer;
	memory_retain_argument(&transfer->from.memory, sizeof(cl_mem), &plan->retained[0]);
	memory_retain_argument(&transfer->to.memory, sizeof(cl_mem), &plan->retained[1]);
	return VERDICT_SLICED;
}

enum verdict slicing_plan(struct launch *launch, struct kernel *kernel, const struct call *call,
			  struct grid grid)
{
	struct slicing *plan = calloc(1, sizeof(*plan));
	enum verdict verdict = WHOLE_REFUSED;

	if (plan && !job_sliceable)
		verdict = judge_circumstances(launch, WHOLE_FOREIGN_PROGRAM);
	else if (plan)
		verdict = kernel ? plan_kernel(launch, kernel, &grid, plan)
				 : plan_transfer(launch, call->transfer, plan);
	if (verdict == VERDICT_SLICED && !queue_open_slice_queue(launch->queue))
		verdict = WHOLE_REFUSED;
	if (verdict == VERDICT_SLICED)
		launch->slicing = plan;
	else
		slicing_free(plan);
	return verdict;
}

void slicing_begin(struct launch *launch)
{
	struct slicing *slicing = launch->slicing;
	const uint64_t wave_groups = MAX(launch->sizing.sizer.size / grid_group_items(&slicing->cut.grid), 1);
	const uint64_t count = admission_is_short(launch->sizing.estimate_ns, launch_slice_ns(launch))
				       ? 1
				       : sizing_equal_slices(&launch->sizing, launch_slice_ns(launch));

	if (slicing->groups_each > 0 || count == 0)
		return;
	/* The last slice may have been sized before anything was known. */
	const uint64_t most = howmany(slicing->cut.total_groups, count);
	const uint64_t each = howmany(slicing->last_start, howmany(slicing->last_start, most + most / 8));
	slicing->groups_each = cut_round_up(&slicing->cut, roundup(each, wave_groups));
}

struct box slicing_last_box(const struct slicing *slicing)
{
	return cut_box(&slicing->cut, slicing->last_start, slicing->cut.total_groups - slicing->last_start);
}

cl_int slicing_send(const struct slicing *slicing, const struct box *box, bool by_worker,
		    const struct call *call)
{
	if (slicing->snapshot) {
		const struct grid slice = cut_slice(&slicing->cut, box);

		return snapshot_launch(slicing->snapshot, by_worker, call->queue, &slice, call->wait_count,
				       call->wait_list, call->event);
	}
	const struct transfer parts = transfer_parts(&slicing->transfer, box->first[0], box->count[0]);
	return transfer_send(&parts, call->queue, call->wait_count, call->wait_list, call->event);
}

void slicing_free(struct slicing *slicing)
{
	if (!slicing)
		return;
	snapshot_free(slicing->snapshot);
	memory_release_argument(slicing->retained[0]);
	memory_release_argument(slicing->retained[1]);
	object_drop(slicing->program_event);
	free(slicing);
}
