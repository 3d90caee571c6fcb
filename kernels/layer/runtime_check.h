/* Compilers have miscompiled the prelude, so each runtime is tried before anything is cut on it. */
#pragma once

#include "kernels/layer/layer.h"

/* Runs the check unless its verdict is known for this driver version, and tells the user of a failure. */
bool runtime_check_passes(cl_context context, cl_device_id device);
