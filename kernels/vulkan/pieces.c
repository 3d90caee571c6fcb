#include "kernels/vulkan/pieces.h"

#include "kernels/vulkan/direct.h"
#include "kernels/vulkan/twin.h"

/* A dispatch that is long or unknown. It may yet run whole, as its sizing's verdict says. */
struct cut {
	struct sizing sizing;
	uint64_t total_groups, next_group;
	uint64_t groups_each; /* 0: the sizer chooses */
	struct twin *twin;
};

static struct submission *submission_of(const struct work *work)
{
	return (struct submission *)((char *)work - offsetof(struct submission, work));
}

static bool is_sliced(const struct cut *cut)
{
	return cut && cut->sizing.verdict == VERDICT_SLICED;
}

static uint64_t next_size(const struct cut *cut)
{
	const bool sizes_are_equal =
		cut->groups_each > 0 && (!cut->sizing.outgrew_slices || job_forced_slices > 1);

	return sizes_are_equal ? cut->groups_each : cut->sizing.sizer.size / (cut->sizing.items / cut->total_groups) ?: 1;
}

static enum verdict size_cut(struct cut *cut, const struct shader *shader, int64_t slice_ns)
{
	const struct sizing *sizing = &cut->sizing;
	const uint64_t wave_groups = next_size(cut), count = sizing_equal_slices(sizing, slice_ns);

	if (shader->may_wait && sizing->items <= sizing->wave)
		return WHOLE_GROUPS_MAY_WAIT;
	if (job_forced_slices > 1)
		cut->groups_each =
			MAX(howmany(cut->total_groups, job_forced_slices), shader->may_wait * wave_groups);
	else if (sizing->estimate_ns >= 0 &&
		 sizer_equal_slices(&sizing->sizer, sizing->estimate_ns, sizing_target_ns(slice_ns)) == 1)
		return WHOLE_SHORT;
	else if (count > 0)
		cut->groups_each = roundup(howmany(cut->total_groups, count), wave_groups);
	return next_size(cut) < cut->total_groups ? VERDICT_SLICED : WHOLE_ONE_WAVE;
}

static struct cut *cut_new(struct submission *submission, const struct step *step, int64_t slice_ns)
{
	const struct shader *shader = &step->pipeline->shader;
	struct cut *cut = arena_allocate(&submission->arena, sizeof(*cut));

	if (!cut)
		return NULL;
	cut->total_groups = step->items / shader->group_items;
	cut->sizing = (struct sizing){
		.function = step->function,
		.signature = step->signature,
		.items = step->items,
		.wave = gpu_wave_groups(submission->device->gpu, shader->group_items) * shader->group_items,
		/* Groups that wait for each other need all that the device may hold. */
		.wave_is_exact = shader->may_wait,
	};
	sizing_begin(&cut->sizing, slice_ns);
	cut->sizing.verdict = size_cut(cut, shader, slice_ns);
	if (is_sliced(cut) && shader->reads_group_count &&
	    !(cut->twin = twin_get(step->pipeline, step->groups)))
		cut->sizing.verdict = WHOLE_GROUP_COUNT;
	return cut;
}

/* Whether lavapipe has compiled what the piece runs; it does so within the first dispatch. */
static bool *has_run(const struct cut *cut, const struct step *step)
{
	return is_sliced(cut) && cut->twin ? &cut->twin->has_run : &step->pipeline->has_run;
}

/* A piece's `first` is the number of its groups, if it has a cut, and its `count` that of the entries it
 * ends. */
static void plan_part(struct cut *cut, const struct step *step, struct piece *piece)
{
	const uint64_t left = cut->total_groups - cut->next_group;

	if (cut->twin && !cut->twin->handle)
		cut->sizing.verdict = WHOLE_GROUP_COUNT;
	piece->first = is_sliced(cut) ? MIN(next_size(cut), left) : left;
	piece->count = piece->first == left;
	piece->items = piece->first * step->pipeline->shader.group_items;
	piece->estimate_ns = is_sliced(cut) ? sizer_estimate_ns(&cut->sizing.sizer, piece->items)
					    : MAX(cut->sizing.estimate_ns, 0);
	piece->may_compile = !*has_run(cut, step);
	piece->name = step->function->name;
}

/* Whether the buffer that has this entry is divided before it. */
static bool is_inside_buffer(const struct submission *submission, unsigned index, uint64_t group)
{
	const struct entry *entry = &submission->entries[index];

	return index < submission->entry_count &&
	       (group > 0 || (index > 0 && entry[-1].buffer == entry->buffer));
}

/* Takes short steps until they fill a slice, or one step of any other kind. */
static void plan_steps(struct submission *submission, struct piece *piece, int64_t slice_ns)
{
	struct entry *entries = submission->entries + submission->next_entry;
	const bool takes_all = submission->kept_whole != VERDICT_SLICED;
	const bool starts_inside = is_inside_buffer(submission, submission->next_entry, 0);

	pthread_mutex_lock(&core_lock);
	for (; piece->count < submission->entry_count - submission->next_entry; piece->count++) {
		struct entry *entry = &entries[piece->count];

		/* With no time, since a silence before it has been dealt with by holding it. */
		entry_estimate_locked(entry, submission->kept_whole, slice_ns, 0);
		if (piece->count > 0 && !takes_all &&
		    ((starts_inside && entry->buffer != entries->buffer) || entries->verdict != WHOLE_SHORT ||
		     entry->verdict != WHOLE_SHORT ||
		     piece->estimate_ns + entry->estimate_ns > sizing_target_ns(slice_ns)))
			break;
		piece->estimate_ns += MAX(entry->estimate_ns, 0);
		piece->may_compile |= entry->estimate_ns == COST_UNKNOWN;
	}
	pthread_mutex_unlock(&core_lock);
	piece->items = entries_items(entries, piece->count);
	piece->name = entries_main_function(entries, piece->count)->name;
}

static bool plan_piece(struct work *work, struct piece *piece)
{
	struct submission *submission = submission_of(work);
	const struct entry *entry = &submission->entries[submission->next_entry];
	const int64_t slice_ns = device_slice_ns(work->lane->device);

	if (!queue_has_room(submission->queue) || (work->pieces_out > 0 && submission->awaits_measurement))
		return false;
	if (!submission->cut)
		plan_steps(submission, piece, slice_ns);
	if (!submission->cut && entry->verdict == VERDICT_SLICED && !submission->device->is_lost) {
		submission->cut = cut_new(submission, entry->step, slice_ns);
		if (!submission->cut)
			submission->entries[submission->next_entry].verdict = WHOLE_REFUSED;
	}

	struct cut *cut = submission->cut;
	if (cut && cut->twin && !cut->twin->is_settled)
		return false;
	if (cut)
		plan_part(cut, entry->step, piece);
	piece->may_compile &= work->lane->device->is_cpu;
	piece->is_last = submission->next_entry + piece->count == submission->entry_count ||
			 submission->device->is_lost;
	if (submission->device->is_lost)
		piece->estimate_ns = 0;
	return true;
}

static VkResult record(struct submission *submission, const struct piece *piece,
		       const struct portion *portion, const struct command *first, const struct command *end)
{
	const struct device *device = submission->device;
	const struct step *step = submission->entries[submission->next_entry].step;
	const struct cut *cut = submission->cut;
	const struct log *log = portion->replayed;
	const struct timer *timer = queue_next_timer(submission->queue);
	VkCommandBuffer buffer = timer->replay;
	const VkResult result = own_buffer_begin(device, buffer);

	if (result < 0)
		return result;
	if (portion->stamps == STAMPS_INSIDE)
		timer_record_start(device, timer, buffer);
	if (!first)
		replay_reset(&submission->replay);
	if (first && !replay_state(&submission->replay, log, first, buffer))
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	first = first ?: log->commands;
	if (is_sliced(cut)) {
		replay_commands(log, first, step->command, buffer);
		if (cut->twin)
			device->CmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, cut->twin->handle);
		replay_groups(device, step, cut->next_group, piece->first, buffer);
		first = piece->count > 0 ? step->command->next : end;
	}
	replay_commands(log, first, end, buffer);
	if (portion->stamps == STAMPS_INSIDE)
		timer_record_end(device, timer, buffer);
	return device->EndCommandBuffer(buffer);
}

/* Buffers that the piece covers go as they are. It has a part of one at most, which is replayed. */
static VkResult send_portion(struct submission *submission, const struct piece *piece, struct run run)
{
	const struct entry *entries = submission->entries;
	const unsigned first = submission->next_entry, end = first + piece->count;
	const uint64_t first_group = submission->cut ? submission->cut->next_group : 0;
	const bool starts_inside = is_inside_buffer(submission, first, first_group);
	const bool ends_inside = is_inside_buffer(submission, end, piece->count == 0);
	struct portion portion = {
		.is_first = first == 0 && first_group == 0,
		.is_last = piece->is_last,
		.stamps = STAMPS_AROUND,
		.end_buffer = piece->is_last ? submission->buffer_count : entries[end].buffer + ends_inside,
		.replayed_buffer = entries[ends_inside ? end : first].buffer,
	};

	portion.first_buffer = portion.is_first ? 0 : entries[first].buffer;
	if (starts_inside || ends_inside) {
		portion.replayed = submission->logs[portion.replayed_buffer];
		portion.stamps =
			portion.end_buffer - portion.first_buffer == 1 ? STAMPS_INSIDE : STAMPS_AROUND;
		const VkResult result = record(submission, piece, &portion,
					       starts_inside ? entries[first].step->command : NULL,
					       ends_inside ? entries[end].step->command : NULL);
		if (result < 0)
			return result;
	}
	return queue_send_run(submission->queue, run, portion);
}

static void move_on(struct submission *submission, const struct piece *piece, const struct run *run)
{
	struct cut *cut = submission->cut;

	if (!cut)
		entries_count(run->entries, run->entry_count);
	else if (cut->next_group == 0)
		run->counters->launches[cut->sizing.verdict]++;
	if (cut)
		cut->next_group += piece->first;
	submission->awaits_measurement =
		piece->estimate_ns == 0 ||
		(cut && piece->count == 0 && !cut->groups_each && !cut->sizing.sizer.steady);
	submission->next_entry += piece->count;
	submission->cut = piece->count > 0 ? NULL : cut;
}

/* A piece that cannot be sent has no run, and fails when it is polled. */
static bool send_piece(struct piece *piece)
{
	struct submission *submission = object_hold(submission_of(piece->work));
	struct queue *queue = submission->queue;
	struct run run = { .submission = submission,
			   .entries = submission->entries + submission->next_entry,
			   .entry_count = MAX(piece->count, 1),
			   .cut = submission->cut };
	struct run *place = &queue->runs[queue->runs_sent % TIMERS];

	run.counters = entries_main_function(run.entries, run.entry_count)->counters;
	pthread_mutex_lock(&queue->device->sending);
	if (!queue->device->is_lost) {
		const VkResult result = send_portion(submission, piece, run);

		if (result < 0)
			device_lose(queue->device, result, run.counters);
		else
			piece->handle = place;
	}
	pthread_mutex_unlock(&queue->device->sending);
	if (piece->handle)
		move_on(submission, piece, &run);
	if (piece->is_last)
		queue_release(queue);
	return true;
}

static enum piece_state poll_piece(struct piece *piece)
{
	struct queue *queue = submission_of(piece->work)->queue;

	if (!piece->handle)
		return PIECE_FAILED;
	direct_collect(queue);
	return piece->handle == queue_oldest_run(queue) ? run_poll(piece->handle) : PIECE_SENT;
}

static struct span read_times(const struct piece *piece)
{
	return run_read_times(piece->handle);
}

static void learn(const struct piece *piece, const struct run *run, struct measurement measurement)
{
	const int64_t slice_ns = device_slice_ns(piece->work->lane->device);
	const struct part part = { piece->items, piece->estimate_ns, piece->count > 0, piece->may_compile,
				   piece->overlaps };

	if (run->entries->verdict == WHOLE_SHORT && run->entry_count < run->submission->entry_count) {
		job_page->slices++;
		counter_raise_to(&job_page->longest_slice_ns, measurement.took_ns);
	}
	if (!run->cut) {
		entries_learn(run->entries, run->entry_count, &measurement, slice_ns, !piece->may_compile);
		return;
	}
	/* The device's clock counts the compiler's time too. */
	if (piece->may_compile)
		measurement.timing = TIMED_BY_HOST;
	*has_run(run->cut, run->entries->step) = true;
	sizing_learn(&run->cut->sizing, part, &measurement, slice_ns);
}

static void end_piece(const struct piece *piece, const struct measurement *measurement)
{
	struct submission *submission = submission_of(piece->work);

	if (measurement)
		learn(piece, piece->handle, *measurement);
	if (piece->handle)
		queue_end_oldest_run(submission->queue);
	object_drop(submission);
}

void pieces_start(struct submission *submission)
{
	static const struct work_calls calls = { plan_piece, send_piece, poll_piece, read_times, end_piece };

	pthread_mutex_lock(&core_lock);
	submission->work = (struct work){ .calls = &calls, .lane = &submission->queue->lane };
	pthread_mutex_unlock(&core_lock);
	pacer_add(&submission->work);
}
