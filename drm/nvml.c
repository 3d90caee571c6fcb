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
