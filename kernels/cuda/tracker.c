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
#define OVERTAKEN (-1)

struct reading {
	bool has_started;
	float length_ms, start_ms;
};

/*
 * The driver is asked without our lock. It blocks a query while a thread loads a module, which waits for that
 * GPU's work, and that work may wait for a launch on another GPU.
 */
static unsigned unlock(const struct context *context)
{
	const unsigned generation = context->generation;

	pthread_mutex_unlock(&front_end_lock);
	return generation;
}

/* Returns the result, or OVERTAKEN if the context must now be left alone. */
static int relock(const struct context *context, unsigned generation, int result)
{
	pthread_mutex_lock(&front_end_lock);
	return context->generation == generation && !suspension_is_on() ? result : OVERTAKEN;
}

static int read_events(const struct context *context, const struct timed_launch *timed, struct reading *ret)
{
	void *start = timed->start, *end = timed->end, *base = context->base_ns ? context->base : NULL;
	const bool was_running = timed->running_ns;
	const unsigned generation = unlock(context);
	int result = DRIVER_CALL(driver.query_event, end)
			     ?: DRIVER_CALL(driver.get_elapsed_ms, &ret->length_ms, start, end);

	if (result == 0 && base)
		result = DRIVER_CALL(driver.get_elapsed_ms, &ret->start_ms, base, start);
	ret->has_started =
		result == DRIVER_NOT_READY && !was_running && DRIVER_CALL(driver.query_event, start) == 0;
	return relock(context, generation, result);
}

static struct span place_span(struct context *context, struct timed_launch *timed, struct reading reading,
			      int64_t now_ns)
{
	const int64_t length_ns = (int64_t)((double)reading.length_ms * NS_PER_MS);
	const int64_t start_ns = context->base_ns
					 ? context->base_ns + (int64_t)((double)reading.start_ms * NS_PER_MS)
					 : now_ns - length_ns;

	if (!context->base_ns || reading.start_ms > BASE_LIFE_MS) {
		void *old = context->base;

		context->base = timed->end;
		context->base_ns = start_ns + length_ns;
		timed->end = old;
	}
	return (struct span){ start_ns, start_ns + length_ns };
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
	     timed && busy_count < BUSY_STREAMS_MAX && timed->ticket.sent_ns <= pass->now_ns; timed = next) {
		struct reading reading = { 0 };
		size_t i = 0;

		next = TAILQ_NEXT(timed, link);
		while (i < busy_count && busy_streams[i] != timed->stream_key)
			i++;
		if (i < busy_count)
			continue;

		const int result = read_events(context, timed, &reading);
		if (result == DRIVER_NOT_READY) {
			busy_streams[busy_count++] = timed->stream_key;
			if (reading.has_started)
				timed->running_ns = pass->now_ns;
			watch(context, timed, pass);
		} else if (result == 0) {
			finish(context, timed, place_span(context, timed, reading, pass->now_ns),
			       pass->now_ns);
			pass->moved = true;
		} else {
			return result;
		}
	}
	if (!context->riders.first || !context->base_ns)
		return 0;

	/* Any event shows the fault of a launch that has none. */
	void *base = context->base;
	const unsigned generation = unlock(context);
	return relock(context, generation, DRIVER_CALL(driver.query_event, base));
}

static bool follow_context(struct context *context, struct pass *pass)
{
	if (!context->handle || context->has_faulted ||
	    (TAILQ_EMPTY(&context->in_flight) && !context->riders.first))
		return false;
	if (!suspension_begin_queries())
		return true;

	void *handle = context->handle;
	const uint64_t id = context->id;
	const unsigned generation = unlock(context);
	const bool is_gone = driver_context_id(handle) != id;
	const int entered = is_gone ? 0 : driver_enter_context(handle);
	const int error = relock(context, generation, is_gone) ?: follow_launches(context, pass);

	if (error != OVERTAKEN && is_gone)
		context_forget(context);
	else if (error != OVERTAKEN && error && !fault_check(context, error))
		context_drop_events(context);
	if (!is_gone)
		driver_leave_context(entered);
	suspension_end_queries();
	return !TAILQ_EMPTY(&context->in_flight);
}

static bool advance(struct pass *pass)
{
	bool follows_work = false;

	if (!front_end_is_active)
		return false;

	const bool has_entered = front_end_enter(NULL);
	pthread_mutex_lock(&front_end_lock);
	for (struct context *context = contexts; context < contexts + CONTEXTS_MAX; context++)
		follows_work |= follow_context(context, pass);
	pthread_mutex_unlock(&front_end_lock);
	if (has_entered)
		front_end_leave();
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
