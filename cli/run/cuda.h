/* The environment that brings the front ends for CUDA and HIP into a job. */
#pragma once

#include <stdbool.h>

#define AMD_COMPUTE_NODE "/dev/kfd"

/* Changes our own environment, and only on a machine that has either API. Returns whether it has. */
bool cuda_enter_environment(void);

/*
 * Hides all but the GPUs with these names, which have commas between them. Returns whether the machine has
 * any that CUDA or ROCm could show. Their OpenCL runtimes then number devices anew.
 */
bool cuda_keep_to_gpus(const char *names);
