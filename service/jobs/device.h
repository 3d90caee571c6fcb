/* A GPU, for as long as it is there. */
#pragma once

#include "drm/backend.h"
#include "service/jobs/manager.h"

struct device {
	LIST_ENTRY(device) link;
	struct manager *manager;
	struct gpu gpu;
	const struct gpu_backend *backend;
	struct helper helper;
	bool is_gone;

	struct task timeouts_task; /* sets the policy's scheduler timeouts */
	int timeout_errors[GPU_TIMEOUT_COUNT];

	struct task compositor_task;
	struct client *compositor;
	int64_t display_asked_ns; /* when NVML was last asked whether it has one */
	int protection_error;

	void *parts[FEATURE_COUNT];
};

/* Tries again the timeouts that had to wait for the GPU to wake. */
void device_retry_timeouts(struct device *device);

void compositor_init(struct device *device);

/* Whether a client that has those nodes open could be the GPU's compositor. */
bool compositor_is_candidate(const struct device *device, const struct client *client,
			     const struct gpu_use *use);

/* Finds out, in the background, who is the compositor now. */
void compositor_look(struct device *device);

/* Takes NULL for none. Also applies the policy's protection of its memory. */
void compositor_set(struct device *device, struct client *client);

/* Lifts the protection that is noted under a GPU's name. */
void compositor_unprotect(const char *dmem_root, const char *gpu_name);
