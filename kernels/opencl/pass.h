/* One pass of the worker over everything that is outstanding. */
#pragma once

#include "kernels/opencl/launch.h"

struct pass {
	int64_t now_ns;
	int64_t deadline_ns; /* of the next pass */
	bool moved;	     /* something finished or became ready */
	bool awaits_marker;

	int64_t oldest_since_ns; /* the work that has been on a device for longest */
	const struct function *oldest;
	const struct device *oldest_device;
};

static inline void pass_wake_by(struct pass *pass, int64_t time_ns)
{
	pass->deadline_ns = MIN(pass->deadline_ns, time_ns);
}

static inline void pass_note_on_device(struct pass *pass, const struct launch *launch, int64_t since_ns)
{
	if (!pass->oldest || since_ns < pass->oldest_since_ns) {
		pass->oldest = launch->function;
		pass->oldest_device = launch->queue->device;
		pass->oldest_since_ns = since_ns;
	}
}
