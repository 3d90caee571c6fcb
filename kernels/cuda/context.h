/*
 * A context of the program's, and our events in it. Those go with the context, so they are never destroyed,
 * and never touched afterwards. Under front_end_lock, unless a function says otherwise.
 */
#pragma once

#include "kernels/core/wait.h"
#include "kernels/cuda/allocation.h"

#define CONTEXTS_MAX 64

struct device {
	struct core_device core;
	struct backlog backlog;
	bool can_preempt;
};

/* Launches since the last timed one. */
struct riders {
	int64_t length_ns;
	uint64_t items;
	struct page_kernel *first; /* that is not known to have ended well */
};

/* A launch between two events. */
struct timed_launch {
	void *start, *end;
	struct ticket ticket;
	struct page_kernel *counters, *first_rider;
	const void *stream_key;
	uint64_t items; /* with its riders' */
	int64_t call_ns;
	int64_t running_ns; /* since when its stream is known to have reached it */
	TAILQ_ENTRY(timed_launch) link;
};

struct context {
	void *handle; /* NULL: the entry is free */
	uint64_t id;
	struct device *device;
	struct allocation_list allocations;

	TAILQ_HEAD(, timed_launch) in_flight, spare;
	unsigned timed_count;
	unsigned generation; /* of its events */
	struct riders riders;
	void *base;	 /* the event from which times are taken */
	int64_t base_ns; /* 0: it has not been recorded */

	bool has_faulted;
	struct page_kernel *last_launched;
	int64_t good_wait_ns;	   /* when the last wait that succeeded had begun */
	const void *good_wait_key; /* its stream; NULL for all */
};

extern struct context contexts[CONTEXTS_MAX];

/* Finds or makes the record of a stream's context. NULL if there can be none. */
struct context *context_of_stream(void *stream);
struct context *context_find(const void *handle);

/* For an allocation that the current context would free. It takes the lock. */
struct allocation_list *context_allocations(void);

/* NULL if the driver gives no more events. */
struct timed_launch *context_take_spare(struct context *context);

/* After an error, which may mean that the events are gone. It gives up on what is in flight. */
void context_drop_events(struct context *context);

/* For a context that is gone. */
void context_forget(struct context *context);

/* Tells apart the streams that threads all know by one handle. It needs no lock. */
const void *stream_key(void *stream);
