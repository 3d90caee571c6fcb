/* Enqueues a gated launch, as launch.h describes. */
#pragma once

#include "kernels/opencl/launch.h"

/*
 * On success the worker owns the launch. On failure no kernel was enqueued, and the caller should make
 * the program's own call, to get the driver's own error.
 */
bool gate_enqueue(struct launch *launch, struct kernel *kernel, const struct call *call, struct grid grid);
