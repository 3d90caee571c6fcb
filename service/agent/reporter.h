/* Tells the service whether the session is in use. The service does the waiting for AwayAfter=. */
#pragma once

#include "lib/bus/timer.h"
#include "lib/policy/presence.h"
#include "service/agent/activity.h"

struct reporter {
	const struct peer *service;
	sd_bus *session;
	struct activity mutter, display;
	struct timer timer; /* for the next look at the inhibitors */
	int64_t looked_ns;
	bool is_inhibited;
	int64_t inhibited_ns; /* when it last was */
	struct presence told;
	bool has_told;
	sd_bus_slot *call;
};

/* Returns negative errno. */
int reporter_start(struct reporter *reporter, const struct peer *service, sd_bus *session);

/* For a service that has just started. */
void reporter_tell_again(void *reporter);
