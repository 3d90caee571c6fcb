// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * A GPU for tests: one engine that cannot preempt, behind the kernel's real GPU scheduler. A job is a
 * timer. Faults are logged in amdgpu's words, so that a log reader meets text that it meets in the field.
 */
#include "simgpu_private.h"

#include <linux/devcoredump.h>
#include <linux/mod_devicetable.h>
#include <linux/vmalloc.h>

#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_managed.h>
#include <uapi/drm/amdgpu_drm.h>
#include <uapi/drm/i915_drm.h>

#define MAX_DEVICES 8
#define DUMP_SIZE 4096

static unsigned int devices = 1;
module_param(devices, uint, 0444);
MODULE_PARM_DESC(devices, "How many GPUs to make, 1 to 8");

static char *name = "simgpu";
module_param(name, charp, 0444);
MODULE_PARM_DESC(name, "The driver's name; gpunice picks its back end by that");

static char *slot;
module_param(slot, charp, 0444);
MODULE_PARM_DESC(slot, "The GPUs' name before the dot, such as 0000:00:02; by default the driver's");

static bool display;
module_param(display, bool, 0444);
MODULE_PARM_DESC(display, "The first GPU has a monitor connected, though it can show nothing");

DEFINE_SPINLOCK(simgpu_lock);
static DEFINE_SPINLOCK(fence_lock);
static struct platform_device *platform_devices[MAX_DEVICES];

static const char *fence_name(struct dma_fence *fence)
{
	return "simgpu";
}

static const struct dma_fence_ops fence_ops = {
	.get_driver_name = fence_name,
	.get_timeline_name = fence_name,
};

static void client_free(struct kref *references)
{
	kfree(container_of(references, struct client, references));
}

u64 simgpu_work_ns(struct gpu *gpu, const struct client *client)
{
	const struct job *job = running_job(gpu);

	return client->work_ns +
	       (job && job->client == client && job->start_ns ? ktime_get_ns() - job->start_ns : 0);
}

static void retire(struct gpu *gpu, struct job *job)
{
	if (job->retired)
		return;
	job->retired = true;
	if (--job->client->unfinished > 0)
		return;
	intel_book(gpu, job->client);
	if (gpu->resident == job->client)
		gpu->resident = NULL;
}

static void take_off_ring(struct gpu *gpu, struct job *job, int error)
{
	/* The scheduler may free the job as soon as the fence is signalled. */
	struct dma_fence *done = dma_fence_get(job->done);

	list_del(&job->ring_link);
	job->client->queued_ns += ktime_get_ns() - job->queued_ns;
	retire(gpu, job);
	if (error)
		dma_fence_set_error(done, error);
	dma_fence_signal(done);
	dma_fence_put(done);
}

static void start_next_job(struct gpu *gpu)
{
	struct job *job;

	while ((job = running_job(gpu)) && (gpu->dead || job->expired))
		take_off_ring(gpu, job, gpu->dead ?: -EINTR);
	if (!job)
		return;
	if (gpu->resident && gpu->resident != job->client)
		intel_book(gpu, gpu->resident);
	gpu->resident = job->client;
	job->start_ns = ktime_get_ns();
	nvidia_note_work(job);
	hrtimer_start(&gpu->timer, (u64)job->request.length_us * NSEC_PER_USEC, HRTIMER_MODE_REL);
}

static void end_running_job(struct gpu *gpu, int error)
{
	struct job *job = running_job(gpu);

	lockdep_assert_held(&simgpu_lock);
	if (!job)
		return;
	job->client->work_ns += ktime_get_ns() - job->start_ns;
	nvidia_note_work(NULL);
	take_off_ring(gpu, job, error);
	start_next_job(gpu);
}

/* A job whose length has just passed, or whose fault is being played, ends by itself. */
void simgpu_cancel_running_job(struct gpu *gpu, int error)
{
	if (running_job(gpu)->stuck || hrtimer_try_to_cancel(&gpu->timer) == 1)
		end_running_job(gpu, error);
}

static void leave_running_job_stuck(struct gpu *gpu)
{
	struct job *job = running_job(gpu);

	job->stuck = true;
	if (job->client->closed)
		end_running_job(gpu, -ECANCELED);
}

static void report_timeout(struct gpu *gpu, const struct job *job)
{
	struct device *device = gpu->drm.dev;
	char *dump = vzalloc(DUMP_SIZE);

	dev_err(device, "ring gfx timeout, signaled seq=%u, emitted seq=%u\n", gpu->started - 1,
		gpu->started);
	dev_err(device, "Process information: process %s pid %d thread %s pid %d\n", job->process, job->pid,
		job->thread, job->tid);
	if (dump) {
		int length = scnprintf(dump, DUMP_SIZE, "simgpu dump\nprocess: %s\npid: %d\n", job->process,
				       job->pid);

		dev_coredumpv(device, dump, length, GFP_KERNEL);
	}
	dev_info(device, "GPU reset begin!\n");
}

/* Linux 6.12 has no drm_dev_wedged_event(); this sends what later kernels send. */
static void send_wedged_event(struct gpu *gpu, char *recovery, const struct job *job)
{
	char pid[32], task[32];
	char *environment[] = { recovery, pid, task, NULL };

	snprintf(pid, sizeof(pid), "PID=%d", job->tid);
	snprintf(task, sizeof(task), "TASK=%s", job->thread);
	kobject_uevent_env(&gpu->drm.primary->kdev->kobj, KOBJ_CHANGE, environment);
}

/* Nothing else ends the running job meanwhile: it is not stuck yet, and gpu_remove() waits for this. */
static void play_fault(struct work_struct *work)
{
	struct gpu *gpu = container_of(work, struct gpu, fault_work);
	const struct job *job = running_job(gpu);
	u32 fault = job->request.fault;

	report_timeout(gpu, job);
	gpu->resets++;
	if (fault == SIMGPU_FAULT_HANG) {
		dev_info(gpu->drm.dev, "GPU reset(%u) succeeded!\n", gpu->resets);
		send_wedged_event(gpu, "WEDGED=none", job);
	} else {
		dev_err(gpu->drm.dev, "GPU reset(%u) failed\n", gpu->resets);
	}
	if (fault == SIMGPU_FAULT_WEDGE) {
		drm_info(&gpu->drm, "device wedged, needs recovery\n");
		send_wedged_event(gpu, "WEDGED=rebind", job);
	}

	guard(spinlock_irqsave)(&simgpu_lock);
	if (fault != SIMGPU_FAULT_HANG && !gpu->dead)
		gpu->dead = -ECANCELED;
	if (fault == SIMGPU_FAULT_FAILED_RESET)
		leave_running_job_stuck(gpu);
	else
		end_running_job(gpu, -ECANCELED);
}

static enum hrtimer_restart job_length_passed(struct hrtimer *timer)
{
	struct gpu *gpu = container_of(timer, struct gpu, timer);

	guard(spinlock_irqsave)(&simgpu_lock);
	if (running_job(gpu)->request.fault == SIMGPU_FAULT_NONE)
		end_running_job(gpu, 0);
	else if (running_job(gpu)->request.fault >= SIMGPU_FAULT_SILENT)
		leave_running_job_stuck(gpu);
	else
		schedule_work(&gpu->fault_work);
	return HRTIMER_NORESTART;
}

static struct dma_fence *job_run(struct drm_sched_job *base)
{
	struct gpu *gpu = container_of(base->sched, struct gpu, scheduler);
	struct job *job = container_of(base, struct job, base);
	struct dma_fence *done = kzalloc(sizeof(*done), GFP_KERNEL);

	if (!done)
		return ERR_PTR(-ENOMEM);

	guard(spinlock_irqsave)(&simgpu_lock);
	if (gpu->dead) {
		kfree(done);
		return ERR_PTR(gpu->dead);
	}
	dma_fence_init(done, &fence_ops, &fence_lock, gpu->fence_context, ++gpu->started);
	job->done = done;
	job->queued_ns = ktime_get_ns();
	list_add_tail(&job->ring_link, &gpu->ring);
	if (running_job(gpu) == job)
		start_next_job(gpu);
	return dma_fence_get(done);
}

static void job_free(struct drm_sched_job *base)
{
	struct job *job = container_of(base, struct job, base);

	cancel_delayed_work_sync(&job->expiry);
	spin_lock_irq(&simgpu_lock);
	retire(container_of(base->sched, struct gpu, scheduler), job);
	spin_unlock_irq(&simgpu_lock);
	drm_sched_job_cleanup(base);
	dma_fence_put(job->done);
	kref_put(&job->client->references, client_free);
	kfree(job);
}

static const struct drm_sched_backend_ops scheduler_ops = {
	.run_job = job_run,
	.free_job = job_free,
};

static struct drm_sched_entity *client_entity(struct client *client)
{
	int priority = READ_ONCE(client->priority);

	if (priority == 0)
		return &client->entities[DRM_SCHED_PRIORITY_NORMAL];
	return &client->entities[priority > 0 ? DRM_SCHED_PRIORITY_HIGH : DRM_SCHED_PRIORITY_LOW];
}

static int ioctl_submit(struct drm_device *drm, void *data, struct drm_file *file)
{
	const struct simgpu_submit *request = data;
	struct client *client = file->driver_priv;
	int error = READ_ONCE(gpu_of(drm)->dead);
	struct dma_fence **last;
	struct job *job;

	if (error)
		return error;
	if (request->fault >= SIMGPU_FAULT_COUNT)
		return -EINVAL;
	job = kzalloc(sizeof(*job), GFP_KERNEL);
	if (!job)
		return -ENOMEM;
#ifdef HAVE_JOB_CLIENT_ID
	error = drm_sched_job_init(&job->base, client_entity(client), 1, client, file->client_id);
#else
	error = drm_sched_job_init(&job->base, client_entity(client), 1, client);
#endif
	if (error) {
		kfree(job);
		return error;
	}
	kref_get(&client->references);
	job->client = client;
	job->request = *request;
	job->pid = current->tgid;
	job->tid = current->pid;
	get_task_comm(job->process, current->group_leader);
	get_task_comm(job->thread, current);

	guard(mutex)(&client->submit_lock);
	client->deaf = request->fault == SIMGPU_FAULT_DEAF;
	drm_sched_job_arm(&job->base);
	job->number = ++client->submitted;
	last = &client->last_jobs[job->number % SIMGPU_DEPTH_MAX];
	dma_fence_put(*last);
	*last = dma_fence_get(&job->base.s_fence->finished);
	spin_lock_irq(&simgpu_lock);
	client->unfinished++;
	xe_start_ring(client);
	spin_unlock_irq(&simgpu_lock);
	i915_watch_job(job);
	drm_sched_entity_push_job(&job->base);
	return 0;
}

static int wait_for_room(struct client *client, u32 depth)
{
	struct dma_fence *fence;
	int error;

	if (depth < 1 || depth > SIMGPU_DEPTH_MAX)
		return -EINVAL;
	mutex_lock(&client->submit_lock);
	fence = dma_fence_get(client->last_jobs[(client->submitted + 1 - depth) % SIMGPU_DEPTH_MAX]);
	mutex_unlock(&client->submit_lock);
	if (!fence)
		return 0;
	error = dma_fence_wait(fence, !client->deaf) ?: fence->error;
	dma_fence_put(fence);
	return error;
}

static int ioctl_wait(struct drm_device *drm, void *data, struct drm_file *file)
{
	return wait_for_room(file->driver_priv, 1);
}

static int ioctl_wait_for_room(struct drm_device *drm, void *data, struct drm_file *file)
{
	return wait_for_room(file->driver_priv, *(u32 *)data);
}

static int client_open(struct drm_device *drm, struct drm_file *file)
{
	struct drm_gpu_scheduler *scheduler = &gpu_of(drm)->scheduler;
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return -ENOMEM;
	kref_init(&client->references);
	mutex_init(&client->submit_lock);
	client->opener = current->tgid;
	/* This fails only for a bad argument. */
	for (int i = 0; i < DRM_SCHED_PRIORITY_COUNT; i++)
		WARN_ON(drm_sched_entity_init(&client->entities[i], i, &scheduler, 1, NULL));
	file->driver_priv = client;
	return 0;
}

static void client_close(struct drm_device *drm, struct drm_file *file)
{
	struct client *client = file->driver_priv;
	struct gpu *gpu = gpu_of(drm);

	spin_lock_irq(&simgpu_lock);
	client->closed = true;
	if (running_job(gpu) && running_job(gpu)->client == client && running_job(gpu)->stuck)
		end_running_job(gpu, -ECANCELED);
	spin_unlock_irq(&simgpu_lock);

	for (int i = 0; i < DRM_SCHED_PRIORITY_COUNT; i++)
		drm_sched_entity_destroy(&client->entities[i]);
	for (int i = 0; i < SIMGPU_DEPTH_MAX; i++)
		dma_fence_put(client->last_jobs[i]);
	kref_put(&client->references, client_free);
}

static void client_show(struct drm_printer *printer, struct drm_file *file)
{
	struct client *client = file->driver_priv;
	struct gpu *gpu = gpu_of(file->minor->dev);

	guard(spinlock_irqsave)(&simgpu_lock);
	if (!intel_show_time(printer, gpu, client) && !amdgpu_show_time(printer, gpu, client))
		drm_printf(printer, "drm-engine-gfx:\t%llu ns\n", simgpu_work_ns(gpu, client));
	drm_printf(printer, "simgpu-work:\t%llu ns\n", simgpu_work_ns(gpu, client));
	drm_printf(printer, "simgpu-priority:\t%d\n", READ_ONCE(client->priority));
	drm_printf(printer, "simgpu-priority-calls:\t%u\n", client->priority_calls);
}

static const struct drm_ioctl_desc ioctls[] = {
	DRM_IOCTL_DEF_DRV(AMDGPU_SCHED, amdgpu_ioctl_sched, DRM_MASTER),
	DRM_IOCTL_DEF_DRV(I915_GEM_CONTEXT_SETPARAM, i915_ioctl_set_context_param, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SIMGPU_STOP_RING, xe_ioctl_stop_ring, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SIMGPU_WAIT_FOR_ROOM, ioctl_wait_for_room, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SIMGPU_SUBMIT, ioctl_submit, DRM_RENDER_ALLOW),
	DRM_IOCTL_DEF_DRV(SIMGPU_WAIT, ioctl_wait, DRM_RENDER_ALLOW),
};

const struct file_operations simgpu_file_operations = {
	.owner = THIS_MODULE,
	.flush = amdgpu_flush_file,
	.show_fdinfo = drm_show_fdinfo,
	DRM_GEM_FOPS,
};

static struct drm_driver drm_driver = {
	.driver_features = DRIVER_RENDER | DRIVER_GEM | DRIVER_MODESET,
	.open = client_open,
	.postclose = client_close,
	.show_fdinfo = client_show,
	.ioctls = ioctls,
	.num_ioctls = ARRAY_SIZE(ioctls),
	.fops = &simgpu_file_operations,
	.desc = "Simulated GPU",
	.date = "0",
	.major = 1,
};

/* The scheduler has no timeout: a job says itself whether it hangs, and a long one is never reset. */
static int scheduler_init(struct gpu *gpu)
{
#ifdef HAVE_INIT_ARGS
	const struct drm_sched_init_args arguments = {
		.ops = &scheduler_ops,
		.num_rqs = DRM_SCHED_PRIORITY_COUNT,
		.credit_limit = amdgpu_ring_size(),
		.timeout = MAX_SCHEDULE_TIMEOUT,
		.name = "gfx",
		.dev = gpu->drm.dev,
	};

	return drm_sched_init(&gpu->scheduler, &arguments);
#else
	return drm_sched_init(&gpu->scheduler, &scheduler_ops, NULL, DRM_SCHED_PRIORITY_COUNT,
			      amdgpu_ring_size(), 0, MAX_SCHEDULE_TIMEOUT, NULL, NULL, "gfx", gpu->drm.dev);
#endif
}

static void scheduler_release(struct drm_device *drm, void *unused)
{
	drm_sched_fini(&gpu_of(drm)->scheduler);
}

static int connect_monitor(struct gpu *gpu)
{
	static const struct drm_mode_config_funcs mode_functions;
	static const struct drm_connector_funcs connector_functions;
	int error = drmm_mode_config_init(&gpu->drm)
			    ?: drmm_connector_init(&gpu->drm, &gpu->connector, &connector_functions,
						   DRM_MODE_CONNECTOR_VIRTUAL, NULL);

	gpu->drm.mode_config.funcs = &mode_functions;
	gpu->connector.status = connector_status_connected;
	return error;
}

static int gpu_probe(struct platform_device *device)
{
	struct gpu *gpu = devm_drm_dev_alloc(&device->dev, &drm_driver, struct gpu, drm);
	int error;

	if (IS_ERR(gpu))
		return PTR_ERR(gpu);
	platform_set_drvdata(device, gpu);
	gpu->fence_context = dma_fence_context_alloc(1);
	hrtimer_init(&gpu->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	gpu->timer.function = job_length_passed;
	INIT_LIST_HEAD(&gpu->ring);
	INIT_WORK(&gpu->fault_work, play_fault);

	if (!display || device->id != 0)
		gpu->drm.driver_features &= ~DRIVER_MODESET;
	error = (drm_core_check_feature(&gpu->drm, DRIVER_MODESET) ? connect_monitor(gpu) : 0)
			?: scheduler_init(gpu);
	if (error)
		return error;
	/* Open files use the scheduler after an unbind, so it goes with the last of them. */
	error = drmm_add_action_or_reset(&gpu->drm, scheduler_release, NULL);
	return error ?: drm_dev_register(&gpu->drm, 0);
}

static void gpu_remove(struct platform_device *device)
{
	struct gpu *gpu = platform_get_drvdata(device);

	spin_lock_irq(&simgpu_lock);
	gpu->dead = -ENODEV;
	spin_unlock_irq(&simgpu_lock);
	hrtimer_cancel(&gpu->timer);
	cancel_work_sync(&gpu->fault_work);
	drm_dev_unplug(&gpu->drm);

	guard(spinlock_irqsave)(&simgpu_lock);
	end_running_job(gpu, -ENODEV);
}

static struct platform_device_id device_names[2];

static struct platform_driver platform_driver = {
	.id_table = device_names,
	.probe = gpu_probe,
	.remove = gpu_remove,
};

static void remove_all(void)
{
	nvidia_remove_nodes();
	amdgpu_remove_partitions();
	for (int i = 0; i < MAX_DEVICES; i++)
		platform_device_unregister(platform_devices[i]);
	platform_driver_unregister(&platform_driver);
}

static int __init simgpu_init(void)
{
	int error;

	if (devices < 1 || devices > MAX_DEVICES)
		return -EINVAL;
	drm_driver.name = name;
	platform_driver.driver.name = name;
	strscpy(device_names[0].name, slot ?: name);
	error = platform_driver_register(&platform_driver);
	if (error)
		return error;

	error = nvidia_add_nodes();
	for (int i = 0; !error && i < devices; i++) {
		platform_devices[i] = platform_device_register_simple(slot ?: name, i, NULL, 0);
		error = PTR_ERR_OR_ZERO(platform_devices[i]);
	}
	error = error ?: amdgpu_add_partitions();
	if (error)
		remove_all();
	return error;
}

module_init(simgpu_init);
module_exit(remove_all);
MODULE_DESCRIPTION("A simulated GPU for gpunice's tests");
MODULE_LICENSE("Dual MIT/GPL");
