/*
 * Pacing for a front end that cannot hold work back: the program's own thread waits before a launch, until
 * little is in flight and the share clock allows. The front end keeps threads out of each other's way here.
 */
#pragma once

#include "kernels/core/meter.h"

#include <sys/queue.h>

/* Of launches that are alike. It starts as all zeroes. */
struct estimate {
	int64_t length_ns;
	bool is_measured;
	unsigned suspect_launches; /* so many more are taken to wait for a later launch */
};

/* One launch, from before its wait until it is settled or cancelled. */
struct ticket {
	/* From the front end. */
	struct estimate *estimate;
	int64_t riders_ns; /* earlier launches that went without a ticket */

	bool is_booked, is_suspect, is_unmeasured, is_written_off;
	int64_t booked_ns, weight_ns, start_ns;
	int64_t held_ns, sent_ns;
	int64_t released_ns; /* when a later launch, held for most of this one's life, went on */
	LIST_ENTRY(ticket) link;
};

/* What a process has in flight on a device. It starts as all zeroes but for that. */
struct backlog {
	struct core_device *device;
	LIST_HEAD(, ticket) tickets;
	unsigned count, unmeasured_count, written_off_count;
	int64_t weight_ns;
	int64_t last_sent_ns, settled_ns;
	uint64_t last_end_ns;	      /* on the device's clock */
	const struct ticket *suspect; /* the latest in flight that may wait for a later launch */
};

/* Returns 0 once the launch may go. Until then, returns when to ask again. */
int64_t wait_until_ns(struct backlog *backlog, struct ticket *ticket, int64_t now_ns);

/* For a launch that did not go after all, or will never be measured. */
void wait_cancel(struct backlog *backlog, struct ticket *ticket, int64_t now_ns);

/* Tells that a launch has run for this long, and goes on. */
void wait_note_running(const struct ticket *ticket, int64_t length_ns);

/*
 * Charges a launch that has ended, in the worker's pass. The span is between events that the host recorded
 * around a call, which took call_ns.
 */
struct measurement wait_settle(struct backlog *backlog, struct ticket *ticket, struct span span,
			       int64_t call_ns, int64_t now_ns);
