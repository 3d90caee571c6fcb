/* Follows the GPUs as they come and go, and sets their scheduler timeouts. */
#include "service/jobs/job.h"
#include "service/jobs/log.h"
#include "service/jobs/timeouts.h"

/* Longer than a driver's reset, during which its calls block. */
#define DRIVER_PATIENCE_NS (10 * NS_PER_S)

struct timeouts_data {
	struct gpu gpu;
	int64_t values_ns[GPU_TIMEOUT_COUNT];
	int errors[GPU_TIMEOUT_COUNT];
};

static void prepare_timeouts(void *owner, void *shared)
{
	const struct device *device = owner;
	struct timeouts_data *data = shared;

	data->gpu = device->gpu;
	for (int i = 0; i < GPU_TIMEOUT_COUNT; i++)
		data->values_ns[i] = policy_global(device->manager->policy, GLOBAL_TIMEOUTS + i)->value;
}

static void run_timeouts(void *shared)
{
	struct timeouts_data *data = shared;

	for (enum gpu_timeout i = 0; i < GPU_TIMEOUT_COUNT; i++)
		data->errors[i] = timeouts_apply(&data->gpu, i, data->values_ns[i]);
}

static void finish_timeouts(void *owner, const void *shared)
{
	struct device *device = owner;
	const struct timeouts_data *data = shared;

	for (int i = 0; i < GPU_TIMEOUT_COUNT; i++) {
		const int error = device->timeout_errors[i] = data ? data->errors[i] : -ETIMEDOUT;

		if (error && error != -EAGAIN && error != -EOPNOTSUPP)
			log_event(LOG_WARNING, "timeout-failed", ABOUT_GPU(device->gpu.name),
				  "Cannot set %s= on GPU %s: %s",
				  policy_global(device->manager->policy, GLOBAL_TIMEOUTS + i)->key,
				  device->gpu.name, strerror(-error));
	}
}

void device_retry_timeouts(struct device *device)
{
	for (int i = 0; i < GPU_TIMEOUT_COUNT; i++)
		if (device->timeout_errors[i] == -EAGAIN && !task_is_pending(&device->timeouts_task))
			task_submit(&device->timeouts_task);
}

static void add_device(struct manager *manager, const struct gpu *gpu)
{
	static const struct task_type timeouts = { prepare_timeouts, run_timeouts, finish_timeouts };
	struct device *device = OBJECT_NEW(manager->hooks, PART_OF_DEVICE, struct device);

	if (!device)
		return;
	device->manager = manager;
	device->gpu = *gpu;
	device->backend = gpu_backend_of(gpu);
	device->timeouts_task =
		(struct task){ .type = &timeouts, .owner = device, .helper = &device->helper };
	if (ANY_HOOK(manager, refuses_device, device)) {
		free(device);
		return;
	}
	helper_init(&device->helper, manager->event, DRIVER_PATIENCE_NS);
	compositor_init(device);
	LIST_INSERT_HEAD(&manager->devices, device, link);
	log_event(LOG_INFO, "gpu-added", ABOUT_GPU(gpu->name), "Found GPU %s, with driver %s", gpu->name,
		  gpu->driver);
	task_submit(&device->timeouts_task);
}

static void remove_device(struct device *device)
{
	log_event(LOG_INFO, "gpu-removed", ABOUT_GPU(device->gpu.name), "GPU %s is gone", device->gpu.name);
	LIST_REMOVE(device, link);
	device->is_gone = true;
	compositor_set(device, NULL);
	jobs_update(device->manager);
	helper_close(&device->helper);
	free(device);
}

/* After a rebind a GPU keeps its name, but may have other nodes. */
static bool is_same(const struct gpu *a, const struct gpu *b)
{
	return strcmp(a->name, b->name) == 0 && strcmp(a->driver, b->driver) == 0 &&
	       a->card_minor == b->card_minor && a->render_minor == b->render_minor;
}

static int synchronise(struct manager *manager)
{
	AUTO_FREE struct gpu *gpus = NULL;
	int count = gpu_discover(&gpu_system_roots, &gpus);

	if (count < 0)
		return count;
	for (struct device *device = LIST_FIRST(&manager->devices), *next; device; device = next) {
		int i = 0;

		next = LIST_NEXT(device, link);
		while (i < count && !is_same(&gpus[i], &device->gpu))
			i++;
		if (i < count)
			gpus[i] = gpus[--count];
		else
			remove_device(device);
	}
	while (count > 0)
		add_device(manager, &gpus[--count]);
	RUN_HOOKS(manager, devices_changed, manager);
	jobs_update(manager);
	discovery_watch_nodes(manager);
	discovery_request(manager);
	return 0;
}

static int on_uevent(sd_device_monitor *monitor, sd_device *device, void *data)
{
	struct manager *manager = data;
	const char *subsystem = "", *class = "";

	(void)monitor;
	sd_device_get_subsystem(device, &subsystem);
	/* NVIDIA's driver may make no DRM node, and then shows only as a display controller that is bound. */
	sd_device_get_property_value(device, "PCI_CLASS", &class);
	if (strcmp(subsystem, "drm") == 0 || strtoul(class, NULL, 16) >> 16 == 3)
		synchronise(manager);
	if (strcmp(subsystem, "drm") == 0)
		RUN_HOOKS(manager, take_uevent, manager, device);
	return 0;
}

int devices_start(struct manager *manager)
{
	sd_device_monitor **monitor = &manager->device_monitor;
	int error;

	if ((error = sd_device_monitor_new(monitor)) < 0 ||
	    (error = sd_device_monitor_filter_add_match_subsystem_devtype(*monitor, "drm", NULL)) < 0 ||
	    (error = sd_device_monitor_filter_add_match_subsystem_devtype(*monitor, "pci", NULL)) < 0 ||
	    (error = sd_device_monitor_attach_event(*monitor, manager->event)) < 0 ||
	    (error = sd_device_monitor_start(*monitor, on_uevent, manager)) < 0)
		return error;
	return synchronise(manager);
}
