/* One reading of the DRM files that some processes have on one GPU. A shared file is in it once. */
#pragma once

#include "drm/process.h"

struct gpu_client {
	pid_t pid; /* the first process that was seen with it */
	struct gpu_descriptor descriptor;
	struct fdinfo info;
};

/* Starts as all zeroes. */
struct gpu_clients {
	struct gpu_client *items;
	size_t count;
};

void gpu_clients_clear(struct gpu_clients *clients);

/* Adds a process's files on the GPU. Returns -EAGAIN while the GPU sleeps, which means that it is idle. */
int gpu_clients_add(struct gpu_clients *clients, const struct gpu_roots *roots, const struct gpu *gpu,
		    const struct gpu_process *process);

/* The same even if that wakes the GPU. */
int gpu_clients_add_waking(struct gpu_clients *clients, const struct gpu_roots *roots, const struct gpu *gpu,
			   const struct gpu_process *process);

/*
 * The sum of fdinfo_advance() over the clients, and as pure. FDINFO_UNKNOWN if there are clients and none
 * can be measured. What a client used between the last reading and its closing is lost.
 */
int64_t gpu_clients_advance(const struct gpu_clients *before, struct gpu_clients *after, int64_t elapsed_ns);

/* Those that were added for a process. It is a view, and not to be cleared. */
struct gpu_clients gpu_clients_of(const struct gpu_clients *clients, pid_t pid);

/* In the card's own memory, if it has any. FDINFO_UNKNOWN if no client tells. */
int64_t gpu_clients_memory_bytes(const struct gpu_clients *clients);
