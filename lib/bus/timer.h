/* A one-shot timer on the event loop, in the nanoseconds of now_ns(). */
#pragma once

#include "base/base.h"

#include <systemd/sd-event.h>

struct timer {
	sd_event *event;
	void (*expired)(void *owner);
	void *owner;
	sd_event_source *source;
	int64_t due_ns; /* 0: not set */
};

static inline struct timer timer_make(sd_event *event, void (*expired)(void *owner), void *owner)
{
	return (struct timer){ .event = event, .expired = expired, .owner = owner };
}

void timer_set(struct timer *timer, int64_t due_ns);

/* Leaves a timer alone that is set for earlier. */
void timer_set_by(struct timer *timer, int64_t due_ns);

/* Also frees what the timer holds. */
void timer_stop(struct timer *timer);
