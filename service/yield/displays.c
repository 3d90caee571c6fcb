#include "service/yield/displays.h"

#include "service/jobs/job_gpu.h"

/* The kernel has a new monitor's modes only once the compositor has asked for them, and raises no event then.
 */
#define LOOK_INTERVAL_NS (3 * NS_PER_S)

struct displays_data {
	struct gpu gpus[DESKTOP_GPUS];
	size_t count;
	struct desktop desktop;
};

static void prepare(void *owner, void *shared)
{
	const struct displays *displays = owner;
	struct displays_data *data = shared;
	const struct device *device;

	data->count = 0;
	LIST_FOREACH (device, &displays->manager->devices, link)
		if (data->count < DESKTOP_GPUS)
			data->gpus[data->count++] = device->gpu;
}

static void run(void *shared)
{
	struct displays_data *data = shared;

	desktop_read(&data->desktop, data->gpus, data->count);
}

static bool may_render(const struct manager *manager, const char *gpu_name)
{
	const struct job_gpu *job_gpu;
	const struct job *job;

	LIST_FOREACH (job, &manager->jobs, link)
		LIST_FOREACH (job_gpu, &job->gpus, link)
			if (!job_is_managed(job) && !settings_are_low(&job->settings) &&
			    strcmp(job_gpu->device->gpu.name, gpu_name) == 0)
				return true;
	return false;
}

static void find_renderers(struct displays *displays)
{
	struct desktop *desktop = &displays->desktop;

	for (struct desktop_gpu *gpu = desktop->gpus; gpu < desktop->gpus + desktop->gpu_count; gpu++)
		gpu->may_render = desktop_is_hybrid(desktop, gpu) && may_render(displays->manager, gpu->name);
}

static void finish(void *owner, const void *shared)
{
	struct displays *displays = owner;
	const struct displays_data *data = shared;

	if (!data)
		return;
	displays->desktop.gpu_count = data->desktop.gpu_count;
	memcpy(displays->desktop.gpus, data->desktop.gpus, sizeof(data->desktop.gpus));
	find_renderers(displays);
}

void displays_look(struct displays *displays)
{
	if (!LIST_EMPTY(&displays->manager->devices) || displays->desktop.gpu_count > 0)
		task_submit(&displays->task);
}

static void on_timer(void *owner)
{
	struct displays *displays = owner;

	displays_look(displays);
	timer_set(&displays->timer, now_ns() + LOOK_INTERVAL_NS);
}

void displays_update(struct displays *displays, unsigned session_hz, bool is_needed)
{
	displays->desktop.session_hz = session_hz;
	find_renderers(displays);
	if (!is_needed)
		timer_stop(&displays->timer);
	else if (displays->timer.due_ns == 0)
		on_timer(displays);
}

void displays_init(struct displays *displays, struct manager *manager)
{
	static const struct task_type type = { prepare, run, finish };

	displays->manager = manager;
	displays->task =
		(struct task){ .type = &type, .owner = displays, .helper = &manager->discovery.helper };
	displays->timer = timer_make(manager->event, on_timer, displays);
}
