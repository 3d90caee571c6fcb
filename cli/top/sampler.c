#include "cli/top/sampler.h"

#include "cli/top/in_helper.h"
#include "drm/backend.h"
#include "drm/clients.h"
#include "drm/nvml.h"

#include <sys/syscall.h>

/* NVML can take a second to start on a GPU that nothing keeps open. */
#define PATIENCE_NS (2 * NS_PER_S)
/* One reading of 0% may have fallen between two pieces of work. */
#define IDLE_READINGS 3
/*
 * A browser has hundreds of descriptors, so they are searched for new DRM files only at every fifth reading.
 */
#define READINGS_PER_SEARCH 5
#define REST_MARGIN_NS (2 * NS_PER_S)

struct sampler_data {
	struct gpu gpu;
	int64_t window_ns;
	bool expects_work;
	struct sampler_reading reading;
	int64_t rest_ns;
};

/* These last as long as the helper, which serves one GPU. */
static struct {
	struct gpu_sensors sensors;
	struct gpu_clients files;
	int64_t files_ns;
	struct nvml nvml;
	uint64_t nvml_cursor_us;
	unsigned readings, idle_readings;
} earlier;

static void prepare(void *owner, void *shared)
{
	const struct sampler *sampler = owner;
	struct sampler_data *data = shared;
	struct sampler_reading *reading = &data->reading;

	data->gpu = *sampler->gpu;
	data->window_ns = sampler->window_ns;
	data->expects_work = false;
	reading->process_count = 0;
	for (size_t i = 0; sampler->clients && i < sampler->clients->job_count; i++) {
		const struct snapshot_job *job = &sampler->clients->jobs[i];

		if (!(job->gpus & 1u << sampler->gpu_index))
			continue;
		data->expects_work |= job->is_managed && !job->is_paused;
		for (size_t j = 0; j < job->process_count && reading->process_count < SAMPLER_PROCESSES; j++)
			reading->processes[reading->process_count++] =
				(struct process_usage){ job->processes[j], SNAPSHOT_UNKNOWN,
							SNAPSHOT_UNKNOWN };
	}
}

static bool has_counters(const struct gpu_sensors *sensors)
{
	return sensors->time_ns > 0 &&
	       (sensors->values[GPU_SENSOR_IDLE_MS] >= 0 || sensors->values[GPU_SENSOR_ENERGY_UJ] >= 0);
}

static enum reading_state read_sensors(const struct sampler_data *data, struct gpu_sensors *ret)
{
	int error = gpu_sensors_read(&data->gpu, ret);

	if (has_counters(ret) && !has_counters(&earlier.sensors)) {
		earlier.sensors = *ret;
		sleep_ns(data->window_ns);
		error = gpu_sensors_read(&data->gpu, ret);
	}
	gpu_sensors_derive(&earlier.sensors, ret);
	earlier.sensors = *ret;
	return error == -EAGAIN ? READING_ASLEEP : READING_TAKEN;
}

static bool was_read_before(pid_t pid)
{
	for (size_t i = 0; i < earlier.files.count; i++)
		if (earlier.files.items[i].pid == pid)
			return true;
	return false;
}

static void measure_files(struct gpu_clients *own, int64_t elapsed_ns, struct process_usage *usage)
{
	const int64_t busy_ns = gpu_clients_advance(&earlier.files, own, elapsed_ns);

	/* A first reading holds all of a process's past. */
	if (busy_ns != FDINFO_UNKNOWN && was_read_before(usage->pid))
		usage->share = (int64_t)MIN((double)busy_ns * SHARE_FULL / (double)elapsed_ns, SHARE_FULL);
	usage->memory_bytes = gpu_clients_memory_bytes(own);
}

/* False if the process has to be searched, as it is new or one of its files is no longer the same. */
static bool add_known_files(struct gpu_clients *files, const struct gpu_process *process)
{
	const size_t first = files->count;

	for (size_t i = 0; i < earlier.files.count; i++) {
		struct gpu_client file = earlier.files.items[i];
		struct gpu_client *items = NULL;

		if (file.pid != process->pid)
			continue;
		if (gpu_process_read_fdinfo(&gpu_system_roots, process, file.descriptor.fd, &file.info) ||
		    file.info.client_id != earlier.files.items[i].info.client_id ||
		    !(items = reallocarray(files->items, files->count + 1, sizeof(*items)))) {
			files->count = first;
			return false;
		}
		files->items = items;
		items[files->count++] = file;
	}
	return files->count > first;
}

static void read_files(const struct gpu *gpu, struct sampler_reading *reading)
{
	const int64_t time_ns = now_ns();
	const bool searches = earlier.readings++ % READINGS_PER_SEARCH == 0;
	struct gpu_clients files = { 0 };

	/* On xe, reading fdinfo wakes the GPU. */
	for (size_t i = 0; reading->state == READING_TAKEN && i < reading->process_count; i++) {
		struct process_usage *usage = &reading->processes[i];
		const size_t first = files.count;
		AUTO_CLOSE const int pidfd = (int)syscall(SYS_pidfd_open, usage->pid, 0);
		const struct gpu_process process = { usage->pid, pidfd };

		if (pidfd >= 0 && (searches || !add_known_files(&files, &process)))
			gpu_clients_add_waking(&files, &gpu_system_roots, gpu, &process);
		if (files.count == first)
			continue;
		measure_files(&(struct gpu_clients){ files.items + first, files.count - first },
			      time_ns - earlier.files_ns, usage);
		if (gpu_find_hidden_work(&gpu_system_roots, gpu, usage->pid))
			usage->share = SNAPSHOT_UNKNOWN;
	}
	gpu_clients_clear(&earlier.files);
	earlier.files = files;
	earlier.files_ns = time_ns;
}

static void read_samples(const struct gpu *gpu, struct sampler_reading *reading)
{
	AUTO_FREE struct nvml_usage *usages = NULL;
	const int count = nvml_read_usage(&earlier.nvml, gpu, &earlier.nvml_cursor_us, &usages);

	for (size_t i = 0; count >= 0 && i < reading->process_count; i++) {
		reading->processes[i].share = 0;
		for (int j = 0; usages && j < count; j++)
			if (usages[j].pid == reading->processes[i].pid)
				reading->processes[i].share = usages[j].percent * (SHARE_FULL / 100);
	}
}

static bool shows_work(const struct sampler_reading *reading)
{
	for (size_t i = 0; i < reading->process_count; i++)
		if (reading->processes[i].share > 0)
			return true;
	return reading->sensors.values[GPU_SENSOR_BUSY_PERCENT] > 0;
}

static void run(void *shared)
{
	struct sampler_data *data = shared;
	struct sampler_reading *reading = &data->reading;
	const bool uses_nvml = gpu_backend_of(&data->gpu)->usage_from_nvml;

	helper_leave_terminal();
	if (uses_nvml && !earlier.nvml.library && gpu_is_awake(&data->gpu))
		nvml_open(NVML_LIBRARY, &earlier.nvml);
	reading->state = read_sensors(data, &reading->sensors);
	if (earlier.nvml.library && reading->process_count > 0)
		read_samples(&data->gpu, reading);
	else if (!uses_nvml)
		read_files(&data->gpu, reading);

	const bool is_idle = reading->state == READING_TAKEN && !data->expects_work && !shows_work(reading);
	earlier.idle_readings = is_idle ? earlier.idle_readings + 1 : 0;
	data->rest_ns = earlier.idle_readings >= IDLE_READINGS ? gpu_sleep_delay_ns(&data->gpu) : 0;
	if (data->rest_ns > 0)
		nvml_close(&earlier.nvml);
}

static void forget(struct sampler_reading *reading, enum reading_state state)
{
	reading->state = state;
	reading->process_count = 0;
	gpu_sensors_clear(&reading->sensors);
}

static void finish(void *owner, const void *shared)
{
	const struct sampler_data *data = shared;
	struct sampler *sampler = owner;

	if (!data) {
		forget(&sampler->reading, READING_OVERDUE);
		return;
	}
	sampler->reading = data->reading;
	sampler->rest_until_ns = data->rest_ns > 0 ? now_ns() + data->rest_ns + REST_MARGIN_NS : 0;
}

void sampler_open(struct sampler *sampler, sd_event *event)
{
	static const struct task_type type = { prepare, run, finish };

	forget(&sampler->reading, READING_PENDING);
	sampler->rest_until_ns = 0;
	helper_init(&sampler->helper, event, PATIENCE_NS + sampler->window_ns);
	sampler->task = (struct task){ .type = &type, .owner = sampler, .helper = &sampler->helper };
}

void sampler_close(struct sampler *sampler)
{
	helper_close(&sampler->helper);
}

void sampler_read(struct sampler *sampler)
{
	if (!task_is_pending(&sampler->task) && now_ns() >= sampler->rest_until_ns)
		task_submit(&sampler->task);
}
