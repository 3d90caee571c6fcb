/*
 * What a scheduler grants through the environment, since it does not start the program by way of gpunice.
 * Any user can set the variables, so they only ever tighten.
 */
#pragma once

#include "kernels/control/handover.h"
#include "lib/policy/settings.h"

#include <sys/types.h>

#define GROUP_VARIABLE "GPUNICE_GROUP"

struct allocation {
	uint64_t group; /* a user's processes with the same one are one job; 0: none */
	int64_t share;	/* 0: none */
};

/* From the environment that the process started with. A value that is not valid counts as none. */
struct allocation allocation_read(pid_t pid);

void allocation_apply(const struct allocation *allocation, struct settings *settings);
