/* The GPUs that queued jobs can go to. */
#include "drm/compute.h"
#include "drm/isolation.h"
#include "drm/sensors.h"
#include "lib/policy/hours.h"
#include "service/queue/private.h"
#include "service/usage/usage.h"

#include <ctype.h>
#include <strings.h>

#define SENSOR_TIMEOUT_NS (10 * NS_PER_S)
/* Less than this may be no more than a desktop that repaints. */
#define BUSY_PERCENT 10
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
		if (run_uses_gpu(run) && comma_list_has(run->gpu, name)) {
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
	load.is_busy = usage_outside_queue_percent(device) >= BUSY_PERCENT;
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
	load.closed |= queue_has_drained(device);
	return load;
}

void pool_read_drained(struct queue *queue)
{
	AUTO_QUERY struct query query =
		QUERY(&queue->store, "SELECT coalesce(group_concat(gpu), '') FROM drained");

	if (!query_next(&query))
		return;
	free(queue->drained);
	queue->drained = strdup(query_text(&query, 0) ?: "");
}

bool queue_has_drained(const struct device *device)
{
	return comma_list_has(queue_of(device->manager)->drained ?: "", device->gpu.name);
}

/* Most programs that are meant for a GPU of the highest rank would fail at once on a lower, one after the
 * other. */
static int rank_of(const struct gpu *gpu)
{
	if (!gpu_can_compute(gpu) || !gpu_compute_of(gpu))
		return 0;
	return gpu_is_integrated(gpu) ? 1 : 2;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(const struct device *const *)a)->gpu.name,
		      (*(const struct device *const *)b)->gpu.name);
}

void pool_read(struct queue *queue, struct pool *ret)
{
	const struct device *devices[2 * DEVICES_MAX], *device;
	int count = 0, highest_rank = 0;

	*ret = (struct pool){
		.names = { "" },
		.numbers = { -1 },
		.minute_of_day = current_minute_of_day(),
		.user_limit = (int)policy_global(queue->manager->policy, GLOBAL_GPUS_PER_USER)->value
	};
	LIST_FOREACH (device, &queue->manager->devices, link)
		if (count < (int)ARRAY_SIZE(devices)) {
			devices[count++] = device;
			highest_rank = MAX(highest_rank, rank_of(&device->gpu));
		}
	qsort(devices, count, sizeof(const struct device *), compare_names);
	for (int i = 0; i < count && ret->count < DEVICES_MAX; i++) {
		if (!gpu_can_compute(&devices[i]->gpu))
			continue;
		ret->only_if_named[ret->count] = rank_of(&devices[i]->gpu) < highest_rank;
		ret->names[ret->count] = devices[i]->gpu.name;
		ret->numbers[ret->count] = i;
		ret->gpus[ret->count++] = load_of(queue, devices[i]);
	}
	ret->has_gpu = ret->count > 0;
	if (!ret->has_gpu)
		ret->gpus[ret->count++] = load_of_runs(queue, "");
}

char *pool_replace_numbers(const struct pool *pool, const char *device)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t length; out && *device; device += length) {
		const char *name = NULL;
		char *end;

		length = strcspn(device, ", ") ?: 1;
		const long number = isdigit((unsigned char)*device) ? strtol(device, &end, 10) : -1;
		for (size_t i = 0; number >= 0 && end == device + length && i < pool->count; i++)
			name = pool->numbers[i] == number ? pool->names[i] : name;
		fwrite(name ?: device, name ? strlen(name) : length, 1, out);
	}
	fclose_indirect(&out);
	return text;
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
	const int count = (int)submission->gpu_count;
	int64_t largest = 0;
	int fitting = 0;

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
		fitting += gpu_could_hold(&pool->gpus[i], memory);
		largest = MAX(largest, pool->gpus[i].memory_total);
	}
	if (fitting == 0)
		snprintf(cause, SETTING_CAUSE_SIZE,
			 "it fits no GPU: it asks for %s of memory, and the largest has %s",
			 format_size(memory).text, format_size(largest >> 20 << 20).text);
	else if (fitting < count)
		snprintf(
			cause, SETTING_CAUSE_SIZE,
			"it asks for %d GPUs, and can use only %d of those here; see gpunice status and --device",
			count, pool->has_gpu ? fitting : 0);
	else if (pool->user_limit && count > pool->user_limit)
		snprintf(cause, SETTING_CAUSE_SIZE,
			 "it asks for %d GPUs, and the administrator's limit is GPUsPerUser=%d", count,
			 pool->user_limit);
	else if (count > 1 && submission->fraction == FRACTION_AUTO)
		snprintf(cause, SETTING_CAUSE_SIZE,
			 "--gpu-fraction auto is for jobs on one GPU; give a number");
	else
		return true;
	return false;
}
