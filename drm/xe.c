#include "drm/backend.h"

static const struct log_signature signatures[] = {
	{ "Timedout job: %sflags=0x%x| in %n [%p]", GPU_NEWS_HANG, GPU_RESET_CONTEXT, 0 },
	{ "Engine reset: |engine_class=%e,", GPU_NEWS_HANG, GPU_RESET_CONTEXT, 0 },
	{ "GuC engine reset request failed on ", GPU_NEWS_HANG, GPU_RESET_NONE, 0 },
	{ "Schedule disable failed to respond", GPU_NEWS_HANG, GPU_RESET_NONE, 0 },
	{ "Engine memory CAT error|%sclass=%e,", GPU_NEWS_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "Engine memory cat error|%sclass=%e,", GPU_NEWS_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "SIGID=%d %sFault response: Unsuccessful", GPU_NEWS_FAULT, GPU_RESET_NONE, 0 },
	{ "Fault response: Unsuccessful", GPU_NEWS_FAULT, GPU_RESET_NONE, 0 },

	{ "trying reset", GPU_NEWS_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "reset started", GPU_NEWS_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "reset done", GPU_NEWS_RECOVERED, GPU_RESET_WHOLE, 0 },
	{ "reset failed (", GPU_NEWS_FAILED, GPU_RESET_WHOLE, 0 },
	{ "CRITICAL: Xe has declared device %D as wedged", GPU_NEWS_FAILED, GPU_RESET_NONE, LOG_UNIQUE },
	{ 0 },
};

const struct gpu_backend xe_backend = {
	.driver = "xe",
	.priority_note = "not supported by this driver: a queue's priority is fixed when the program creates it",
	.engine_directories = "tile*/gt*/engines/*",
	.timeouts = {
		[GPU_TIMEOUT_PREEMPT] = { "preempt_timeout_us", 1 },
		[GPU_TIMEOUT_TIMESLICE] = { "timeslice_duration_us", 1 },
		[GPU_TIMEOUT_JOB] = { "job_timeout_ms", 1000 },
	},
	.signatures = signatures,
};
