/* A job on one GPU: the priority of its contexts there, and its coarse share of it. */
#pragma once

#include "drm/clients.h"
#include "service/jobs/job.h"
#include "service/jobs/throttle.h"

/* More of a job's processes than this get no priority. */
#define JOB_GPU_PROCESSES 1024

struct job_gpu {
	LIST_ENTRY(job_gpu) link;
	struct job *job;
	struct device *device;
	const char *hidden_work; /* from gpu_find_hidden_work() */

	struct task priority_task;
	struct timer priority_timer;
	uint64_t priority_hash; /* of what was last asked for; 0 for nothing */
	int64_t priority_interval_ns;
	int priority_error; /* -EINPROGRESS until the first answer */

	struct task usage_task;
	struct timer usage_timer;
	int64_t share; /* that the debt was run up at */
	struct gpu_clients readings;
	uint64_t nvml_cursor_us;
	struct sample_clock sample_clock;
	int64_t read_ns, layer_busy_ns;
	int64_t progress_ns;		    /* the last reading at which the counter had not stood still */
	int64_t frozen_ns, frozen_since_ns; /* since the last reading; the second is 0 while it is thawed */
	int64_t used_ns;		    /* in all its readings */
	int usage_error;		    /* -ENODATA: the driver does not count */
	struct throttle throttle;
	bool in_debt;
	int64_t thaw_ns; /* while in debt */

	void *parts[FEATURE_COUNT];
};

void priority_init(struct job_gpu *job_gpu);
void priority_update(struct job_gpu *job_gpu);

/* Whether Priority=low is held back here, because the job is not sliced and could be reset for it. */
bool priority_is_withheld(const struct job_gpu *job_gpu);

/* Whether the job is a compositor that has the right to ask for a high priority by itself. */
bool priority_is_left_to_compositor(const struct job *job);

void pacing_init(struct job_gpu *job_gpu);
void pacing_update(struct job_gpu *job_gpu);

/* For each freeze and thaw of the job. */
void pacing_follow_freezer(struct job_gpu *job_gpu);
