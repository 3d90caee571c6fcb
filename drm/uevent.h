/* What a uevent of a DRM node says about a reset. */
#pragma once

#include "drm/log.h"

/* Its properties; empty where it has none. */
struct gpu_uevent_properties {
	const char *wedged, *reset, *error, *pid, *task;
};

struct gpu_uevent {
	struct gpu_event event;
	bool counts_as_reset; /* one event of each reset does */
	bool may_rebind, may_reset_bus;
};

/* False for an event that is about something else. */
bool gpu_uevent_parse(const struct gpu_uevent_properties *uevent, struct gpu_uevent *ret);
