/* The frame probe: stands in for a compositor, with a tiny launch for each frame of a 60 Hz display. */
#pragma once

#include "kernels/workload/workload.h"

#define FRAME_NS (NS_PER_S / 60)
#define FRAMES_MAX 1200

struct frames {
	unsigned count;
	int64_t wait_ns[FRAMES_MAX]; /* from when the frame was due until a picture as new was ready */
};

struct frame_summary {
	double on_time_percent; /* ready before the next was due */
	int64_t p99_wait_ns;
};

/* Fills in frames->count waits. */
cl_int frames_measure(const struct workload *workload, struct frames *frames);

struct frame_summary frames_summarise(const struct frames *frames);
