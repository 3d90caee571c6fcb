#include "drm/backend.h"

static const struct log_signature signatures[] = {
	{ "job timeout|: pid=%p, comm=%n, seqno=", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "CSG slot %d progress timeout", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "FW ping timeout", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_DRIVER },
	{ "CS_FATAL: pid=%p, comm=%N%$", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "CSG_PROGRESS_TIMER_EVENT: pid=%p, comm=%N%$", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "CSG %d update request timedout", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "AS_ACTIVE bit stuck", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "CSG slot %d CS slot: ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "Unhandled Page fault in AS", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "GPU Fault 0x", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "Failed to boot MCU after reset", GPU_EVENT_LOST, GPU_RESET_WHOLE, LOG_DRIVER },
	{ 0 },
};

static const struct gpu_compute compute = {
	.rusticl_driver = "panfrost",
	.hang_note = "5s",
};

const struct gpu_backend panthor_backend = {
	.driver = "panthor",
	.compute = &compute,
	.signatures = signatures,
};
