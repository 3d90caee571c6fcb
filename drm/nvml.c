#include "drm/nvml.h"

#include "drm/private.h"

#include <dlfcn.h>

/* From nvmlReturn_t. */
enum {
	NVML_SUCCESS = 0,
	NVML_NOT_SUPPORTED = 3,
	NVML_NO_PERMISSION = 4,
	NVML_NOT_FOUND = 6,
	NVML_INSUFFICIENT_SIZE = 7,
	NVML_DRIVER_NOT_LOADED = 9,
	NVML_GPU_IS_LOST = 15,
};

/* From nvmlTemperatureSensors_t, nvmlTemperatureThresholds_t and nvmlClockType_t. */
enum {
	NVML_TEMPERATURE_GPU = 0,
	NVML_TEMPERATURE_THRESHOLD_SLOWDOWN = 1,
	NVML_TEMPERATURE_THRESHOLD_GPU_MAX = 3,
	NVML_CLOCK_GRAPHICS = 0,
	NO_KIND = -1, /* the function takes no such argument */
};

/* From nvmlClocksThrottleReasons: the software cap and the brake; the software and hardware slowdowns. */
#define POWER_REASONS (0x04 | 0x80)
#define HEAT_REASONS (0x20 | 0x40)

/* As NVML_STRUCT_VERSION. */
#define FIRST_VERSION_OF(variable) (sizeof(variable) | 1u << 24)

#define FIRST_CAPACITY 128
#define ATTEMPTS 4

static int errno_from_status(int status)
{
	switch (status) {
	case NVML_NOT_SUPPORTED:
		return -EOPNOTSUPP;
	case NVML_NO_PERMISSION:
		return -EACCES;
	case NVML_NOT_FOUND:
	case NVML_DRIVER_NOT_LOADED:
	case NVML_GPU_IS_LOST:
		return -ENODEV;
	default:
		return -EIO;
	}
}

int nvml_open(const char *library_name, struct nvml *ret)
{
	void *library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);

	*ret = (struct nvml){ 0 };
	if (!library)
		return -ENOENT;

	int (*init)(void) = dlsym(library, "nvmlInit_v2");
	const struct nvml nvml = {
		.library = library,
		.shutdown = dlsym(library, "nvmlShutdown"),
		.find_device = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2"),
		.get_samples = dlsym(library, "nvmlDeviceGetProcessUtilization"),
	};
	const int status =
		init && nvml.shutdown && nvml.find_device && nvml.get_samples ? init() : NVML_NOT_SUPPORTED;

	if (status != NVML_SUCCESS) {
		dlclose(library);
		return errno_from_status(status);
	}
	*ret = nvml;
	return 0;
}

void nvml_close(struct nvml *nvml)
{
	if (nvml->library) {
		nvml->shutdown();
		dlclose(nvml->library);
	}
	*nvml = (struct nvml){ 0 };
}

/* Returns the number of samples. The caller frees *samples in any case. */
static int fetch_samples(const struct nvml *nvml, void *device, uint64_t after_us,
			 struct nvml_sample **samples)
{
	unsigned capacity = FIRST_CAPACITY;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		unsigned count = capacity;

		free(*samples);
		*samples = calloc(capacity, sizeof(**samples));
		if (!*samples)
			return -ENOMEM;

		const int status = nvml->get_samples(device, *samples, &count, after_us);
		if (status == NVML_SUCCESS)
			return (int)MIN(count, capacity);
		if (status == NVML_NOT_FOUND) /* here: nothing new */
			return 0;
		if (status != NVML_INSUFFICIENT_SIZE)
			return errno_from_status(status);
		capacity = 2 * MAX(count, capacity);
	}
	return -EIO;
}

static int compare_pids(const void *a, const void *b)
{
	const unsigned first = ((const struct nvml_sample *)a)->pid,
		       second = ((const struct nvml_sample *)b)->pid;

	return (first > second) - (first < second);
}

int nvml_read_usage(const struct nvml *nvml, const struct gpu *gpu, uint64_t *cursor_us,
		    struct nvml_usage **ret)
{
	AUTO_FREE struct nvml_sample *samples = NULL;
	void *device;
	int processes = 0;

	*ret = NULL;
	if (!gpu_is_awake(gpu))
		return -EAGAIN;
	const int status = nvml->find_device(gpu->name, &device);
	if (status != NVML_SUCCESS)
		return errno_from_status(status);
	const int count = fetch_samples(nvml, device, *cursor_us, &samples);
	if (count <= 0)
		return count;
	struct nvml_usage *usage = calloc(count, sizeof(*usage));
	if (!usage)
		return -ENOMEM;

	qsort(samples, count, sizeof(*samples), compare_pids);
	for (int first = 0, end = 0; first < count; first = end) {
		unsigned sum = 0;

		do {
			sum += MIN(samples[end].compute_percent, 100);
			*cursor_us = MAX(*cursor_us, samples[end].time_us);
		} while (++end < count && samples[end].pid == samples[first].pid);
		/* Entries that the driver counted but did not fill have pid 0. */
		if (samples[first].pid != 0)
			usage[processes++] =
				(struct nvml_usage){ (pid_t)samples[first].pid, sum / (end - first) };
	}
	*ret = usage;
	return processes;
}

size_t nvml_read_memory(const struct nvml *nvml, const struct gpu *gpu, struct nvml_process *ret, size_t room)
{
	static const char *const names[] = { "nvmlDeviceGetComputeRunningProcesses",
					     "nvmlDeviceGetGraphicsRunningProcesses" };
	size_t count = 0;
	void *device;

	if (nvml->find_device(gpu->name, &device) != NVML_SUCCESS)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		int (*list)(void *, unsigned *, struct nvml_process *) = dlsym(nvml->library, names[i]);
		unsigned more = room - count;

		if (list && list(device, &more, ret + count) == NVML_SUCCESS)
			count = MIN(count + more, room);
	}
	return count;
}

/* Any function may be missing from an older or a newer library, and any GPU may refuse it. */
static bool query(const struct nvml *nvml, void *device, const char *name, int kind, void *ret)
{
	void *function = dlsym(nvml->library, name);

	if (!function)
		return false;
	if (kind == NO_KIND)
		return ((int (*)(void *, void *))function)(device, ret) == NVML_SUCCESS;
	return ((int (*)(void *, int, void *))function)(device, kind, ret) == NVML_SUCCESS;
}

/*
 * The plain calls are to go: the temperature's on all GPUs, the thresholds' on Ada and later. The field
 * values that replace thresholds are offsets from an unstated temperature, so the limit comes from the margin
 * that is left.
 */
static void read_newer_temperatures(const struct nvml *nvml, void *device, int64_t *values)
{
	struct {
		unsigned version;
		int sensor, degrees;
	} temperature = { FIRST_VERSION_OF(temperature), NVML_TEMPERATURE_GPU, 0 };
	struct {
		unsigned version;
		int degrees;
	} margin = { FIRST_VERSION_OF(margin), 0 };

	if (!query(nvml, device, "nvmlDeviceGetTemperatureV", NO_KIND, &temperature))
		return;
	values[GPU_SENSOR_TEMPERATURE_MC] = temperature.degrees * INT64_C(1000);
	if (values[GPU_SENSOR_TEMPERATURE_LIMIT_MC] == GPU_SENSOR_UNKNOWN &&
	    query(nvml, device, "nvmlDeviceGetMarginTemperature", NO_KIND, &margin))
		values[GPU_SENSOR_TEMPERATURE_LIMIT_MC] =
			((int64_t)temperature.degrees + margin.degrees) * 1000;
}

void nvml_read_sensors(const struct nvml *nvml, const struct gpu *gpu, struct gpu_sensors *sensors)
{
	/* The later row wins: the driver slows the GPU at GPU_MAX, before the hardware does at SLOWDOWN. */
	static const struct {
		enum gpu_sensor sensor;
		int kind;
		const char *function;
		int64_t unit;
	} numbers[] = {
		{ GPU_SENSOR_POWER_UW, NO_KIND, "nvmlDeviceGetPowerUsage", 1000 },
		{ GPU_SENSOR_POWER_LIMIT_UW, NO_KIND, "nvmlDeviceGetEnforcedPowerLimit", 1000 },
		{ GPU_SENSOR_TEMPERATURE_MC, NVML_TEMPERATURE_GPU, "nvmlDeviceGetTemperature", 1000 },
		{ GPU_SENSOR_TEMPERATURE_LIMIT_MC, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN,
		  "nvmlDeviceGetTemperatureThreshold", 1000 },
		{ GPU_SENSOR_TEMPERATURE_LIMIT_MC, NVML_TEMPERATURE_THRESHOLD_GPU_MAX,
		  "nvmlDeviceGetTemperatureThreshold", 1000 },
		{ GPU_SENSOR_CLOCK_HZ, NVML_CLOCK_GRAPHICS, "nvmlDeviceGetClockInfo", 1000000 },
	};
	struct {
		unsigned gpu, memory;
	} load;
	struct {
		unsigned long long total, free, used;
	} memory;
	unsigned long long reasons;
	unsigned number;
	int64_t *values = sensors->values;
	void *device;

	if (nvml->find_device(gpu->name, &device) != NVML_SUCCESS)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (query(nvml, device, numbers[i].function, numbers[i].kind, &number))
			values[numbers[i].sensor] = number * numbers[i].unit;
	read_newer_temperatures(nvml, device, values);
	if (query(nvml, device, "nvmlDeviceGetUtilizationRates", NO_KIND, &load)) {
		values[GPU_SENSOR_BUSY_PERCENT] = load.gpu;
		values[GPU_SENSOR_MEMORY_BUSY_PERCENT] = load.memory;
	}
	if (query(nvml, device, "nvmlDeviceGetMemoryInfo", NO_KIND, &memory)) {
		values[GPU_SENSOR_MEMORY_USED_BYTES] = (int64_t)memory.used;
		values[GPU_SENSOR_MEMORY_TOTAL_BYTES] = (int64_t)memory.total;
	}
	if (query(nvml, device, "nvmlDeviceGetCurrentClocksEventReasons", NO_KIND, &reasons) ||
	    query(nvml, device, "nvmlDeviceGetCurrentClocksThrottleReasons", NO_KIND, &reasons)) {
		values[GPU_SENSOR_POWER_THROTTLED] = (reasons & POWER_REASONS) != 0;
		values[GPU_SENSOR_HEAT_THROTTLED] = (reasons & HEAT_REASONS) != 0;
	}
}

bool nvml_drives_display(const struct gpu *gpu)
{
	__attribute__((cleanup(nvml_close))) struct nvml nvml = { 0 };
	void *device;
	int is_active;

	if (nvml_open(NVML_LIBRARY, &nvml) == 0 && nvml.find_device(gpu->name, &device) == NVML_SUCCESS &&
	    query(&nvml, device, "nvmlDeviceGetDisplayActive", NO_KIND, &is_active))
		return is_active;
	return gpu->is_boot_display;
}
