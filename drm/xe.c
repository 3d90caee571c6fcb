#include "drm/backend.h"

const struct gpu_backend xe_backend = {
	.driver = "xe",
	.priority_note = "not supported by this driver: a queue's priority is fixed when the program creates it",
	.engine_directories = "tile*/gt*/engines/*",
	.timeouts = {
		[GPU_TIMEOUT_PREEMPT] = { "preempt_timeout_us", 1 },
		[GPU_TIMEOUT_TIMESLICE] = { "timeslice_duration_us", 1 },
		[GPU_TIMEOUT_JOB] = { "job_timeout_ms", 1000 },
	},
};
