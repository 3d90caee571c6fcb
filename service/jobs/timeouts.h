/* Sets a GPU's scheduler timeouts, and remembers the driver's own values. It calls the driver. */
#pragma once

#include "drm/timeouts.h"

/* 0 puts the driver's value back. Returns negative errno, as gpu_timeouts_write() does. */
int timeouts_apply(const struct gpu *gpu, enum gpu_timeout kind, int64_t value_ns);
