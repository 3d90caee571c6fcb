/* Whether somebody is at the machine, as pure decisions. */
#pragma once

#include "base/base.h"

/* From the most present to the least. */
enum presence_state {
	PRESENCE_ACTIVE,
	PRESENCE_INHIBITED, /* no input, but a program keeps the screen on */
	PRESENCE_UNKNOWN,
	PRESENCE_IDLE,
	PRESENCE_NOBODY, /* there is no desktop to be at; no agent says this */
};

/* As in ReportPresence. */
extern const char *const presence_names[PRESENCE_NOBODY];

struct presence {
	enum presence_state state;
	int64_t since_ns; /* the last input, if it is idle */
};

enum seat_use {
	SEAT_VACANT,  /* no session is active, or there are no seats at all */
	SEAT_GREETER, /* a login screen */
	SEAT_TEXT,    /* by logind's word, which startx and some compositors do not correct */
	SEAT_DESKTOP,
};

/* The more present of the two. */
struct presence presence_combine(struct presence a, struct presence b);

/*
 * `reported` is what the agents of the seat's user say together, and PRESENCE_NOBODY if there are none.
 * switched_ns is when the active session last changed.
 */
struct presence presence_at_seat(enum seat_use use, struct presence reported, bool has_compositor,
				 int64_t switched_ns);

/* From when it counts as away, if nothing changes. INT64_MAX for never. */
int64_t presence_away_ns(struct presence presence, int64_t away_after_ns);
