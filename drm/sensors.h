/*
 * What a whole GPU says about itself. A hung GPU can block any reading, so take them in a process that may
 * be given up on. A reading also restarts the GPU's autosuspend timer: do not poll one that has no work.
 */
#pragma once

#include "drm/gpu.h"

#include <stdint.h>

/* Any value can be this. A missing sensor does not read 0. */
#define GPU_SENSOR_UNKNOWN INT64_MIN

enum gpu_sensor {
	GPU_SENSOR_BUSY_PERCENT,	/* of the time, in which any work was on the GPU */
	GPU_SENSOR_MEMORY_BUSY_PERCENT, /* the load of the memory controller */
	GPU_SENSOR_POWER_UW,		/* on an AMD APU it includes the CPU */
	GPU_SENSOR_POWER_LIMIT_UW,
	GPU_SENSOR_TEMPERATURE_MC,	 /* in thousandths of a degree Celsius */
	GPU_SENSOR_TEMPERATURE_LIMIT_MC, /* where the GPU slows itself down */
	GPU_SENSOR_HOTSPOT_MC,		 /* the hottest point of the chip, where it is measured apart */
	GPU_SENSOR_HOTSPOT_LIMIT_MC,
	GPU_SENSOR_CLOCK_HZ,
	GPU_SENSOR_MEMORY_USED_BYTES, /* of the card's own memory */
	GPU_SENSOR_MEMORY_TOTAL_BYTES,
	GPU_SENSOR_POWER_THROTTLED, /* 1 while the driver says that power holds the clock down, else 0 */
	GPU_SENSOR_HEAT_THROTTLED,

	/* Counters. Intel has these in place of busy time and power: see gpu_sensors_derive(). */
	GPU_SENSOR_IDLE_MS,
	GPU_SENSOR_ENERGY_UJ,
	GPU_SENSOR_COUNT,
};

/* Holds no pointer, so it can be sent to another process. */
struct gpu_sensors {
	int64_t time_ns; /* CLOCK_MONOTONIC */
	int64_t values[GPU_SENSOR_COUNT];
};

/* Makes every value unknown. */
void gpu_sensors_clear(struct gpu_sensors *sensors);

/*
 * Fills all of *ret in any case. Returns -EAGAIN for a sleeping GPU, which is left asleep: it is 0% busy, and
 * the rest is unknown. On NVIDIA's driver each call opens NVML, which is cheap only while it is open already.
 */
int gpu_sensors_read(const struct gpu *gpu, struct gpu_sensors *ret);

/* The same, but it may leave out all that is not busy time or power. */
int gpu_sensors_read_load(const struct gpu *gpu, struct gpu_sensors *ret);

/*
 * For how long an idle GPU has to be left unread before it falls asleep. 0 if it would stay awake anyway, as
 * with a display on it or without runtime power management.
 */
int64_t gpu_sleep_delay_ns(const struct gpu *gpu);

/* Pure. Works out the busy time and power that *after lacks, from the counters in both readings. */
void gpu_sensors_derive(const struct gpu_sensors *before, struct gpu_sensors *after);
