/*
 * The frame probe: stands in for a desktop. Each frame is several passes in a row, as a program's and then
 * the compositor's are, and each pass waits for whatever is on the GPU.
 */
#pragma once

#include "kernels/workload/workload.h"

#define FRAMES_MAX 8192

struct frames {
	int64_t period_ns;
	unsigned passes;
	cl_uint pass_rounds;
	_Atomic unsigned wanted; /* may be lowered during the measurement */

	unsigned count;
	int64_t wait_ns[FRAMES_MAX]; /* from when the frame was due until a picture as new was ready */
};

struct frame_summary {
	double on_time_percent; /* ready before the next was due */
	int64_t p99_wait_ns;
};

/* Enough to fill the device. */
size_t frames_pass_groups(const struct workload *workload);

cl_int frames_measure(const struct workload *workload, struct frames *frames);

struct frame_summary frames_summarise(const struct frames *frames);
