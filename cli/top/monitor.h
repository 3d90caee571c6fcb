/* All that top and status show of the GPUs and their jobs. Nothing here blocks but monitor_wait(). */
#pragma once

#include "cli/top/sampler.h"

struct monitor {
	sd_event *event;
	int64_t window_ns;
	bool reads_clients;

	struct snapshot_gpus gpus;
	struct sampler samplers[SNAPSHOT_GPUS];
	struct snapshot snapshot;

	struct helper helper;
	struct task snapshot_task;
	int64_t service_is_silent_until_ns; /* it did not answer, and is not asked again before then */
};

#define AUTO_FREE_MONITOR __attribute__((cleanup(monitor_free_indirect)))

/* See struct sampler for the arguments. It blocks SIGCHLD. NULL after telling the user why. */
struct monitor *monitor_new(int64_t window_ns, bool reads_clients);
void monitor_free_indirect(struct monitor **monitor);

/* Returns whether the GPUs have changed, in which case all that was known is forgotten. */
bool monitor_find_gpus(struct monitor *monitor);

/* These start a reading. */
void monitor_read_sensors(struct monitor *monitor);
void monitor_read_jobs(struct monitor *monitor);

bool monitor_is_reading(const struct monitor *monitor);
void monitor_wait(struct monitor *monitor);

struct gpu_verdict monitor_judge(const struct monitor *monitor, size_t gpu_index,
				 const struct gpu_sensors *sensors);
