/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the module's files share. Each simgpu_DRIVER.c holds the habits of that real driver. */
#pragma once

#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include <drm/drm_connector.h>
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_print.h>
#include <drm/gpu_scheduler.h>

#include "simgpu.h"

struct gpu {
	struct drm_device drm;
	struct drm_connector connector;
	struct drm_gpu_scheduler scheduler;
	struct hrtimer timer;
	struct work_struct fault_work;
	struct list_head ring;	 /* of jobs; the first is running */
	struct client *resident; /* whose context is on the engine; it has unfinished jobs */
	u64 fence_context;
	u32 started, resets;
	int dead; /* 0, or the error that all work now gets */
};

/* Counted, because a job can outlive the file that submitted it. */
struct client {
	struct kref references;
	struct drm_sched_entity entities[DRM_SCHED_PRIORITY_COUNT];
	struct mutex submit_lock;
	struct dma_fence *last_jobs[SIMGPU_DEPTH_MAX];
	u64 submitted;
	pid_t opener;
	int priority;
	unsigned int unfinished, priority_calls;
	u64 work_ns;   /* that its ended jobs ran for */
	u64 queued_ns; /* that they were on the ring for */
	u64 booked_ns; /* the count, as of when its context last left the engine */
	u64 xe_ring_ns, xe_ring_start_ns;
	bool closed, deaf;
};

struct job {
	struct drm_sched_job base;
	struct list_head ring_link;
	struct client *client;
	struct dma_fence *done;
	struct simgpu_submit request;
	struct delayed_work expiry;
	u64 number, queued_ns, start_ns;
	bool stuck; /* no timer or work will end it */
	bool expired, retired;
	pid_t pid, tid;
	char process[TASK_COMM_LEN], thread[TASK_COMM_LEN];
};

/* Guards gpu.ring, gpu.resident and gpu.dead, a job's flags, and a client's counts and client.closed. */
extern spinlock_t simgpu_lock;
extern const struct file_operations simgpu_file_operations;

static inline struct gpu *gpu_of(struct drm_device *drm)
{
	return container_of(drm, struct gpu, drm);
}

static inline struct job *running_job(struct gpu *gpu)
{
	return list_first_entry_or_null(&gpu->ring, struct job, ring_link);
}

/* These need simgpu_lock. */
void simgpu_cancel_running_job(struct gpu *gpu, int error);
u64 simgpu_work_ns(struct gpu *gpu, const struct client *client);
void intel_book(struct gpu *gpu, struct client *client);
void xe_start_ring(struct client *client);
void nvidia_note_work(const struct job *job);

/* Each prints the client's time and returns true, if a habit of that driver decides it. With simgpu_lock. */
bool intel_show_time(struct drm_printer *printer, struct gpu *gpu, struct client *client);
bool amdgpu_show_time(struct drm_printer *printer, struct gpu *gpu, struct client *client);

void i915_watch_job(struct job *job);
int i915_ioctl_set_context_param(struct drm_device *drm, void *data, struct drm_file *file);
int xe_ioctl_stop_ring(struct drm_device *drm, void *data, struct drm_file *file);

unsigned int amdgpu_ring_size(void);
int amdgpu_flush_file(struct file *file, fl_owner_t owner);
int amdgpu_ioctl_sched(struct drm_device *drm, void *data, struct drm_file *file);
int amdgpu_add_partitions(void);
void amdgpu_remove_partitions(void);

int nvidia_add_nodes(void);
void nvidia_remove_nodes(void);
