/* Apple's GPUs, in the Asahi kernels. */
#include "drm/backend.h"

static const struct log_signature signatures[] = {
	{ "** GPU timeout nya", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "GPU fault nya", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "GPU firmware crashed", GPU_EVENT_FAILED, GPU_RESET_NONE, 0 },
	{ "Attempting recovery", GPU_EVENT_RESET_BEGUN, GPU_RESET_CONTEXT, LOG_FOLLOW_UP },
	DETAIL_LINE("Timeout count: "),
	DETAIL_LINE("Halted: "),
	DETAIL_LINE("Fault info: "),
	{ 0 },
};

static const struct gpu_compute compute = {
	.rusticl_driver = "asahi",
};

const struct gpu_backend asahi_backend = {
	.driver = "asahi",
	.compute = &compute,
	.signatures = signatures,
};
