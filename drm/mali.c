/* Arm's own driver, kbase, in the kernels of board makers. It has no DRM node. */
#include "drm/backend.h"

static const struct log_signature signatures[] = {
	{ "JS: Job Hard-Stopped", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "[%d] Iterator PROGRESS_TIMER timeout|%sof ctx %p_", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "AS_ACTIVE bit stuck", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	/* The driver has stopped the job, and says so again. */
	DETAIL_LINE("t6xx: GPU fault 0x4002 "),
	{ "t6xx: GPU fault 0x", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "error detected from slot ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "Unhandled Page fault in AS|%spid: %p", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "GPU Fault 0x", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "Ctx %p_%d Group %d CSG %d CSI: ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },

	{ "Preparing to soft-reset GPU", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "Resetting GPU (allowing up to", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM },
	{ "Reset complete", GPU_EVENT_RECOVERED, GPU_RESET_WHOLE, 0 },
	{ "Failed to hard-reset the GPU", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "Soft-reset failed", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "L2 power up failed after the soft-reset", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "MCU Re-init failed even after", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	DETAIL_LINE("Failed to soft-reset GPU"),
	{ 0 },
};

const struct gpu_backend mali_backend = {
	.driver = "mali",
	.signatures = signatures,
	.log_aliases = { "mali_kbase", "mali-bifrost" },
};
