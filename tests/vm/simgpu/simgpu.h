/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The test driver's ioctls. Besides these it takes i915's GEM_CONTEXT_SETPARAM and amdgpu's SCHED, to set a
 * file's priority.
 */
#pragma once

#include <linux/ioctl.h>
#include <linux/types.h>

/* What happens once a job has run for its length. */
enum simgpu_fault {
	SIMGPU_FAULT_NONE,
	SIMGPU_FAULT_HANG,	   /* logged and reset; the job fails and the GPU works again */
	SIMGPU_FAULT_FAILED_RESET, /* logged; the job stays stuck and the GPU is dead until a rebind */
	SIMGPU_FAULT_WEDGE,	   /* logged; the job fails and a uevent asks for a rebind */
	SIMGPU_FAULT_SILENT,	   /* nothing is logged; the job holds the GPU until its file is closed */
	SIMGPU_FAULT_DEAF,	   /* as silent, and no signal ends the wait for it; only an unbind does */
	SIMGPU_FAULT_COUNT,
};

#define SIMGPU_FAULT_NAMES                                                                                   \
	{                                                                                                    \
		"none", "hang", "failed-reset", "wedge", "silent", "deaf"                                    \
	}

struct simgpu_submit {
	__u32 length_us;
	__u32 fault;
};

#define SIMGPU_DEPTH_MAX 16

/* The last driver numbers, clear of i915's and amdgpu's. */
#define DRM_SIMGPU_STOP_RING 0x5c
#define DRM_SIMGPU_WAIT_FOR_ROOM 0x5d
#define DRM_SIMGPU_SUBMIT 0x5e
#define DRM_SIMGPU_WAIT 0x5f
#define DRM_IOCTL_SIMGPU_SUBMIT _IOW('d', 0x40 + DRM_SIMGPU_SUBMIT, struct simgpu_submit)
/* Waits for the file's last job. It is apart from SUBMIT so that a restart after a freeze adds no job. */
#define DRM_IOCTL_SIMGPU_WAIT _IO('d', 0x40 + DRM_SIMGPU_WAIT)
/* Waits until the file has fewer unfinished jobs than that. */
#define DRM_IOCTL_SIMGPU_WAIT_FOR_ROOM _IOW('d', 0x40 + DRM_SIMGPU_WAIT_FOR_ROOM, __u32)
/* EBUSY while the file has unfinished jobs; EOPNOTSUPP without xe_ring. */
#define DRM_IOCTL_SIMGPU_STOP_RING _IO('d', 0x40 + DRM_SIMGPU_STOP_RING)

#define SIMGPU_NVIDIA_SAMPLES 72

/* What a read of /dev/nvidiactl gives, with nvidia_nodes. */
struct simgpu_nvidia_state {
	__u64 display_is_active;
	struct simgpu_nvidia_sample {
		__u64 time_us;
		__u32 pid;  /* 0: the GPU was idle */
		__u32 load; /* in hundredths of a percent */
	} samples[SIMGPU_NVIDIA_SAMPLES];
};
