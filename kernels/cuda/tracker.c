#include "kernels/cuda/tracker.h"

#include "kernels/core/worker.h"
#include "kernels/cuda/fault.h"
#include "kernels/cuda/front_end.h"
#include "kernels/cuda/suspension.h"

/* Times are floats, which are exact to a tenth of a microsecond for this long. */
#define BASE_LIFE_MS 1000
#define POLL_NS (2 * NS_PER_MS)
#define UNMEASURED_POLL_NS (100 * NS_PER_US)
#define BUSY_STREAMS_MAX 32

static int read_span(struct context *context, struct timed_launch *timed, int64_t now_ns, struct span *ret)
{
	float length_ms = 0, start_ms = 0;
	int error = DRIVER_CALL(driver.get_elapsed_ms, &length_ms, timed->start, timed->end);

	if (!error && context->base_ns)
		error = DRIVER_CALL(driver.get_elapsed_ms, &start_ms, context->base, timed->start);
	if (error)
		return error;

	const int64_t length_ns = (int64_t)((double)length_ms * NS_PER_MS);
	const int64_t start_ns = context->base_ns ? context->base_ns + (int64_t)((double)start_ms * NS_PER_MS)
						  : now_ns - length_ns;
	*ret = (struct span){ start_ns, start_ns + length_ns };
	if (!context->base_ns || start_ms > BASE_LIFE_MS) {
		void *old = context->base;

		context->base = timed->end;
		context->base_ns = start_ns + length_ns;
		timed->end = old;
	}
	return 0;
}

static void finish(struct context *context, struct timed_launch *timed, struct span span, int64_t now_ns)
{
	struct device *device = context->device;
	const struct measurement measurement =
		wait_settle(&device->backlog, &timed->ticket, span, timed->call_ns, now_ns);

	device->core.counters->finished_items += timed->items;
	timed->counters->busy_ns += measurement.new_ns;
	if (device->can_preempt)
		counter_raise_to(&timed->counters->longest_whole_ns, measurement.took_ns);
	else
		job_note_whole_launch(timed->counters, WHOLE_NEVER_CUT, measurement.took_ns, true);
	TAILQ_REMOVE(&context->in_flight, timed, link);
	TAILQ_INSERT_HEAD(&context->spare, timed, link);
}

static void watch(const struct context *context, struct timed_launch *timed, struct pass *pass)
{
	const struct ticket *ticket = &timed->ticket;
	const int64_t shortest_ns = ticket->is_unmeasured ? UNMEASURED_POLL_NS : POLL_NS;

	pass_wake_by(pass, pass->now_ns + MAX((pass->now_ns - ticket->sent_ns) / 8, shortest_ns));
	if (!timed->running_ns && DRIVER_CALL(driver.query_event, timed->start) == 0)
		timed->running_ns = pass->now_ns;
	/* If it waits for a launch that the pause holds, that is no hang. */
	if (!timed->running_ns || (ticket->estimate->suspect_launches > 0 && job_is_paused(pass->now_ns)))
		return;
	wait_note_running(ticket, pass->now_ns - timed->running_ns);
	pass_note_on_device(pass, &context->device->core, timed->counters->name, timed->running_ns);
}

/* A stream ends its launches in order, so each is asked only up to its first that has not. */
static int follow_launches(struct context *context, struct pass *pass)
{
	const void *busy_streams[BUSY_STREAMS_MAX];
	size_t busy_count = 0;

	for (struct timed_launch *timed = TAILQ_FIRST(&context->in_flight), *next;
	     timed && busy_count < BUSY_STREAMS_MAX; timed = next) {
		struct span span;
		size_t i = 0;

		next = TAILQ_NEXT(timed, link);
		while (i < busy_count && busy_streams[i] != timed->stream_key)
			i++;
		if (i < busy_count)
			continue;

		const int result = DRIVER_CALL(driver.query_event, timed->end)
					   ?: read_span(context, timed, pass->now_ns, &span);
		if (result == DRIVER_NOT_READY) {
			busy_streams[busy_count++] = timed->stream_key;
			watch(context, timed, pass);
		} else if (result == 0) {
			finish(context, timed, span, pass->now_ns);
			pass->moved = true;
		} else {
			return result;
		}
	}
	/* Any event shows the fault of a launch that has none. */
	return context->riders.first && context->base_ns ? DRIVER_CALL(driver.query_event, context->base) : 0;
}

static bool follow_context(struct context *context, struct pass *pass)
{
	if (!context->handle || context->has_faulted ||
	    (TAILQ_EMPTY(&context->in_flight) && !context->riders.first))
		return false;
	if (suspension_is_on())
		return true;
	if (driver_context_id(context->handle) != context->id) {
		context_forget(context);
		return false;
	}

	const int entered = driver_enter_context(context->handle);
	const int error = follow_launches(context, pass);
	driver_leave_context(entered);
	if (error && !fault_check(context, error))
		context_drop_events(context);
	return !TAILQ_EMPTY(&context->in_flight);
}

static bool advance(struct pass *pass)
{
	static struct pass own; /* what the last look showed, for a pass that finds the lock taken */
	bool follows_work = false;

	if (!front_end_is_active)
		return false;
	if (pthread_mutex_trylock(&front_end_lock) == 0) {
		const bool has_entered = front_end_enter(NULL);

		own = (struct pass){ .now_ns = pass->now_ns, .deadline_ns = INT64_MAX };
		for (struct context *context = contexts; context < contexts + CONTEXTS_MAX; context++)
			follows_work |= follow_context(context, &own);
		pass->moved |= own.moved;
		if (has_entered)
			front_end_leave();
		pthread_mutex_unlock(&front_end_lock);
	} else {
		own.deadline_ns = pass->now_ns + UNMEASURED_POLL_NS;
		follows_work = true;
	}
	pass_wake_by(pass, own.deadline_ns);
	if (own.oldest_name)
		pass_note_on_device(pass, own.oldest_device, own.oldest_name, own.oldest_since_ns);
	return follows_work;
}

static void stop_for_good(void)
{
	front_end_is_active = false;
}

/* Handlers run last first, so the worker makes its last pass before this one. */
static void start(void)
{
	atexit(stop_for_good);
}

bool tracker_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start);
	return worker_start(driver_api, advance);
}
