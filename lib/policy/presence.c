#include "lib/policy/presence.h"

const char *const presence_names[] = {
	[PRESENCE_ACTIVE] = "active",
	[PRESENCE_INHIBITED] = "inhibited",
	[PRESENCE_UNKNOWN] = "unknown",
	[PRESENCE_IDLE] = "idle",
};

struct presence presence_combine(struct presence a, struct presence b)
{
	return a.state < b.state || (a.state == b.state && a.since_ns > b.since_ns) ? a : b;
}

struct presence presence_at_seat(enum seat_use use, struct presence reported, bool has_compositor,
				 int64_t switched_ns)
{
	if (use == SEAT_GREETER)
		return (struct presence){ PRESENCE_NOBODY, 0 };
	/* A session in the background gets no input, so whoever switches to it finds it long idle. */
	if (reported.state == PRESENCE_IDLE)
		return (struct presence){ PRESENCE_IDLE, MAX(reported.since_ns, switched_ns) };
	if (reported.state < PRESENCE_UNKNOWN)
		return reported;
	return (struct presence){ use == SEAT_DESKTOP || has_compositor ? PRESENCE_UNKNOWN : PRESENCE_NOBODY,
				  0 };
}

int64_t presence_away_ns(struct presence presence, int64_t away_after_ns)
{
	if (presence.state == PRESENCE_IDLE)
		return presence.since_ns + away_after_ns;
	return presence.state == PRESENCE_NOBODY ? 0 : INT64_MAX;
}
