/*
 * The ways to learn that a session is idle. Each asks its display server for an alarm, so none sees any
 * input, and none wakes the agent while the user works.
 */
#pragma once

#include "base/base.h"
#include "service/agent/peer.h"

struct activity {
	sd_event *event;
	uint32_t quiet_ms; /* without input, after which the session is idle */
	void (*changed)(void *data);
	void *data;

	bool is_known;
	int64_t idle_since_ns; /* 0: it is in use */

	/*
	 * Whether a program asks the display server to stay awake. Called now and then while idle; may be
	 * NULL.
	 */
	bool (*is_inhibited)(struct activity *activity);
};

/* For the back ends. */
static inline void activity_set(struct activity *activity, bool is_idle)
{
	activity->is_known = true;
	activity->idle_since_ns = is_idle ? now_ns() - activity->quiet_ms * NS_PER_MS : 0;
	activity->changed(activity->data);
}

/*
 * Each may be used once, and returns negative errno. Where the desktop lacks what it takes, the activity
 * stays unknown. The event loop ends with -ECONNRESET when a display server does.
 */
int activity_from_mutter(struct activity *activity, sd_bus *session);
int activity_from_wayland(struct activity *activity);
int activity_from_x11(struct activity *activity);

/* Whether a program has asked logind, GNOME or KDE to keep the session from going idle. */
bool inhibitors_are_held(sd_bus *system, sd_bus *session);
