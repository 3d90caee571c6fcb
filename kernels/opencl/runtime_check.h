/*
 * Each runtime is tried before the layer relies on it. A verdict is kept by driver version, and the user is
 * told of a failure. GPUNICE_TRUST_RUNTIME=1 passes every check, and keeps no verdict.
 */
#pragma once

#include "kernels/opencl/device.h"

/* How many bits the ids of a launch may take for its slices to get the same ids. 0: nothing can be cut. */
unsigned runtime_check_id_bits(cl_context context, cl_device_id device);

/* Whether work can be held behind a user event. If not, the device's queues are left alone. */
bool runtime_check_takes_gates(cl_context context, cl_device_id handle, struct device *device);
