// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The habits of amdgpu. */
#include "simgpu_private.h"

#include <linux/file.h>

#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>
#include <uapi/drm/amdgpu_drm.h>

#define EXTRA_PARTITIONS 7

static bool amdgpu_two_jobs;
module_param(amdgpu_two_jobs, bool, 0444);
MODULE_PARM_DESC(amdgpu_two_jobs, "The ring holds two jobs, and each counts from when it gets there");

static bool amdgpu_flush;
module_param(amdgpu_flush, bool, 0444);
MODULE_PARM_DESC(amdgpu_flush, "Each close waits for the file's queues to empty, and blocks submissions");

static bool mi300_nodes;
module_param(mi300_nodes, bool, 0444);
MODULE_PARM_DESC(mi300_nodes, "Adds the nodes of seven partitions that are not in use");

static struct platform_device *partitions[EXTRA_PARTITIONS];

unsigned int amdgpu_ring_size(void)
{
	return amdgpu_two_jobs ? 2 : 1;
}

/* As in amdgpu_ctx_fence_time(). An engine that has never been used has no key. */
bool amdgpu_show_time(struct drm_printer *printer, struct gpu *gpu, struct client *client)
{
	u64 ns = client->queued_ns;
	struct job *job;

	list_for_each_entry(job, &gpu->ring, ring_link) if (job->client == client) ns +=
		ktime_get_ns() - job->queued_ns;
	if (amdgpu_two_jobs && ns)
		drm_printf(printer, "drm-engine-gfx:\t%llu ns\n", ns);
	return amdgpu_two_jobs;
}

/* The scheduler limits the wait only for a closer that is exiting. */
int amdgpu_flush_file(struct file *file, fl_owner_t owner)
{
	struct client *client = ((struct drm_file *)file->private_data)->driver_priv;
	const bool is_borrower = current->tgid != client->opener, is_exiting = current->flags & PF_EXITING;
	long timeout = MAX_WAIT_SCHED_ENTITY_Q_EMPTY;

	if (!amdgpu_flush)
		return 0;
	guard(mutex)(&client->submit_lock);
	for (int i = 0; i < DRM_SCHED_PRIORITY_COUNT; i++)
		timeout = drm_sched_entity_flush(&client->entities[i], timeout);
	/* Linux 6.1 then stops the owner's queues for good. */
	WARN(is_borrower && is_exiting && current->exit_code == SIGKILL, "a borrower died of SIGKILL\n");
	return 0;
}

/* The DRM core lets only the master call this. */
int amdgpu_ioctl_sched(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct drm_amdgpu_sched_in *request = data;
	struct file *target __free(fput) = fget(request->fd);
	const int level = abs(request->priority);
	struct client *client;

	if (WARN_ON(level != 0 && level != AMDGPU_CTX_PRIORITY_HIGH &&
		    level != AMDGPU_CTX_PRIORITY_VERY_HIGH))
		return -EINVAL;
	if (request->op != AMDGPU_SCHED_OP_PROCESS_PRIORITY_OVERRIDE || !target ||
	    target->f_op != &simgpu_file_operations)
		return -EINVAL;
	client = ((struct drm_file *)target->private_data)->driver_priv;
	client->priority_calls++;
	WRITE_ONCE(client->priority, request->priority);
	return 0;
}

static int open_unused_partition(struct drm_device *drm, struct drm_file *file)
{
	return drm_is_render_client(file) ? -ENOENT : 0;
}

DEFINE_DRM_GEM_FOPS(partition_operations);

static const struct drm_driver partition_driver = {
	.driver_features = DRIVER_RENDER | DRIVER_GEM,
	.open = open_unused_partition,
	.fops = &partition_operations,
	.name = "amdgpu_xcp_drv",
	.desc = "",
	.date = "0",
};

/* As in amdgpu_xcp_drm_dev_alloc(): platform devices to which no driver is bound. */
int amdgpu_add_partitions(void)
{
	for (int i = 0; mi300_nodes && i < EXTRA_PARTITIONS; i++) {
		struct platform_device *device;
		struct drm_device *drm;
		char name[20];
		int error;

		snprintf(name, sizeof(name), "amdgpu_xcp_%d", i);
		device = platform_device_register_simple(name, PLATFORM_DEVID_NONE, NULL, 0);
		if (IS_ERR(device))
			return PTR_ERR(device);
		partitions[i] = device;
		drm = drm_dev_alloc(&partition_driver, &device->dev);
		if (IS_ERR(drm))
			return PTR_ERR(drm);
		error = drm_dev_register(drm, 0);
		if (error) {
			drm_dev_put(drm);
			return error;
		}
		platform_set_drvdata(device, drm);
	}
	return 0;
}

void amdgpu_remove_partitions(void)
{
	for (int i = 0; i < EXTRA_PARTITIONS && partitions[i]; i++) {
		struct drm_device *drm = platform_get_drvdata(partitions[i]);

		if (drm) {
			drm_dev_unplug(drm);
			drm_dev_put(drm);
		}
		platform_device_unregister(partitions[i]);
	}
}
