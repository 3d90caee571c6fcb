/* Notices a process of the job that uses a GPU without the layer, and tells the user why and what to do. */
#pragma once

#include "lib/supervision/members.h"

#define BYPASS_IMAGE_NEEDS                                                                                   \
	"an image with glibc 2.34, and for OpenCL a loader with layers: add ocl-icd 2.3 to the image, or mount the host's libOpenCL.so.1 over its own"

enum bypass {
	BYPASS_NONE,
	BYPASS_ENVIRONMENT,
	BYPASS_LOADER,
	BYPASS_NO_LOADER,
	BYPASS_LAYER_UNREADABLE,
	BYPASS_VULKAN,
	BYPASS_CUDA,
	BYPASS_HIP,
	BYPASS_OTHER_API,
};

struct bypass_signs {
	bool joined, has_variables;
	bool layer, loader, loader_has_layers, opencl_runtime;
	bool nvidia_opencl, cuda_driver, cuda_runtime, hip;
	bool vulkan_layer, vulkan_loader, vulkan_driver, nvidia_graphics;
	bool cuda_front_end, hip_front_end;
	bool device_open;
};

struct bypass_watch {
	int64_t next_scan_ns;
	bool has_service; /* which may limit what the layer cannot */
	bool is_sandbox;  /* of podman, docker or flatpak */
	unsigned scans;
	unsigned told; /* a bit for each enum bypass */
	struct suspect {
		pid_t pid;
		int64_t seen_ns, own_time_ns;
	} suspects[16];
};

/* Notes what the path of a mapped file shows. */
void bypass_note_library(struct bypass_signs *signs, const char *path);

/* With `starting`, leaves out causes whose signs a process also shows just before the layer joins. */
enum bypass bypass_judge(const struct bypass_signs *signs, bool starting);

void bypass_scan(struct bypass_watch *watch, const struct members *members, int64_t now_ns);
