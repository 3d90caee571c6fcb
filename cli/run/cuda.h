/* The environment that brings the front ends for CUDA and HIP into a job. */
#pragma once

#include <stdbool.h>

#define AMD_COMPUTE_NODE "/dev/kfd"

/* Changes our own environment, and only on a machine that has either API. Returns whether it has. */
bool cuda_enter_environment(void);
