#include "kernels/cuda/launch.h"

#include "kernels/core/worker.h"
#include "kernels/cuda/fault.h"
#include "kernels/cuda/front_end.h"
#include "kernels/cuda/kernel.h"
#include "kernels/cuda/suspension.h"
#include "kernels/cuda/tracker.h"

/* Two events cost as much as a tiny kernel, so where nothing depends on each launch they are sampled. */
#define MOST_RIDERS_NS NS_PER_MS
#define SAMPLE_INTERVAL_NS (100 * NS_PER_MS)

static bool needs_timing(const struct context *context, const struct kernel *kernel, int64_t now_ns)
{
	return job_share(now_ns) < SHARE_FULL || job_page->settings.hang_timeout_ns > 0 ||
	       job_is_paused(now_ns) || !kernel->estimate.is_measured ||
	       now_ns - kernel->timed_ns > SAMPLE_INTERVAL_NS ||
	       context->riders.length_ns + kernel->estimate.length_ns > MOST_RIDERS_NS;
}

/* For a capture that began by a function which has no hook. */
static bool is_captured(void *stream)
{
	int status = 0;

	return driver.is_capturing && (driver.is_capturing(stream, &status) != 0 || status != 0);
}

static bool events_live(const struct launch *launch)
{
	return launch->context->generation == launch->generation;
}

static void give_up_timing(struct launch *launch)
{
	wait_cancel(launch->backlog, &launch->timed->ticket, now_ns());
	if (events_live(launch))
		TAILQ_INSERT_HEAD(&launch->context->spare, launch->timed, link);
	else
		free(launch->timed);
	launch->timed = NULL;
}

/* A cancelled thread would leave its ticket in the backlog, and no launch is a cancellation point. */
static void sleep_unlocked(int64_t until_ns)
{
	const struct timespec until = timespec_from_ns(until_ns);
	int state;

	pthread_mutex_unlock(&front_end_lock);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	pthread_setcancelstate(state, NULL);
	pthread_mutex_lock(&front_end_lock);
}

static void wait_for_share(struct launch *launch)
{
	for (int64_t until_ns;
	     (until_ns = wait_until_ns(launch->backlog, &launch->timed->ticket, now_ns()));) {
		sleep_unlocked(until_ns);
		if (!front_end_is_active || suspension_is_on() || !events_live(launch)) {
			give_up_timing(launch);
			return;
		}
	}
}

/* Where kernels cannot be interrupted, a frame waits for all that is in flight. */
static void note_queue(struct device *device, const struct ticket *ticket)
{
	const struct admission_facts facts = { .backlog_ns = device->backlog.weight_ns,
					       .estimate_ns =
						       ticket->estimate->length_ns + ticket->riders_ns };

	pthread_mutex_lock(&core_lock);
	device_note_direct(&device->core, &facts, ticket->sent_ns);
	pthread_mutex_unlock(&core_lock);
}

static void admit_launch(struct launch *launch, struct context *context)
{
	const int64_t now = now_ns();
	struct kernel *kernel = kernel_find(launch->function, launch->launched, launch->items,
					    context->device->core.index, now);
	struct riders *riders = &context->riders;

	launch->context = context;
	launch->generation = context->generation;
	launch->backlog = &context->device->backlog;
	launch->counters = kernel->counters;
	/* A rank that spins for a peer which is held would owe for that time, and then hold the peer up in
	 * turn. */
	if (kernel->is_collective)
		return;
	if (!needs_timing(context, kernel, now)) {
		riders->length_ns += MAX(kernel->estimate.length_ns, NS_PER_US);
		kernel->counters->busy_ns += kernel->estimate.length_ns;
		riders->items += launch->items;
		riders->first = riders->first ?: kernel->counters;
		return;
	}
	if (is_captured(launch->stream) || !tracker_start() || !(launch->timed = context_take_spare(context)))
		return;

	struct timed_launch *timed = launch->timed;
	timed->ticket = (struct ticket){ .estimate = &kernel->estimate, .riders_ns = riders->length_ns };
	timed->counters = kernel->counters;
	timed->first_rider = riders->first;
	timed->stream_key = stream_key(launch->stream);
	timed->items = launch->items + riders->items;
	*riders = (struct riders){ 0 };
	kernel->timed_ns = now;
	wait_for_share(launch);
	if (launch->timed && !context->device->can_preempt)
		note_queue(context->device, &timed->ticket);
}

/* Not under the lock: to wake a thread that waits for it would take time between the event and the launch. */
static void record_start(struct launch *launch)
{
	const int error = DRIVER_CALL(driver.record_event, launch->timed->start, launch->stream);

	if (!error)
		return;
	pthread_mutex_lock(&front_end_lock);
	if (events_live(launch) && !fault_check(launch->context, error))
		context_drop_events(launch->context);
	give_up_timing(launch);
	pthread_mutex_unlock(&front_end_lock);
}

int launch_begin(struct launch *launch)
{
	if (!front_end_join() || !job_is_managed() || !launch->function)
		return 0;
	/* Some builds of ROCm launch on this handle, but crash if an event is recorded on it. */
	if (launch->stream == LEGACY_STREAM)
		launch->stream = NULL;
	pthread_mutex_lock(&front_end_lock);

	struct context *context = suspension_is_on() ? NULL : context_of_stream(launch->stream);
	if (!context || context->has_faulted) {
		pthread_mutex_unlock(&front_end_lock);
		return 0;
	}
	admit_launch(launch, context);
	if (events_live(launch))
		context->last_launched = launch->counters;
	pthread_mutex_unlock(&front_end_lock);
	if (launch->timed)
		record_start(launch);
	return 0;
}

int launch_end(struct launch *launch, int result)
{
	struct timed_launch *timed = launch->timed;
	struct context *context = launch->context;

	if (!context)
		return result;

	/* After a failure nothing may call HIP, or the program would find another last error. */
	const int error =
		result == 0 && timed ? DRIVER_CALL(driver.record_event, timed->end, launch->stream) : result;
	const bool is_awaited = timed && timed->ticket.is_unmeasured;
	if (timed)
		timed->call_ns = now_ns() - timed->ticket.sent_ns;
	if (result == 0 && error)
		driver_forget_error();
	if (result == 0)
		launch->counters->launches[WHOLE_NEVER_CUT]++;

	pthread_mutex_lock(&front_end_lock);
	if (events_live(launch))
		fault_check(context, error);
	if (timed && (error || !events_live(launch)))
		give_up_timing(launch);
	else if (timed)
		TAILQ_INSERT_TAIL(&context->in_flight, timed, link);
	pthread_mutex_unlock(&front_end_lock);
	worker_note_work(is_awaited);
	return result;
}
