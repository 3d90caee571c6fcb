/* Compares every id built-in, sliced against whole, since compilers have miscompiled the prelude. */
#pragma once

#include "kernels/opencl/layer.h"

#define ID_CHECK_NOT_RUN (-1)

/* Returns the bits of the widest ids that were equal: 64, 32, 31 or 0. */
int id_check_run(cl_context context, cl_device_id device);
