#include "drm/sensors.h"

#include "drm/backend.h"
#include "drm/nvml.h"
#include "drm/private.h"

#include <time.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* Intel's counters move in steps of a millisecond or so, which would swamp a shorter interval. */
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

struct gpu_sensor_file {
	const char *pattern; /* a glob below the device's sysfs directory, with braces for alternatives */
	int64_t unit;	     /* 0 stands for 1 */
};

static const struct gpu_sensor_file amdgpu_files[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_BUSY_PERCENT] = { "gpu_busy_percent" },
	[GPU_SENSOR_MEMORY_BUSY_PERCENT] = { "mem_busy_percent" },
	[GPU_SENSOR_POWER_UW] = { "hwmon/*/power1_{average,input}" },
	[GPU_SENSOR_POWER_LIMIT_UW] = { "hwmon/*/power1_cap" },
	[GPU_SENSOR_TEMPERATURE_MC] = { "hwmon/*/temp1_input" },
	[GPU_SENSOR_TEMPERATURE_LIMIT_MC] = { "hwmon/*/temp1_crit" },
	[GPU_SENSOR_HOTSPOT_MC] = { "hwmon/*/temp2_input" },
	[GPU_SENSOR_HOTSPOT_LIMIT_MC] = { "hwmon/*/temp2_crit" },
	[GPU_SENSOR_CLOCK_HZ] = { "hwmon/*/freq1_input" },
	[GPU_SENSOR_MEMORY_USED_BYTES] = { "mem_info_vram_used" },
	[GPU_SENSOR_MEMORY_TOTAL_BYTES] = { "mem_info_vram_total" },
};

static const struct gpu_sensor_file i915_files[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_POWER_LIMIT_UW] = { "hwmon/*/power1_{max,rated_max}" },
	[GPU_SENSOR_TEMPERATURE_MC] = { "hwmon/*/temp1_input" },
	[GPU_SENSOR_CLOCK_HZ] = { "drm/card*/gt_act_freq_mhz", 1000000 },
	[GPU_SENSOR_POWER_THROTTLED] = { "drm/card*/gt/gt0/throttle_reason_{pl1,pl2,pl4,vr_tdc}" },
	[GPU_SENSOR_HEAT_THROTTLED] = { "drm/card*/gt/gt0/throttle_reason_{thermal,prochot,ratl,vr_thermalert}" },
	[GPU_SENSOR_IDLE_MS] = { "drm/card*/{gt/gt0,power}/rc6_residency_ms" },
	[GPU_SENSOR_ENERGY_UJ] = { "hwmon/*/energy1_input" },
};

/* Channel 1 is the card and channel 2 the package. Each chip has only some of them. */
static const struct gpu_sensor_file xe_files[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_POWER_LIMIT_UW] = { "hwmon/*/power[12]_{max,cap,rated_max}" },
	[GPU_SENSOR_TEMPERATURE_MC] = { "hwmon/*/temp2_input" },
	[GPU_SENSOR_TEMPERATURE_LIMIT_MC] = { "hwmon/*/temp2_crit" },
	[GPU_SENSOR_CLOCK_HZ] = { "tile0/gt0/freq0/act_freq", 1000000 },
	[GPU_SENSOR_POWER_THROTTLED] = { "tile0/gt0/freq0/throttle/reason_{pl1,pl2,pl4,vr_tdc}" },
	[GPU_SENSOR_HEAT_THROTTLED] = { "tile0/gt0/freq0/throttle/reason_{thermal,prochot,ratl,vr_thermalert}" },
	[GPU_SENSOR_IDLE_MS] = { "tile0/gt0/gtidle/idle_residency_ms" },
	[GPU_SENSOR_ENERGY_UJ] = { "hwmon/*/energy[12]_input" },
};

/* What hwmon's own conventions give on any other driver, such as nouveau and radeon. */
static const struct gpu_sensor_file hwmon_files[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_POWER_UW] = { "hwmon/*/power1_{average,input}" },
	[GPU_SENSOR_POWER_LIMIT_UW] = { "hwmon/*/power1_{cap,max}" },
	[GPU_SENSOR_TEMPERATURE_MC] = { "hwmon/*/temp1_input" },
	[GPU_SENSOR_TEMPERATURE_LIMIT_MC] = { "hwmon/*/temp1_{max,crit}" },
};

void gpu_sensors_clear(struct gpu_sensors *sensors)
{
	sensors->time_ns = 0;
	for (size_t i = 0; i < GPU_SENSOR_COUNT; i++)
		sensors->values[i] = GPU_SENSOR_UNKNOWN;
}

static int64_t read_number(const char *path, int64_t unit)
{
	char text[32];
	int64_t number;

	if (attribute_read(text, sizeof(text), "%s", path) < 0)
		return GPU_SENSOR_UNKNOWN;

	const bool negative = text[0] == '-';
	const char *rest = attribute_parse_number(text + negative, &number);
	if (!rest || *rest || __builtin_mul_overflow(number, unit, &number))
		return GPU_SENSOR_UNKNOWN;
	return negative ? -number : number;
}

/* The first file that is not 0 counts: that is any of several throttle reasons, or a limit that is on. */
static int64_t read_sensor(const struct gpu *gpu, const struct gpu_sensor_file *file)
{
	AUTO_GLOBFREE glob_t paths = { 0 };
	int64_t value = GPU_SENSOR_UNKNOWN;
	char pattern[PATH_MAX];

	if (!file->pattern || !FORMAT_INTO(pattern, "%s/%s", gpu->sysfs_path, file->pattern) ||
	    glob(pattern, GLOB_BRACE, NULL, &paths) != 0)
		return GPU_SENSOR_UNKNOWN;
	for (size_t i = 0; i < paths.gl_pathc && (value == 0 || value == GPU_SENSOR_UNKNOWN); i++) {
		const int64_t number = read_number(paths.gl_pathv[i], file->unit ?: 1);

		if (number != GPU_SENSOR_UNKNOWN)
			value = number;
	}
	return value;
}

/* Firmware reports 0 for a limit that is off, and 65535 for a load that it does not measure. */
static bool is_plausible(enum gpu_sensor sensor, int64_t value)
{
	switch (sensor) {
	case GPU_SENSOR_BUSY_PERCENT:
	case GPU_SENSOR_MEMORY_BUSY_PERCENT:
		return value >= 0 && value <= 100;
	case GPU_SENSOR_TEMPERATURE_MC:
	case GPU_SENSOR_HOTSPOT_MC:
		return value > -100000 && value < 200000;
	case GPU_SENSOR_TEMPERATURE_LIMIT_MC:
	case GPU_SENSOR_HOTSPOT_LIMIT_MC:
		return value > 0 && value < 200000;
	case GPU_SENSOR_POWER_LIMIT_UW:
	case GPU_SENSOR_MEMORY_TOTAL_BYTES:
		return value > 0;
	default:
		return value >= 0;
	}
}

int gpu_sensors_read(const struct gpu *gpu, struct gpu_sensors *ret)
{
	const struct gpu_backend *backend = gpu_backend_of(gpu);
	const struct gpu_sensor_file *files = backend == &amdgpu_backend ? amdgpu_files
					      : backend == &i915_backend ? i915_files
					      : backend == &xe_backend	 ? xe_files
									 : hwmon_files;
	struct timespec now;
	struct nvml nvml;

	gpu_sensors_clear(ret);
	const bool awake = gpu_is_awake(gpu);
	for (size_t i = 0; awake && i < GPU_SENSOR_COUNT; i++)
		ret->values[i] = read_sensor(gpu, &files[i]);
	/* The counters come last, so this is their time. */
	clock_gettime(CLOCK_MONOTONIC, &now);
	ret->time_ns = now.tv_sec * NS_PER_S + now.tv_nsec;
	if (!awake) {
		ret->values[GPU_SENSOR_BUSY_PERCENT] = 0;
		return -EAGAIN;
	}

	if (backend->usage_from_nvml && nvml_open(NVML_LIBRARY, &nvml) == 0) {
		nvml_read_sensors(&nvml, gpu, ret);
		nvml_close(&nvml);
	}
	for (size_t i = 0; i < GPU_SENSOR_COUNT; i++)
		if (!is_plausible(i, ret->values[i]))
			ret->values[i] = GPU_SENSOR_UNKNOWN;
	return 0;
}

/* Negative if unknown. A counter that steps back has been reset along with the GPU. */
static double growth_per_second(const struct gpu_sensors *before, const struct gpu_sensors *after,
				enum gpu_sensor counter)
{
	const int64_t elapsed_ns = after->time_ns - before->time_ns;
	const int64_t first = before->values[counter], last = after->values[counter];

	if (first < 0 || last < first || elapsed_ns < SHORTEST_INTERVAL_NS)
		return -1;
	return (double)(last - first) * NS_PER_S / (double)elapsed_ns;
}

void gpu_sensors_derive(const struct gpu_sensors *before, struct gpu_sensors *after)
{
	const double idle_percent = growth_per_second(before, after, GPU_SENSOR_IDLE_MS) / 10;
	const double power_uw = growth_per_second(before, after, GPU_SENSOR_ENERGY_UJ);
	int64_t *values = after->values;

	if (values[GPU_SENSOR_BUSY_PERCENT] == GPU_SENSOR_UNKNOWN && idle_percent >= 0)
		values[GPU_SENSOR_BUSY_PERCENT] = (int64_t)(100.5 - MIN(idle_percent, 100));
	if (values[GPU_SENSOR_POWER_UW] == GPU_SENSOR_UNKNOWN && power_uw >= 0 && power_uw < 1e12)
		values[GPU_SENSOR_POWER_UW] = (int64_t)power_uw;
}
