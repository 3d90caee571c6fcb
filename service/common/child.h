/* Runs a function in a child process. OpenCL runtimes start threads, crash and hang, so they stay there. */
#pragma once

#include "kernels/common/base.h"

/* The function changes `data` as if it ran here. True if it returned 0. */
bool child_compute(int (*function)(void *data), void *data, size_t size);
