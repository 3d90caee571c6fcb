#include "drm/backend.h"

static const struct log_signature no_signatures[] = { { 0 } };

static const struct gpu_compute compute = {
	.rusticl_driver = "radeonsi",
};

const struct gpu_backend radeon_backend = {
	.driver = "radeon",
	.compute = &compute,
	.priority_note = GPU_NO_PRIORITY_NOTE,
	.signatures = no_signatures,
};
