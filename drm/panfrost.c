#include "drm/backend.h"

static const struct log_signature signatures[] = {
	{ "gpu sched timeout, js=", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "js fault, js=", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "Unhandled Page fault in AS", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "GPU Fault 0x", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "AS_ACTIVE bit stuck", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	DETAIL_LINE("There were multiple GPU faults"),
	{ 0 },
};

static const struct gpu_compute compute = {
	.rusticl_driver = "panfrost",
	.hang_note = "500ms",
};

const struct gpu_backend panfrost_backend = {
	.driver = "panfrost",
	.compute = &compute,
	.signatures = signatures,
};
