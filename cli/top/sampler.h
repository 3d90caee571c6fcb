/* Reads one GPU's sensors, and its clients' use of it, in a helper process that may be given up on. */
#pragma once

#include "cli/top/snapshot.h"
#include "lib/process/helper.h"

#define SAMPLER_PROCESSES 256

/* Either figure may be SNAPSHOT_UNKNOWN. */
struct process_usage {
	pid_t pid;
	int64_t share; /* in hundredths of a percent of the time since the last reading */
	int64_t memory_bytes;
};

struct sampler_reading {
	enum reading_state state;
	struct gpu_sensors sensors;
	size_t process_count;
	struct process_usage processes[SAMPLER_PROCESSES];
};

struct sampler {
	const struct gpu *gpu;
	size_t gpu_index;
	const struct snapshot *clients; /* NULL: their use is not read */
	int64_t window_ns; /* over which counters are followed, where there is no earlier reading */

	struct sampler_reading reading;
	int64_t rest_until_ns;
	struct helper helper;
	struct task task;
};

/* The caller has set the first four fields. sampler_close() undoes it. */
void sampler_open(struct sampler *sampler, sd_event *event);
void sampler_close(struct sampler *sampler);

/* Starts a reading, unless one is under way or an idle GPU is being left alone so that it can fall asleep. */
void sampler_read(struct sampler *sampler);
