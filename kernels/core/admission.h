/* Decides how a launch gets to the device. */
#pragma once

#include "kernels/core/exports.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_GATE (-1)

enum route {
	ROUTE_DIRECT, /* straight to the driver */
	ROUTE_RIDE,   /* straight to the driver, behind an earlier launch's gate */
	ROUTE_GATED,  /* behind a gate of its own, and in slices if it can be cut */
};

struct admission_facts {
	int64_t slice_ns;
	int share;
	int64_t estimate_ns;	 /* negative: unknown */
	int64_t since_sample_ns; /* since a launch like this one was last measured */
	int64_t backlog_ns;	 /* ungated work that may still be on the device */
	int64_t untracked_ns;	 /* work on this queue since its last tracked launch */
	int64_t debt_ns;	 /* how far the share clock is ahead */
	int64_t gate_load_ns;	 /* work behind the queue's closed gate, or NO_GATE */
	bool shows_start; /* the runtime tells when ungated work is on the device, and not being compiled */
	bool has_timestamps, watched_for_hangs, user_event_pending, program_wants_event;
};

struct admission {
	enum route route;
	bool tracked;  /* the worker follows it to its end */
	bool measured; /* and learns its cost */
};

/* Whether a launch is short enough to run whole. */
bool admission_is_short(int64_t estimate_ns, int64_t slice_ns);

struct admission admit(const struct admission_facts *facts);
