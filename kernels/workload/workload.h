/* The built-in heavy job, an ordinary OpenCL program that knows nothing of gpunice. */
#pragma once

#include "base/base.h"
#include "kernels/icd/opencl.h"

#define WORKLOAD_GROUP_ITEMS 64

struct workload {
	cl_context context;
	cl_command_queue queue;
	cl_kernel kernel;
	cl_mem results;
	size_t groups; /* of a full launch */
	bool on_gpu;
};

/* Takes an index into struct device_list. workload_close() is needed after a failure too. */
cl_int workload_open(struct workload *workload, unsigned device_index);
void workload_close(struct workload *workload);

cl_int workload_set_rounds(const struct workload *workload, cl_uint rounds);
cl_int workload_launch(const struct workload *workload, size_t first_group, size_t groups, cl_event *event);

/* Launches the groups and waits for them. */
cl_int workload_run(const struct workload *workload, size_t groups, int64_t *ret_took_ns);

/* Finds the rounds for which a launch of the groups takes that long, from launches that are far shorter. */
cl_int workload_calibrate(const struct workload *workload, size_t groups, int64_t launch_ns,
			  cl_uint *ret_rounds);

/* Runs full launches for about that long, with the next always queued. */
cl_int workload_keep_busy(const struct workload *workload, int64_t length_ns, double *ret_launches_per_s);

cl_int workload_checksum(const struct workload *workload, uint64_t *ret);
