/* Reads the counters of all clients of one GPU, for as long as it has any, and books what they have used. */
#pragma once

#include "service/jobs/counters.h"
#include "service/jobs/job_gpu.h"

struct meter;

/* What the GPU's helper brings back. */
struct reading {
	struct counters counters;
	struct gpu_sensors sensors;
	int64_t cost_ns, sleep_delay_ns;
};

void meter_take_reading(struct meter *meter, const struct reading *reading);

void meter_add_job(struct job_gpu *job_gpu);
void meter_remove_job(struct job_gpu *job_gpu);
