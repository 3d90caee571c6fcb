/* A kernel whose result shows how often and in what order it ran: out[i] = out[i] * factor + addend. */
#pragma once

#include "tests/opencl/rig.h"

#define COUNTER_ITEMS 512

struct counter {
	struct session session;
	cl_program program;
	cl_kernel kernel;
	cl_mem buffer;
};

extern const struct grid counter_grid;

/* The kernel gets the name, since failures are reported once for each name. It starts as "add 1". */
struct counter counter_open(enum side side, cl_command_queue_properties queue_flags, const char *name);
void counter_close(const struct counter *counter);

void counter_set(const struct counter *counter, cl_kernel kernel, cl_uint factor, cl_uint addend);
cl_int counter_launch(const struct counter *counter, cl_event after, cl_event *event);
void assert_counter_is(const struct counter *counter, cl_uint expected);

cl_int status_of(cl_event event);
