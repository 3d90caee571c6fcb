#include "kernels/vulkan/direct.h"

#include "kernels/control/share.h"
#include "kernels/core/worker.h"

/* Untracked work that nothing has followed for so long gets a fence, or it could hang unseen. */
#define UNWATCHED_NS (50 * NS_PER_MS)
/* Stamps cost more than a launch's event does, so they are this much rarer. */
#define SAMPLE_SPACING 32

static struct portion all_of(const struct submission *submission)
{
	return (struct portion){ .end_buffer = submission->buffer_count, .is_first = true, .is_last = true };
}

/* Most queues of a device are never used, so they get their timers late. */
static bool is_paced(struct queue *queue)
{
	if (queue->is_paced && !queue->has_timers) {
		queue->has_timers = true;
		queue->is_paced = timers_create(queue->device, queue->family, &queue->timers);
	}
	return queue->is_paced;
}

static struct admission admit_locked(struct submission *submission, int64_t now, int64_t *ret_estimate_ns)
{
	struct queue *queue = submission->queue;
	struct core_device *core = queue->lane.device;
	struct admission_facts facts = device_facts(core, now);

	facts.shows_start = true;
	facts.untracked_ns = queue->untracked_ns;
	facts.backlog_ns += queue->untracked_ns;
	for (unsigned i = 0; i < submission->entry_count; i++) {
		struct entry *entry = &submission->entries[i];
		const struct cost *cost = cost_find(entry->step->function, entry->step->signature.key);

		facts.since_sample_ns =
			MAX(facts.since_sample_ns, (now - cost->last_sample_ns) / SAMPLE_SPACING);
		entry_estimate_locked(entry, submission->kept_whole, facts.slice_ns, now);
		if (facts.estimate_ns != COST_UNKNOWN)
			facts.estimate_ns = entry->estimate_ns == COST_UNKNOWN
						    ? COST_UNKNOWN
						    : facts.estimate_ns + entry->estimate_ns;
	}

	struct admission admission = admit(&facts);
	if (admission.tracked && !queue_has_room(queue))
		admission.route = ROUTE_GATED;
	if (admission.route == ROUTE_DIRECT)
		device_note_direct(core, &facts, now);
	admission.measured = admission.route == ROUTE_GATED || facts.share < SHARE_FULL ||
			     facts.since_sample_ns > facts.slice_ns / 4;
	for (unsigned i = 0; i < submission->entry_count; i++) {
		const struct step *step = submission->entries[i].step;
		struct cost *cost = cost_find(step->function, step->signature.key);

		cost->last_launch_ns = now;
		if (admission.measured)
			cost->last_sample_ns = step->function->last_sample_ns = now;
	}
	if (!admission.tracked)
		queue->untracked_ns += facts.estimate_ns;
	*ret_estimate_ns = facts.estimate_ns;
	return admission;
}

static VkResult send_tracked(struct run run)
{
	struct portion portion = all_of(run.submission);

	portion.stamps = run.has_stamps ? STAMPS_AROUND : STAMPS_NONE;
	run.entries = run.submission->entries;
	run.entry_count = run.submission->entry_count;
	run.is_direct = true;
	const VkResult result = queue_send_run(run.submission->queue, run, portion);
	worker_note_work(false);
	return result;
}

static VkResult admit_and_send(struct submission *submission)
{
	struct queue *queue = submission->queue;
	struct page_device *counters = queue->lane.device->counters;
	const int64_t now = now_ns();
	int64_t estimate_ns;

	pthread_mutex_lock(&core_lock);
	const struct admission admission = admit_locked(submission, now, &estimate_ns);
	pthread_mutex_unlock(&core_lock);
	submission->is_gated = admission.route == ROUTE_GATED;
	if (submission->is_gated)
		return DIRECT_GATED;

	struct page_kernel *kernel =
		entries_main_function(submission->entries, submission->entry_count)->counters;
	entries_count(submission->entries, submission->entry_count);
	/* All such work that is still to run is about a slice. */
	counters->finished_items += entries_items(submission->entries, submission->entry_count);
	kernel->busy_ns += admission.measured ? 0 : estimate_ns;
	if (admission.tracked) {
		share_book(&counters->paid_until_ns, job_share(now), estimate_ns, now);
		return send_tracked((struct run){ .submission = submission,
						  .counters = kernel,
						  .name = kernel->name,
						  .has_stamps = admission.measured,
						  .estimate_ns = estimate_ns });
	}
	counters->busy_ns += estimate_ns;
	queue_note_untracked(queue, kernel->name, now);
	return submission_send(submission, queue->handle, all_of(submission), NULL);
}

VkResult direct_try(struct submission *submission)
{
	const struct device *device = submission->device;
	const bool is_left_alone =
		!job_is_managed() || device->early_waits > 0 || instance_serves_opencl(device->instance);
	const bool is_in_turn = submission_may_go(submission, false);

	if (!is_in_turn && !((is_left_alone || device->is_hurried) && submission_may_go(submission, true)))
		return DIRECT_WAITING;
	if (is_left_alone || !is_in_turn || submission->entry_count == 0 || !is_paced(submission->queue))
		return submission_send(submission, submission->queue->handle, all_of(submission), NULL);
	return submission->is_gated ? DIRECT_GATED : admit_and_send(submission);
}

static void account(const struct run *run, bool has_failed)
{
	struct core_device *core = run->submission->queue->lane.device;
	const int64_t now = now_ns(), slice_ns = device_slice_ns(core),
		      seen_ns = run->last_seen_ns - run->running_ns;
	struct measurement measurement = measured_by_host(run->estimate_ns);
	const bool is_measured =
		!has_failed && run->has_stamps && meter_measure(core, run_read_times(run), &measurement);

	meter_discount_stop(core, &measurement, now);
	meter_settle(core, &measurement, run->estimate_ns, now);
	if (is_measured)
		entries_learn(run->entries, run->entry_count, &measurement, slice_ns, true);
	/* What a buffer holds can make a dispatch long. If it only waited, its slices will show that. */
	if (!run->has_stamps && seen_ns > long_beyond_doubt_ns(slice_ns))
		entries_learn(run->entries, run->entry_count, &(struct measurement){ .took_ns = seen_ns },
			      slice_ns, false);
}

bool direct_collect(struct queue *queue)
{
	const unsigned done_before = queue->runs_done;

	for (const struct run *run; (run = queue_oldest_run(queue)) && run->is_direct;
	     queue_end_oldest_run(queue)) {
		const enum piece_state state = run_poll(run);

		if (state < PIECE_DONE)
			break;
		if (run->entry_count > 0)
			account(run, state == PIECE_FAILED);
	}
	return queue->runs_done != done_before;
}

static void follow_untracked(struct queue *queue)
{
	const VkSubmitInfo empty = { .sType = TYPE(SUBMIT_INFO) };

	if (queue->last_untracked_ns == 0 || queue->device->is_lost || !queue_has_room(queue))
		return;
	struct submission *submission = submission_new(queue->device, queue, (struct batch){ .one = &empty });
	queue->last_untracked_ns = 0;
	if (submission)
		send_tracked((struct run){ .submission = submission,
					   .counters = &job_page->other_kernels,
					   .name = queue->last_untracked_name });
	object_drop(submission);
}

void direct_watch(struct queue *queue, struct pass *pass)
{
	const int64_t untracked_ns = queue->last_untracked_ns;
	struct run *run = queue_oldest_run(queue);

	if (run && run->is_direct) {
		run->running_ns = run->running_ns ?: pass->now_ns;
		run->last_seen_ns = pass->now_ns;
		pass_note_on_device(pass, queue->lane.device, run->name, run->running_ns);
	}
	if (untracked_ns == 0 || pass->now_ns - untracked_ns < UNWATCHED_NS)
		return;
	if (pthread_mutex_trylock(&queue->lock) != 0) {
		/* The program is waiting for the queue to be idle. */
		pass_note_on_device(pass, queue->lane.device, queue->last_untracked_name, untracked_ns);
		return;
	}
	follow_untracked(queue);
	pthread_mutex_unlock(&queue->lock);
}
