/* The frame of the OpenCL layers that tests put between gpunice and the driver. */
#pragma once

#include "kernels/icd/opencl.h"
#include "tests/model/shared_file.h"

#define LAUNCH_PARAMETERS                                                                                    \
	cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset,                    \
		const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *wait_list,    \
		cl_event *event

#define FILL_PARAMETERS                                                                                      \
	cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size, size_t at,          \
		size_t size, cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define COPY_PARAMETERS                                                                                      \
	cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size,           \
		cl_uint wait_count, const cl_event *wait_list, cl_event *event

extern cl_icd_dispatch below;

/* Each layer defines this, and puts its entry points into the table. */
void test_layer_install(cl_icd_dispatch *table);

/* Answers a text query with the driver's own answer between the two given parts. */
cl_int answer_wrapped(const char *before, const char *after, cl_device_id device, cl_device_info name,
		      size_t size, void *value, size_t *size_ret);

/* Whether the launch is of one of gpunice's own probe kernels. */
bool is_probe_kernel(cl_kernel kernel);

cl_event new_gate(cl_command_queue queue);
