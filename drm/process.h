/*
 * Another process's DRM files. Looking at them needs the right to read its /proc entries, and borrowing
 * one the right to trace it. A process that has ended gives -ESRCH.
 */
#pragma once

#include "drm/fdinfo.h"
#include "drm/gpu.h"

#include <sys/types.h>

struct gpu_process {
	pid_t pid;
	int pidfd;
};

struct gpu_descriptor {
	int fd; /* in that process */
	int minor;
};

/*
 * Returns how many DRM descriptors the process has, on any GPU, and calls no driver. The caller frees *ret.
 */
int gpu_process_list_descriptors(const struct gpu_roots *roots, const struct gpu_process *process,
				 struct gpu_descriptor **ret);

/* For a driver that writes no fdinfo, all of *ret is unknown. It can wake the GPU: see gpu_clients_add(). */
int gpu_process_read_fdinfo(const struct gpu_roots *roots, const struct gpu_process *process, int fd,
			    struct fdinfo *ret);

/*
 * Returns a copy of the descriptor, or -ESTALE if its number now means another file. client_id may be
 * FDINFO_UNKNOWN. Let go of it at once: it keeps the owner's contexts, memory and master status alive.
 */
int gpu_process_borrow(const struct gpu_roots *roots, const struct gpu_process *process,
		       const struct gpu_descriptor *descriptor, int64_t client_id);

/*
 * Only for use within gpu_run_in_subprocess(), as it leaves open what it has tried.
 * Returns a copy of the GPU's current master file, or -ENXIO if the process does not hold it. PID 1 and
 * logind hold it along with the compositor, and whoever first opens a card that has no master becomes it.
 */
int gpu_process_borrow_master(const struct gpu_roots *roots, const struct gpu_process *process,
			      const struct gpu *gpu);

bool gpu_file_is_master(int fd);
