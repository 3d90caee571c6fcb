/* A kernel of probe.cl with a queue and a buffer of its own, in the program's context. */
#pragma once

#include "kernels/opencl/geometry.h"
#include "kernels/opencl/layer.h"

struct probe {
	cl_command_queue queue;
	cl_program program;
	cl_kernel kernel;
	cl_mem buffer; /* the kernel's first argument */
};

/* probe_close() is needed after a failure too. */
cl_int probe_open(struct probe *probe, cl_context context, cl_device_id device, const char *kernel_name,
		  bool for_slices, size_t buffer_bytes);
void probe_close(struct probe *probe);

cl_int probe_launch(const struct probe *probe, const struct grid *grid, cl_event *event);
cl_int probe_read(const struct probe *probe, void *ret, size_t bytes);
