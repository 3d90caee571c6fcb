/* Reads a GPU's sensors for a job that has TemperatureMax= or PowerMax=, while that job works on it. */
#pragma once

#include "drm/sensors.h"
#include "service/jobs/job_gpu.h"
#include "service/yield/governor.h"

struct sensing {
	struct task task;
	struct timer timer;
	struct gpu_sensors last;
	int64_t worked_ns;
	double used;
	int share; /* at which that was measured */
	struct gauge {
		bool is_wanted;
		int error; /* -EINPROGRESS until there is a reading, -EOPNOTSUPP with no such sensor */
		int64_t value;
		struct governor governor;
	} gauges[QUANTITY_COUNT];
};

extern const enum setting limit_of_quantity[QUANTITY_COUNT];

static inline struct sensing *sensing_of(const struct job_gpu *job_gpu)
{
	return job_gpu->parts[FEATURE_YIELD];
}

void sensing_init(struct job_gpu *job_gpu);
void sensing_close(struct job_gpu *job_gpu);
void sensing_update(struct job_gpu *job_gpu);
bool sensing_is_wanted(const struct job_gpu *job_gpu);
void sensing_take_usage(struct job_gpu *job_gpu, const struct throttle_reading *reading);
