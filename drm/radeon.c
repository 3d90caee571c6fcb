#include "drm/backend.h"

static const struct log_signature signatures[] = {
	/* Both come twice a second until the reset. */
	{ "ring %e stalled for more than ", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM },
	{ "GPU lockup |%son ring %e)", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM },
	{ "GPU fault detected: ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "GPU softreset", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	/* Also on hibernation. */
	{ "GPU pci config reset", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, LOG_FOLLOW_UP },
	{ "GPU reset succeed", GPU_EVENT_RECOVERED, GPU_RESET_WHOLE, 0 },
	{ "GPU reset failed%$", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "failed to reset GPU", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ 0 },
};

static const struct gpu_compute compute = {
	.rusticl_driver = "radeonsi",
};

const struct gpu_backend radeon_backend = {
	.driver = "radeon",
	.compute = &compute,
	.signatures = signatures,
};
