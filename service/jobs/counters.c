#include "service/jobs/counters.h"

#include "base/base.h"
#include "drm/backend.h"
#include "drm/nvml.h"

void counters_begin(struct counters *counters, const struct gpu *gpu, uint64_t nvml_cursor_us)
{
	counters->gpu = *gpu;
	counters->nvml_cursor_us = nvml_cursor_us;
	counters->wants_nvml_memory = false;
	counters->process_count = counters->file_count = 0;
}

void counters_add(struct counters *counters, const struct process *process)
{
	if (counters->process_count < COUNTERS_MAX)
		counters->processes[counters->process_count++] =
			(struct counted_process){ .process = *process, .nvml_bytes = FDINFO_UNKNOWN };
}

static int read_files(struct counters *counters)
{
	__attribute__((cleanup(gpu_clients_clear))) struct gpu_clients files = { 0 };
	int first_error = 0;

	for (size_t i = 0; i < counters->process_count; i++) {
		struct counted_process *counted = &counters->processes[i];
		const pid_t pid = counted->process.pid;
		AUTO_CLOSE const int pidfd = process_hold(&counted->process);
		const int error = pidfd < 0 ? pidfd
					    : gpu_clients_add(&files, &gpu_system_roots, &counters->gpu,
							      &(struct gpu_process){ pid, pidfd });

		if (error == -EAGAIN)
			return error;
		if (error != -ESRCH)
			first_error = first_error ?: error;
		counted->hidden_work = gpu_find_hidden_work(&gpu_system_roots, &counters->gpu, pid);
	}
	counters->file_count = MIN(files.count, COUNTERS_MAX);
	if (files.items)
		memcpy(counters->files, files.items, counters->file_count * sizeof(*files.items));
	return first_error;
}

static int read_samples(struct counters *counters)
{
	static struct nvml nvml; /* open for as long as this helper lives */
	AUTO_FREE struct nvml_usage *usages = NULL;
	struct nvml_process holders[COUNTERS_MAX];

	if (!gpu_is_awake(&counters->gpu))
		return -EAGAIN;
	const int error = nvml.library ? 0 : nvml_open(NVML_LIBRARY, &nvml);
	if (error)
		return error;

	const int count = nvml_read_usage(&nvml, &counters->gpu, &counters->nvml_cursor_us, &usages);
	const size_t holder_count = counters->wants_nvml_memory
					    ? nvml_read_memory(&nvml, &counters->gpu, holders, COUNTERS_MAX)
					    : 0;
	for (size_t i = 0; i < counters->process_count; i++) {
		struct counted_process *counted = &counters->processes[i];

		for (int j = 0; usages && j < count; j++)
			if (usages[j].pid == counted->process.pid)
				counted->nvml_percent = usages[j].percent;
		for (size_t j = 0; j < holder_count; j++)
			if (holders[j].pid == counted->process.pid)
				counted->nvml_bytes = MAX(counted->nvml_bytes, holders[j].bytes);
	}
	return MIN(count, 0);
}

void counters_read(void *data)
{
	struct counters *counters = data;

	counters->error = gpu_backend_of(&counters->gpu)->usage_from_nvml ? read_samples(counters)
									  : read_files(counters);
	counters->read_ns = now_ns();
}

struct gpu_clients counters_copy_files(const struct counters *counters)
{
	struct gpu_client *items = calloc(counters->file_count + 1, sizeof(*items));

	if (!items)
		return (struct gpu_clients){ 0 };
	memcpy(items, counters->files, counters->file_count * sizeof(*items));
	return (struct gpu_clients){ items, counters->file_count };
}
