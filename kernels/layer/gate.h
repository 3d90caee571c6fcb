/* Enqueues a gated launch, as launch.h describes, and decides whether and how it is cut. */
#pragma once

#include "kernels/layer/launch.h"

/*
 * On success the worker owns the launch. On failure no kernel was enqueued, and the caller should make
 * the program's own call, to get the driver's own error.
 */
bool gate_enqueue(struct launch *launch, const struct kernel *kernel, const struct call *call,
		  struct grid grid);
