/* One reading of what a driver counts for some processes on one GPU, taken in the GPU's helper. */
#pragma once

#include "drm/clients.h"
#include "lib/process/process.h"

/* More processes, or more of their files, than this are not measured. */
#define COUNTERS_MAX 1024

struct counters {
	/* What to read. The cursor is moved on. */
	struct gpu gpu;
	uint64_t nvml_cursor_us;
	bool wants_nvml_memory;
	size_t process_count;
	struct counted_process {
		struct process process;
		const char *hidden_work; /* a constant, at the same address in the helper */
		unsigned nvml_percent;
		int64_t nvml_bytes; /* or FDINFO_UNKNOWN */
	} processes[COUNTERS_MAX];

	int error; /* the first; -EAGAIN while the GPU sleeps */
	int64_t read_ns;
	size_t file_count;
	struct gpu_client files[COUNTERS_MAX];
};

void counters_begin(struct counters *counters, const struct gpu *gpu, uint64_t nvml_cursor_us);
void counters_add(struct counters *counters, const struct process *process);
void counters_read(void *counters);

/* A copy, for the next gpu_clients_advance(). Empty if memory is short. */
struct gpu_clients counters_copy_files(const struct counters *counters);
