#include "drm/backend.h"

const struct gpu_backend nvidia_backend = {
	.driver = "nvidia",
	.priority_note = "not supported by this driver: it has no priority for a process",
	.usage_from_nvml = true,
	.own_node_major = 195,
	.own_control_node = "/dev/nvidiactl",
};
