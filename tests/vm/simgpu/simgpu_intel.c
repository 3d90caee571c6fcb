// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The habits of i915 and xe. The relabelling that makes a call on another's file slow needs no mode: it is in
 * the DRM core (drm_file_update_pid), and so applies to this driver as it does to i915.
 */
#include "simgpu_private.h"

#include <uapi/drm/i915_drm.h>

#define XE_CYCLES_PER_MS 19200

static unsigned int i915_contexts = 1;
module_param(i915_contexts, uint, 0444);
MODULE_PARM_DESC(i915_contexts, "How many context ids each file has; its jobs run in the last");

static unsigned int i915_request_timeout_ms;
module_param(i915_request_timeout_ms, uint, 0444);
MODULE_PARM_DESC(i915_request_timeout_ms, "Cancels a job this long after its submission, run or not");

static bool guc_late;
module_param(guc_late, bool, 0444);
MODULE_PARM_DESC(guc_late, "A client's time is booked only when its context leaves the engine");

static bool guc_uncounted;
module_param(guc_uncounted, bool, 0444);
MODULE_PARM_DESC(guc_uncounted, "fdinfo has no times, as with GuC in Linux 6.1");

static bool xe_ring;
module_param(xe_ring, bool, 0444);
MODULE_PARM_DESC(xe_ring, "A client's time runs from a submission until it stops its ring");

int i915_ioctl_set_context_param(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct drm_i915_gem_context_param *request = data;
	struct client *client = file->driver_priv;
	s64 priority = request->value;

	client->priority_calls++;
	if (request->ctx_id >= i915_contexts)
		return -ENOENT;
	if (request->param != I915_CONTEXT_PARAM_PRIORITY || request->size != 0 ||
	    priority < I915_CONTEXT_MIN_USER_PRIORITY || priority > I915_CONTEXT_MAX_USER_PRIORITY)
		return -EINVAL;
	if (priority > 0 && !capable(CAP_SYS_NICE))
		return -EPERM;
	if (request->ctx_id == i915_contexts - 1)
		WRITE_ONCE(client->priority, priority);
	return 0;
}

/* As in intel_gt_watchdog_work(). A job that has not started is skipped when its turn comes. */
static void expire(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, expiry.work);
	struct gpu *gpu = container_of(job->base.sched, struct gpu, scheduler);

	guard(spinlock_irqsave)(&simgpu_lock);
	if (job->retired)
		return;
	pr_notice("Fence expiration time out i915-%s:%s[%d]:%llx!\n", dev_name(gpu->drm.dev), job->process,
		  job->pid, job->number);
	job->expired = true;
	if (running_job(gpu) == job)
		simgpu_cancel_running_job(gpu, -EINTR);
}

void i915_watch_job(struct job *job)
{
	INIT_DELAYED_WORK(&job->expiry, expire);
	if (i915_request_timeout_ms)
		schedule_delayed_work(&job->expiry, msecs_to_jiffies(i915_request_timeout_ms));
}

static u64 time_on_engine_ns(struct gpu *gpu, const struct client *client)
{
	if (!xe_ring)
		return simgpu_work_ns(gpu, client);
	return client->xe_ring_ns +
	       (client->xe_ring_start_ns ? ktime_get_ns() - client->xe_ring_start_ns : 0);
}

/* The hardware writes the time into the context's image as it saves it. A ring that waits has not left. */
void intel_book(struct gpu *gpu, struct client *client)
{
	if (!client->xe_ring_start_ns || client->unfinished)
		client->booked_ns = time_on_engine_ns(gpu, client);
}

void xe_start_ring(struct client *client)
{
	if (xe_ring && !client->xe_ring_start_ns)
		client->xe_ring_start_ns = ktime_get_ns();
}

int xe_ioctl_stop_ring(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct client *client = file->driver_priv;

	if (!xe_ring)
		return -EOPNOTSUPP;
	guard(spinlock_irqsave)(&simgpu_lock);
	if (client->unfinished)
		return -EBUSY;
	client->booked_ns = client->xe_ring_ns = time_on_engine_ns(gpu_of(drm), client);
	client->xe_ring_start_ns = 0;
	return 0;
}

bool intel_show_time(struct drm_printer *printer, struct gpu *gpu, struct client *client)
{
	const u64 ns = guc_late ? client->booked_ns : time_on_engine_ns(gpu, client);

	if (xe_ring) {
		drm_printf(printer, "drm-cycles-ccs:\t%llu\n", ns * XE_CYCLES_PER_MS / NSEC_PER_MSEC);
		drm_printf(printer, "drm-total-cycles-ccs:\t%llu\n",
			   ktime_get_ns() * XE_CYCLES_PER_MS / NSEC_PER_MSEC);
	} else if (guc_late) {
		/* i915 counts a buffer as active while it has a fence that is not signalled. */
		drm_printf(printer, "drm-active-system0:\t%s\n", client->unfinished ? "4 KiB" : "0");
		drm_printf(printer, "drm-engine-compute:\t%llu ns\n", ns);
	}
	return xe_ring || guc_late || guc_uncounted;
}
