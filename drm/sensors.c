#include "drm/sensors.h"

#include "drm/backend.h"
#include "drm/nvml.h"
#include "drm/private.h"

#include <fcntl.h>
#include <xf86drm.h>

/* Intel's counters move in steps of a millisecond or so, which would swamp a shorter interval. */
#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

/* NVIDIA's driver keeps its own idle timer, and does not tell it. This is a generous guess. */
#define UNSTATED_SLEEP_DELAY_NS (30 * NS_PER_S)

/* What hwmon's own conventions give on any other driver, such as nouveau and radeon. */
static const struct gpu_sensor_file hwmon_files[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_POWER_UW] = { "hwmon/*/power1_{average,input}", 1 },
	[GPU_SENSOR_POWER_LIMIT_UW] = { "hwmon/*/power1_{cap,max}", 1 },
	[GPU_SENSOR_TEMPERATURE_MC] = { "hwmon/*/temp1_input", 1 },
	[GPU_SENSOR_TEMPERATURE_LIMIT_MC] = { "hwmon/*/temp1_{max,crit}", 1 },
};

void gpu_sensors_clear(struct gpu_sensors *sensors)
{
	sensors->time_ns = 0;
	for (size_t i = 0; i < GPU_SENSOR_COUNT; i++)
		sensors->values[i] = GPU_SENSOR_UNKNOWN;
}

/* The first file that is not 0 counts: that is any of several throttle reasons, or a limit that is on. */
static int64_t read_sensor(const struct gpu *gpu, const struct gpu_sensor_file *file)
{
	AUTO_GLOBFREE glob_t paths = { 0 };
	int64_t value = GPU_SENSOR_UNKNOWN, number;

	if (!file->pattern || attribute_glob(&paths, "%s/%s", gpu->sysfs_path, file->pattern) < 0)
		return GPU_SENSOR_UNKNOWN;
	for (size_t i = 0; i < paths.gl_pathc && (value == 0 || value == GPU_SENSOR_UNKNOWN); i++)
		if (attribute_read_number(paths.gl_pathv[i], file->unit, &number) == 0)
			value = number;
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

/* Asked once, since each opening of a node makes the service look for new clients. */
static int64_t read_memory_size(const struct gpu *gpu)
{
	static char known_gpu[GPU_NAME_SIZE];
	static int64_t bytes;
	char path[64];

	if (strcmp(known_gpu, gpu->name) == 0)
		return bytes;
	memcpy(known_gpu, gpu->name, sizeof(known_gpu));
	snprintf(path, sizeof(path), "/dev/dri/renderD%d", gpu->render_minor);

	AUTO_CLOSE const int fd = open(path, O_RDWR | O_CLOEXEC);
	drmVersion *version = fd < 0 ? NULL : drmGetVersion(fd);

	/* In a container the number may be another GPU's, whose driver would misread the call. */
	bytes = version && strcmp(version->name, gpu->driver) == 0 ? gpu_backend_of(gpu)->read_memory_size(fd)
								   : 0;
	drmFreeVersion(version);
	return bytes;
}

/* `wanted` has a bit for each sensor. */
static int read_sensors(const struct gpu *gpu, unsigned wanted, struct gpu_sensors *ret)
{
	const struct gpu_backend *backend = gpu_backend_of(gpu);
	const struct gpu_sensor_file *files = backend->sensor_files ?: hwmon_files;
	struct nvml nvml;

	gpu_sensors_clear(ret);
	const bool awake = gpu_is_awake(gpu);
	for (size_t i = 0; awake && i < GPU_SENSOR_COUNT; i++)
		if (wanted & 1u << i)
			ret->values[i] = read_sensor(gpu, &files[i]);
	/* The counters come last, so this is their time. */
	ret->time_ns = now_ns();
	if (!awake) {
		ret->values[GPU_SENSOR_BUSY_PERCENT] = 0;
		return -EAGAIN;
	}

	/* Only a card of its own counts energy, and only that has memory of its own. */
	if (backend->read_memory_size && wanted & 1u << GPU_SENSOR_MEMORY_TOTAL_BYTES &&
	    ret->values[GPU_SENSOR_ENERGY_UJ] != GPU_SENSOR_UNKNOWN)
		ret->values[GPU_SENSOR_MEMORY_TOTAL_BYTES] = read_memory_size(gpu);
	if (backend->usage_from_nvml && nvml_open(NVML_LIBRARY, &nvml) == 0) {
		nvml_read_sensors(&nvml, gpu, ret);
		nvml_close(&nvml);
	}
	for (size_t i = 0; i < GPU_SENSOR_COUNT; i++)
		if (!is_plausible(i, ret->values[i]))
			ret->values[i] = GPU_SENSOR_UNKNOWN;
	return 0;
}

int gpu_sensors_read(const struct gpu *gpu, struct gpu_sensors *ret)
{
	return read_sensors(gpu, ~0u, ret);
}

int gpu_sensors_read_load(const struct gpu *gpu, struct gpu_sensors *ret)
{
	return read_sensors(gpu,
			    1u << GPU_SENSOR_BUSY_PERCENT | 1u << GPU_SENSOR_POWER_UW |
				    1u << GPU_SENSOR_IDLE_MS | 1u << GPU_SENSOR_ENERGY_UJ,
			    ret);
}

int64_t gpu_sleep_delay_ns(const struct gpu *gpu)
{
	static const struct gpu_sensor_file delay = { "power/autosuspend_delay_ms", NS_PER_MS };
	char control[32], status[32];

	attribute_read(control, sizeof(control), "%s/power/control", gpu->sysfs_path);
	attribute_read(status, sizeof(status), "%s/power/runtime_status", gpu->sysfs_path);
	if (strncmp(control, "auto", sizeof(control)) != 0 ||
	    strncmp(status, "unsupported", sizeof(status)) == 0 || gpu_drives_display(gpu))
		return 0;

	/* A negative delay forbids sleep. */
	const int64_t delay_ns = read_sensor(gpu, &delay);
	return delay_ns == GPU_SENSOR_UNKNOWN ? UNSTATED_SLEEP_DELAY_NS : MAX(delay_ns, 0);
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
