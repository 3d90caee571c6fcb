/* Setting the priority of another process's GPU contexts. */
#pragma once

#include "drm/backend.h"
#include "drm/process.h"

struct gpu_priority_result {
	unsigned files;		 /* how many were set; after an error too, these need undoing */
	const char *hidden_work; /* from gpu_find_hidden_work(): the priority misses this */
};

/*
 * Sets every context that the process has on the GPU now. Apply it again to catch later ones, but seconds
 * apart: each call stalls the owner's next ioctl for an RCU grace period. Old values cannot be read, so undo
 * with GPU_PRIORITY_NORMAL, the one request that may wake the GPU. Where a master may raise its own
 * contexts, as Mutter does on amdgpu, that leaves its file high.
 *
 * master is the compositor, or NULL; only a back end with priority_needs_master uses it. Errors:
 *   -EOPNOTSUPP  not supported by this driver or GPU
 *   -ENOENT      the process has no file on this GPU
 *   -ENXIO       the driver needs the current master's file, and master does not hold it
 *   -EACCES      no right to look at the process's descriptors
 *   -EPERM       no right to trace the process or, without CAP_SYS_NICE, to raise it
 */
int gpu_set_priority(const struct gpu_roots *roots, const struct gpu *gpu, const struct gpu_process *process,
		     const struct gpu_process *master, enum gpu_priority priority,
		     struct gpu_priority_result *ret);
