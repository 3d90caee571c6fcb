#include "drm/backend.h"

static const struct log_signature signatures[] = {
	{ "Resetting GPU for hang", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, LOG_UNIQUE },
	{ "MMU error from client ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "GMP %siolation", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	DETAIL_LINE("V3D_ERR_STAT: "),
	{ 0 },
};

static const struct gpu_compute compute = {
	.rusticl_driver = "v3d",
	.hang_note = "500ms without progress",
};

const struct gpu_backend v3d_backend = {
	.driver = "v3d",
	.compute = &compute,
	.signatures = signatures,
};
