/* NVIDIA's driver writes no fdinfo and has no hwmon. NVML gives both, as samples and not as counters. */
#pragma once

#include "drm/sensors.h"

#include <stdint.h>
#include <sys/types.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

/* The layout of nvmlProcessUtilizationSample_t. */
struct nvml_sample {
	unsigned pid;
	unsigned long long time_us;
	unsigned compute_percent, memory_percent, encoder_percent, decoder_percent;
};

/* The layout of nvmlProcessInfo_v1_t, which the calls with no version in their names keep. */
struct nvml_process {
	pid_t pid;
	int64_t bytes; /* -1: not available */
};

struct nvml {
	void *library;
	int (*shutdown)(void);
	int (*find_device)(const char *pci_address, void **ret_device);
	int (*get_samples)(void *device, struct nvml_sample *samples, unsigned *count,
			   unsigned long long after_us);
};

struct nvml_usage {
	pid_t pid;
	unsigned percent; /* the mean of its samples */
};

/*
 * -ENOENT without the library. Opening wakes NVIDIA GPUs and keeps them awake, so open only while one is
 * awake and has a program to measure, and close afterwards.
 */
int nvml_open(const char *library_name, struct nvml *ret);
void nvml_close(struct nvml *nvml);

/*
 * Returns how many processes have samples after *cursor_us, which starts as 0 and is moved on. Other
 * processes were idle. The caller frees *ret. -EOPNOTSUPP: this GPU takes no samples; -ENODEV: it is lost.
 */
int nvml_read_usage(const struct nvml *nvml, const struct gpu *gpu, uint64_t *cursor_us,
		    struct nvml_usage **ret);

/* Returns how many processes hold memory. One that computes and draws is there twice. */
size_t nvml_read_memory(const struct nvml *nvml, const struct gpu *gpu, struct nvml_process *ret,
			size_t room);

/* Sets the values that the GPU has, and leaves the others. For gpu_sensors_read(). */
void nvml_read_sensors(const struct nvml *nvml, const struct gpu *gpu, struct gpu_sensors *sensors);

/*
 * Whether an X server has a screen on the GPU, which sysfs does not show with nvidia-drm.modeset=0. It opens
 * the library. Where that does not tell, the firmware's choice of display stands in.
 */
bool nvml_drives_display(const struct gpu *gpu);
