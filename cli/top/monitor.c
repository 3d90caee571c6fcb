#include "cli/top/monitor.h"

#include "cli/top/in_helper.h"
#include "cli/top/scanner.h"
#include "lib/process/process.h"
#include "lib/text/message.h"

#include <signal.h>
#include <sys/wait.h>

#define PATIENCE_NS (3 * NS_PER_S)
#define REAPING_NS (100 * NS_PER_MS)
#define SILENCE_NS (10 * NS_PER_S)

struct snapshot_data {
	struct snapshot_gpus gpus;
	bool asks_service;
	struct snapshot snapshot;
};

static void prepare(void *owner, void *shared)
{
	const struct monitor *monitor = owner;
	struct snapshot_data *data = shared;

	data->gpus = monitor->gpus;
	data->asks_service = now_ns() >= monitor->service_is_silent_until_ns;
}

/* A sampler that has NVML open looks like a client. */
static void drop_own_helpers(struct snapshot *snapshot)
{
	for (size_t i = snapshot->job_count; i-- > 0;) {
		struct process process;

		if (!snapshot->jobs[i].is_managed && process_read(snapshot->jobs[i].pid, &process) &&
		    process.parent == getppid())
			snapshot->jobs[i] = snapshot->jobs[--snapshot->job_count];
	}
}

static void run(void *shared)
{
	static struct scanner scanner; /* it lasts as long as the helper */
	struct snapshot_data *data = shared;
	AUTO_PUT_JSON json_object *description = NULL;

	helper_leave_terminal();
	sd_bus *bus = data->asks_service ? helper_bus() : NULL;
	if (bus && service_describe(bus, &description) == EXIT_SUCCESS) {
		snapshot_from_description(description, &data->gpus, &data->snapshot);
		scanner.rounds = 0;
	} else {
		scanner_read(&scanner, &data->gpus, &data->snapshot);
	}
	drop_own_helpers(&data->snapshot);
}

static void finish(void *owner, const void *shared)
{
	const struct snapshot_data *data = shared;
	struct monitor *monitor = owner;

	if (data) {
		snapshot_copy(&monitor->snapshot, &data->snapshot);
	} else if (now_ns() >= monitor->service_is_silent_until_ns) {
		monitor->service_is_silent_until_ns = now_ns() + SILENCE_NS;
		task_submit(&monitor->snapshot_task);
	}
}

static void close_samplers(struct monitor *monitor)
{
	for (size_t i = 0; i < monitor->gpus.count; i++)
		sampler_close(&monitor->samplers[i]);
}

bool monitor_find_gpus(struct monitor *monitor)
{
	struct snapshot_gpus gpus;

	snapshot_find_gpus(&gpus);
	bool changed = gpus.count != monitor->gpus.count;
	for (size_t i = 0; !changed && i < gpus.count; i++)
		changed = snapshot_gpu_index(&monitor->gpus, gpus.items[i].name) != (int)i ||
			  gpus.items[i].render_minor != monitor->gpus.items[i].render_minor;
	if (!changed)
		return false;

	close_samplers(monitor);
	task_cancel(&monitor->snapshot_task);
	monitor->snapshot.job_count = 0;
	monitor->gpus = gpus;
	for (size_t i = 0; i < gpus.count; i++) {
		struct sampler *sampler = &monitor->samplers[i];

		sampler->gpu = &monitor->gpus.items[i];
		sampler->gpu_index = i;
		sampler->clients = monitor->reads_clients ? &monitor->snapshot : NULL;
		sampler->window_ns = monitor->window_ns;
		sampler_open(sampler, monitor->event);
	}
	return true;
}

struct monitor *monitor_new(int64_t window_ns, bool reads_clients)
{
	static const struct task_type type = { prepare, run, finish };
	AUTO_FREE struct monitor *monitor = calloc(1, sizeof(*monitor));
	const int error = monitor ? sd_event_new(&monitor->event) : -ENOMEM;
	sigset_t set;

	if (error < 0) {
		say("cannot read the sensors: %s", strerror(-error));
		return NULL;
	}
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);

	monitor->window_ns = window_ns;
	monitor->reads_clients = reads_clients;
	helper_init(&monitor->helper, monitor->event, PATIENCE_NS);
	monitor->snapshot_task = (struct task){ .type = &type, .owner = monitor, .helper = &monitor->helper };
	monitor_find_gpus(monitor);

	struct monitor *result = monitor;
	monitor = NULL;
	return result;
}

void monitor_free_indirect(struct monitor **monitor)
{
	if (!*monitor)
		return;
	close_samplers(*monitor);
	helper_close(&(*monitor)->helper);
	sd_event_unref((*monitor)->event);
	free(*monitor);

	/* In a container nobody else may reap the helpers. One that is stuck in a driver is left behind. */
	const int64_t deadline_ns = now_ns() + REAPING_NS;
	for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0 && now_ns() < deadline_ns;)
		if (pid == 0)
			sleep_ns(NS_PER_MS / 4);
}

void monitor_read_sensors(struct monitor *monitor)
{
	for (size_t i = 0; i < monitor->gpus.count; i++)
		sampler_read(&monitor->samplers[i]);
}

void monitor_read_jobs(struct monitor *monitor)
{
	if (!task_is_pending(&monitor->snapshot_task))
		task_submit(&monitor->snapshot_task);
}

bool monitor_is_reading(const struct monitor *monitor)
{
	for (size_t i = 0; i < monitor->gpus.count; i++)
		if (task_is_pending(&monitor->samplers[i].task))
			return true;
	return task_is_pending(&monitor->snapshot_task);
}

void monitor_wait(struct monitor *monitor)
{
	while (monitor_is_reading(monitor) && sd_event_run(monitor->event, UINT64_MAX) >= 0) {
	}
}

struct gpu_verdict monitor_judge(const struct monitor *monitor, size_t gpu_index,
				 const struct gpu_sensors *sensors)
{
	const struct throttling throttling = snapshot_throttling(&monitor->snapshot, gpu_index);

	return gpu_verdict_judge(monitor->samplers[gpu_index].reading.state, sensors, &throttling);
}
