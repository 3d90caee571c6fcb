/*
 * Finds runtimes on which a closed gate would deadlock: those that run a command in the thread that enqueues
 * or flushes it, as Oclgrind does, and those that let it block a hardware queue that others share.
 */
#pragma once

#include "kernels/opencl/layer.h"

bool gate_check_passes(cl_context context, cl_device_id device);
