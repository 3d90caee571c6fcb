/* Reads one GPU's sensors, and its clients' use of it, in a helper process that may be given up on. */
#pragma once

#include "cli/top/survey.h"
#include "lib/process/helper.h"

#define GAUGE_PROCESSES 256

/* Either figure may be SURVEY_UNKNOWN. */
struct process_usage {
	pid_t pid;
	int64_t share; /* in hundredths of a percent of the time since the last reading */
	int64_t memory_bytes;
};

struct gauge_reading {
	enum reading_state state;
	struct gpu_sensors sensors;
	size_t process_count;
	struct process_usage processes[GAUGE_PROCESSES];
};

struct gauge {
	const struct gpu *gpu;
	size_t gpu_index;
	const struct survey *clients; /* NULL: their use is not read */
	int64_t window_ns; /* over which counters are followed, where there is no earlier reading */

	struct gauge_reading reading;
	int64_t rest_until_ns;
	struct helper helper;
	struct task task;
};

/* The caller has set the first four fields. gauge_close() undoes it. */
void gauge_open(struct gauge *gauge, sd_event *event);
void gauge_close(struct gauge *gauge);

/* Starts a reading, unless one is under way or an idle GPU is being left alone so that it can fall asleep. */
void gauge_read(struct gauge *gauge);
