/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The test driver's ioctls. Besides these it takes i915's GEM_CONTEXT_SETPARAM, to set the priority of
 * context 0, which is a file's only one.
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

/* The last two driver numbers, clear of i915's. */
#define DRM_SIMGPU_SUBMIT 0x5e
#define DRM_SIMGPU_WAIT 0x5f
#define DRM_IOCTL_SIMGPU_SUBMIT _IOW('d', 0x40 + DRM_SIMGPU_SUBMIT, struct simgpu_submit)
/* Waits for the file's last job. It is apart from SUBMIT so that a restart after a freeze adds no job. */
#define DRM_IOCTL_SIMGPU_WAIT _IO('d', 0x40 + DRM_SIMGPU_WAIT)
