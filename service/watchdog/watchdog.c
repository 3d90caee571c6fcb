/* The GPUs' coming and going, and their health as the rest of the service sees it. */
#include "service/watchdog/watch.h"

#include "drm/isolation.h"
#include "drm/repair.h"
#include "service/watchdog/unmanaged.h"

static bool cannot_watch(struct device *device)
{
	const struct gpu *gpu = &device->gpu;
	struct watch *watch = device->parts[FEATURE_WATCHDOG] = watch_get(device->manager, gpu->name);

	if (!watch)
		return true;
	/* A GPU on its way out loses its nodes one by one, and its clients are known by them. */
	if (!watch->record.is_present || gpu_can_compute(gpu))
		watch->record.gpu = *gpu;
	watch->record.is_present = true;
	watch_wake(watch);
	return false;
}

/* A driver that has been bound anew starts afresh, even if we never saw it go. */
static void notice_binding(struct watch *watch)
{
	const ino_t binding = gpu_binding(&watch->record.gpu);

	if (binding == 0 || binding == watch->record.binding)
		return;
	watch->record.binding = binding;
	if (watch->record.recovery.health == HEALTH_DEAD)
		watch_set_health(watch, HEALTH_OK);
	watch_wake(watch);
}

static void notice_absence(struct watch *watch)
{
	const struct recovery_state *recovery = &watch->record.recovery;

	watch->record.is_present = false;
	canary_reset(&watch->canary);
	/* A dead GPU is unbound to cure it, and an idle one to pass it to a virtual machine. */
	const bool is_on_purpose =
		recovery->rebind == REPAIR_RUNNING || recovery->health == HEALTH_DEAD ||
		(access(watch->record.gpu.sysfs_path, F_OK) == 0 && !involved_use_gpu(watch));
	if (gpu_can_compute(&watch->record.gpu) && !is_on_purpose)
		watch_take_event(watch, &(struct gpu_event){ .type = GPU_EVENT_LOST }, now_ns());
	watch_wake(watch);
}

static void notice_devices(struct manager *manager)
{
	struct watch *watch;

	LIST_FOREACH (watch, &watchdog_of(manager)->watches, link)
		if (watch_device(watch))
			notice_binding(watch);
		else if (watch->record.is_present)
			notice_absence(watch);
}

static void reconsider(struct manager *manager)
{
	struct watch *watch;

	LIST_FOREACH (watch, &watchdog_of(manager)->watches, link) {
		if (watch_is_log_only(watch))
			watch_set_health(watch, HEALTH_OK);
		watch_wake(watch);
	}
}

bool device_takes_low_priority_work(const struct device *device)
{
	return device_watch(device)->record.recovery.health == HEALTH_OK;
}

void watchdog_resume(const struct device *device)
{
	struct recovery_state *recovery = &device_watch(device)->record.recovery;

	if (recovery->health == HEALTH_OK)
		return;
	memset(recovery->reset_times_ns, 0, sizeof(recovery->reset_times_ns));
	watch_set_health(device_watch(device), HEALTH_OK);
	log_event(LOG_NOTICE, "gpu-resumed", ABOUT_GPU(device->gpu.name),
		  "GPU %s takes low-priority work again, as asked", device->gpu.name);
}

json_object *watchdog_describe(const struct device *device)
{
	static const struct {
		const char *state, *reason;
	} states[] = {
		[HEALTH_OK] = { "ok", NULL },
		[HEALTH_HELD] = { "held", "it has hung, and has not answered since" },
		[HEALTH_GIVEN_UP] = { "given-up", "it has hung too often" },
		[HEALTH_DEAD] = { "given-up", "its driver could not recover it" },
	};
	const enum health health = device_watch(device)->record.recovery.health;
	json_object *object = json_object_new_object();

	json_put_text(object, "state", states[health].state);
	json_put_text(object, "reason", states[health].reason);
	return object;
}

static void take_leaving(const struct client *client)
{
	job_watch_take_ending(client->job);
	users_note_departure(client);
}

const struct hooks watchdog_hooks = {
	.sizes = { [PART_OF_MANAGER] = sizeof(struct watchdog), [PART_OF_JOB] = sizeof(struct job_watch) },
	.policy_changed = reconsider,
	.refuses_device = cannot_watch,
	.devices_changed = notice_devices,
	.take_uevent = watchdog_take_uevent,
	.job_added = job_watch_init,
	.job_removed = job_watch_close,
	.client_leaving = take_leaving,
	.holds = job_watch_holds,
	.beat = job_watch_progress,
	.wants_usage = unmanaged_wants_usage,
	.take_usage = unmanaged_take_reading,
};
