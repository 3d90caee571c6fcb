/* Busy is not the same as working hard: what the sensors suggest about what holds a GPU back. All pure. */
#pragma once

#include "drm/sensors.h"

enum reading_state {
	READING_PENDING,
	READING_TAKEN,
	READING_ASLEEP,
	READING_OVERDUE, /* the driver did not answer in time */
};

/* What gpunice does to the jobs on one GPU. */
struct throttling {
	bool has_jobs;	      /* any that it slices or paces, as opposed to a desktop's programs */
	bool has_halted_work; /* by a pause or by the watchdog */
	int64_t shares;	      /* the sum of those below 100%, in hundredths of a percent */
};

struct gpu_verdict {
	const char *state;  /* for programs, and for ever */
	const char *reason; /* for people; it fits a line of 80 columns */
};

struct gpu_verdict gpu_verdict_judge(enum reading_state state, const struct gpu_sensors *sensors,
				     const struct throttling *throttling);

/* Of each sensor's known values, and unknown where the last reading has none. */
struct gpu_sensors sensors_average(const struct gpu_sensors *readings, size_t count);
