#include "drm/backend.h"

static const struct log_signature signatures[] = {
	{ "%w: offending task: %N (", GPU_EVENT_CULPRIT, GPU_RESET_NONE, 0 },
	{ "%w: hangcheck detected gpu lockup", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "%w: hangcheck recover!", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "%w: preemption timed out", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "GMU watchdog expired", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE | LOG_NO_DEVICE | LOG_DRIVER },
	{ "GMU firmware fault", GPU_EVENT_HANG, GPU_RESET_NONE,
	  LOG_UNIQUE | LOG_NO_DEVICE | LOG_SYMPTOM | LOG_DRIVER },
	{ "CP %w HW fault", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "CP %w opcode error", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "CP %w protected mode error", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "CP illegal instruction error", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "CP %w FAULT pipe", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "gpu fault ring %d fence ", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "*** gpu fault: ttbr0=", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_UNIQUE | LOG_NO_DEVICE },
	{ "*** gpu fault: iova=", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_UNIQUE | LOG_NO_DEVICE },
	{ "*** fault: iova=", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_UNIQUE | LOG_NO_DEVICE },
	DETAIL_LINE("%w: %sed fence: "),
	DETAIL_LINE("%w: offending task: unknown"),
	{ 0 },
};

static const struct gpu_compute compute = {
	.rusticl_driver = "freedreno",
	.hang_note = "500ms without progress",
};

const struct gpu_backend msm_backend = {
	.driver = "msm",
	.compute = &compute,
	.signatures = signatures,
	.log_aliases = { "adreno", "msm_dpu", "msm_mdp", "msm-mdss", "msm-kms", "mdp4" },
};
