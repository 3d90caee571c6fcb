#include "lib/bus/timer.h"

/* The loop's default of 250 ms would make the freezer's short pauses far too long. */
#define ACCURACY_US 1000

static int on_time(sd_event_source *source, uint64_t time_us, void *data)
{
	struct timer *timer = data;

	(void)source, (void)time_us;
	timer->due_ns = 0;
	timer->expired(timer->owner);
	return 0;
}

void timer_set(struct timer *timer, int64_t due_ns)
{
	const uint64_t due_us = howmany(due_ns, NS_PER_US);
	const int error = timer->source
				  ? sd_event_source_set_time(timer->source, due_us)
					    ?: sd_event_source_set_enabled(timer->source, SD_EVENT_ONESHOT)
				  : sd_event_add_time(timer->event, &timer->source, CLOCK_MONOTONIC, due_us,
						      ACCURACY_US, on_time, timer);

	timer->due_ns = due_ns;
	/* A lost timer could leave a job frozen, and ending thaws them all. */
	if (error < 0)
		sd_event_exit(timer->event, error);
}

void timer_set_by(struct timer *timer, int64_t due_ns)
{
	if (timer->due_ns == 0 || due_ns < timer->due_ns)
		timer_set(timer, due_ns);
}

void timer_stop(struct timer *timer)
{
	timer->source = sd_event_source_disable_unref(timer->source);
	timer->due_ns = 0;
}
