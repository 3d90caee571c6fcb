/* The GPUs that queued jobs can go to. */
#include "drm/isolation.h"
#include "drm/sensors.h"
#include "service/queue/private.h"

#include <strings.h>

#define SENSOR_TIMEOUT_NS (10 * NS_PER_S)
#define LOOK_AGAIN_NS (2 * NS_PER_S)

struct memory_data {
	size_t count;
	struct gpu_memory memories[DEVICES_MAX];
};

static struct gpu_memory *find_memory(const struct queue *queue, const char *name)
{
	for (size_t i = 0; i < queue->memory_count; i++)
		if (strcmp(queue->memories[i].gpu.name, name) == 0)
			return &queue->memories[i];
	return NULL;
}

static void prepare(void *owner, void *shared)
{
	const struct queue *queue = owner;
	struct memory_data *data = shared;
	const struct device *device;

	data->count = 0;
	LIST_FOREACH (device, &queue->manager->devices, link) {
		const struct gpu_memory *known = find_memory(queue, device->gpu.name);

		if (data->count < DEVICES_MAX && gpu_can_compute(&device->gpu))
			data->memories[data->count++] =
				known && known->was_read ? *known : (struct gpu_memory){ .gpu = device->gpu };
	}
}

static void run(void *shared)
{
	struct memory_data *data = shared;
	struct gpu_sensors sensors;

	for (struct gpu_memory *memory = data->memories; memory < data->memories + data->count; memory++)
		if (!memory->was_read) {
			memory->was_read = gpu_sensors_read(&memory->gpu, &sensors) != -EAGAIN;
			memory->total = MAX(sensors.values[GPU_SENSOR_MEMORY_TOTAL_BYTES], 0);
		}
}

static void finish(void *owner, const void *shared)
{
	struct queue *queue = owner;
	const struct memory_data *data = shared;
	struct gpu_memory *memories = data ? calloc(data->count + 1, sizeof(*memories)) : NULL;

	if (!memories)
		return;
	free(queue->memories);
	queue->memories = memcpy(memories, data->memories, data->count * sizeof(*memories));
	queue->memory_count = data->count;
}

void pool_init(struct queue *queue)
{
	static const struct task_type type = { prepare, run, finish };

	helper_init(&queue->memory_helper, queue->manager->event, SENSOR_TIMEOUT_NS);
	queue->memory_task = (struct task){ .type = &type, .owner = queue, .helper = &queue->memory_helper };
}

void queue_notice_gpus(struct manager *manager)
{
	if (!queue_of(manager))
		return;
	task_submit(&queue_of(manager)->memory_task);
	queue_advance_by(queue_of(manager), now_ns());
}

static struct gpu_load load_of_runs(const struct queue *queue, const char *name)
{
	struct gpu_load load = { 0 };
	const struct run *run;

	LIST_FOREACH (run, &queue->runs, link)
		if (run_uses_gpu(run) && strcmp(run->gpu, name) == 0) {
			load.fraction_used += run->fraction;
			load.memory_used += run->memory;
		}
	if (trial_is_on(queue, name))
		load.fraction_used = SHARE_FULL;
	return load;
}

static struct gpu_load load_of(struct queue *queue, const struct device *device)
{
	const struct gpu_memory *memory = find_memory(queue, device->gpu.name);
	struct gpu_load load = load_of_runs(queue, device->gpu.name);

	load.drives_display = device->compositor || gpu_drives_display(&device->gpu);
	load.closed = !device_takes_low_priority_work(device);
	load.memory_total = memory ? memory->total : 0;
	/* The first job wakes it, and the others wait until its size is known. */
	if (load.memory_used > 0 && !(memory && memory->was_read)) {
		load.closed = true;
		if (!task_is_pending(&queue->memory_task))
			task_submit(&queue->memory_task);
	}
	if (load.closed)
		queue_advance_by(queue, now_ns() + LOOK_AGAIN_NS);
	return load;
}

void pool_read(struct queue *queue, struct pool *ret)
{
	const struct device *device;
	bool has_card = false;

	*ret = (struct pool){ .names = { "" } };
	LIST_FOREACH (device, &queue->manager->devices, link)
		has_card |= gpu_can_compute(&device->gpu) && !gpu_is_integrated(&device->gpu);
	LIST_FOREACH (device, &queue->manager->devices, link) {
		if (ret->count == DEVICES_MAX || !gpu_can_compute(&device->gpu))
			continue;
		/* Most programs that are meant for the card would fail there at once, one after the other. */
		ret->only_if_named[ret->count] = has_card && gpu_is_integrated(&device->gpu);
		ret->names[ret->count] = device->gpu.name;
		ret->gpus[ret->count++] = load_of(queue, device);
	}
	ret->has_gpu = ret->count > 0;
	if (!ret->has_gpu)
		ret->gpus[ret->count++] = load_of_runs(queue, "");
}

/* lspci leaves the domain out. */
static bool is_name_of(const char *word, const char *name)
{
	return *name && (strcasecmp(word, "all") == 0 || strcasecmp(word, name) == 0 ||
			 (strncmp(name, "0000:", strlen("0000:")) == 0 &&
			  strcasecmp(word, name + strlen("0000:")) == 0));
}

bool pool_allows(const struct pool *pool, size_t index, const char *device)
{
	AUTO_FREE char *copy = device ? strdup(device) : NULL;

	for (char *rest = copy; rest;)
		if (is_name_of(strsep(&rest, ", "), pool->names[index]))
			return true;
	return !device && !pool->only_if_named[index];
}

static bool knows_all(const struct pool *pool, const char *device)
{
	AUTO_FREE char *copy = strdup(device);
	size_t words = 0, known = 0;

	for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
		size_t i = 0;

		while (i < pool->count && !is_name_of(word, pool->names[i]))
			i++;
		words += *word != '\0';
		known += i < pool->count;
	}
	return known > 0 && known == words;
}

bool pool_could_run(const struct pool *pool, const struct submission *submission,
		    char cause[SETTING_CAUSE_SIZE])
{
	const char *device = submission->options[SUBMIT_DEVICE];
	const int64_t memory = submission->settings.values[SETTING_GPU_MEMORY_MAX];
	int64_t largest = 0;

	if (device && !knows_all(pool, device)) {
		size_t length =
			snprintf(cause, SETTING_CAUSE_SIZE, "--device names a GPU that is not here; %s",
				 pool->has_gpu ? "use all, or any of:" : "this machine has none");

		for (size_t i = 0; pool->has_gpu && i < pool->count && length < SETTING_CAUSE_SIZE; i++)
			length +=
				snprintf(cause + length, SETTING_CAUSE_SIZE - length, " %s", pool->names[i]);
		return false;
	}
	for (size_t i = 0; i < pool->count; i++) {
		if (!pool_allows(pool, i, device))
			continue;
		if (gpu_could_hold(&pool->gpus[i], memory))
			return true;
		largest = MAX(largest, pool->gpus[i].memory_total);
	}
	snprintf(cause, SETTING_CAUSE_SIZE,
		 "it fits no GPU: it asks for %s of memory, and the largest has %s", format_size(memory).text,
		 format_size(largest >> 20 << 20).text);
	return false;
}
