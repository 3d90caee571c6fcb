/* Memory objects and samplers: the memory cap, and keeping a launch's arguments alive. */
#pragma once

#include "kernels/opencl/layer.h"

struct retained {
	cl_mem memory;
	cl_sampler sampler;
};

/* If the bytes of a kernel argument are the handle of a live object, retains that object. */
bool memory_retain_argument(const void *value, size_t size, struct retained *ret);
void memory_release_argument(struct retained retained);

/* 0 unless the pointer is the start of an allocation. */
size_t memory_svm_bytes(const void *pointer);
void memory_forget_svm(const void *pointer);
