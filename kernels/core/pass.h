/* One pass of the worker over everything that is outstanding. */
#pragma once

#include "kernels/control/turn.h"
#include "kernels/core/device.h"

struct pass {
	int64_t (*clock)(void); /* for the time after a call to a driver, which may be slow */
	struct turn_table *turn_table;
	int64_t now_ns;		/* at its start */
	int64_t deadline_ns;	/* of the next pass */
	bool moved;		/* something finished or became ready */
	bool awaits_dependency; /* held work may become ready with no wake-up, so look again soon */

	int64_t oldest_since_ns; /* the work that has been on a device for longest */
	const char *oldest_name;
	const struct core_device *oldest_device;
};

static inline void pass_wake_by(struct pass *pass, int64_t time_ns)
{
	pass->deadline_ns = MIN(pass->deadline_ns, time_ns);
}

/* This is the progress that the watchdog sees. The name has to last until the pass ends. */
static inline void pass_note_on_device(struct pass *pass, const struct core_device *device, const char *name,
				       int64_t since_ns)
{
	if (!pass->oldest_name || since_ns < pass->oldest_since_ns) {
		pass->oldest_name = name;
		pass->oldest_device = device;
		pass->oldest_since_ns = since_ns;
	}
}
