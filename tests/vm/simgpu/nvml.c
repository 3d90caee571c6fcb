/*
 * NVIDIA's management library for the test driver with nvidia_nodes. The real one is closed. This follows
 * nvml.h, and what its users report: a process's figure is a mean over all samples since the given time, idle
 * ones too, and bears the time of its own last.
 */
#include "drm/nvml.h"
#include "tests/model/nvml.h"
#include "tests/vm/simgpu/simgpu.h"

#include <fcntl.h>
#include <unistd.h>

static int control = -1, users;

static bool read_state(struct simgpu_nvidia_state *ret)
{
	return read(control, ret, sizeof(*ret)) == sizeof(*ret);
}

EXPORT(nvmlInit_v2, void)
{
	if (users == 0 && (control = open("/dev/nvidiactl", O_RDWR | O_CLOEXEC)) < 0)
		return DRIVER_NOT_LOADED;
	users++;
	return SUCCESS;
}

EXPORT(nvmlShutdown, void)
{
	if (--users == 0)
		close(control);
	return SUCCESS;
}

EXPORT(nvmlDeviceGetHandleByPciBusId_v2, const char *address, void **ret)
{
	*ret = &control;
	return *address ? SUCCESS : INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetDisplayActive, void *device, int *ret)
{
	struct simgpu_nvidia_state state;

	if (device != &control || !read_state(&state))
		return INVALID_ARGUMENT;
	*ret = state.display_is_active != 0;
	return SUCCESS;
}

/* The driver models no memory, so each process with a recent sample holds 64 MiB. */
EXPORT(nvmlDeviceGetComputeRunningProcesses, void *device, unsigned *count, struct nvml_process *ret)
{
	struct simgpu_nvidia_state state;
	unsigned found = 0;

	if (device != &control || !read_state(&state))
		return INVALID_ARGUMENT;
	if (*count < SIMGPU_NVIDIA_SAMPLES)
		return INSUFFICIENT_SIZE;
	for (unsigned i = 0; i < SIMGPU_NVIDIA_SAMPLES; i++) {
		const pid_t pid = (pid_t)state.samples[i].pid;
		unsigned entry = 0;

		while (entry < found && ret[entry].pid != pid)
			entry++;
		if (pid != 0 && entry == found)
			ret[found++] = (struct nvml_process){ pid, 64 << 20 };
	}
	*count = found;
	return SUCCESS;
}

EXPORT(nvmlDeviceGetProcessUtilization, void *device, struct nvml_sample *ret, unsigned *count,
       unsigned long long after_us)
{
	struct simgpu_nvidia_state state;
	unsigned periods = 0;

	if (device != &control || !read_state(&state))
		return INVALID_ARGUMENT;
	if (*count < SIMGPU_NVIDIA_SAMPLES)
		return INSUFFICIENT_SIZE;
	*count = 0;
	for (unsigned i = 0; i < SIMGPU_NVIDIA_SAMPLES; i++) {
		const struct simgpu_nvidia_sample *sample = &state.samples[i];
		unsigned entry = 0;

		periods += sample->time_us > after_us;
		if (sample->time_us <= after_us || sample->pid == 0)
			continue;
		while (entry < *count && ret[entry].pid != sample->pid)
			entry++;
		if (entry == *count)
			ret[(*count)++] = (struct nvml_sample){ .pid = sample->pid };
		ret[entry].compute_percent += sample->load;
		if (sample->time_us > ret[entry].time_us)
			ret[entry].time_us = sample->time_us;
	}
	for (unsigned i = 0; periods > 0 && i < *count; i++)
		ret[i].compute_percent /= 100 * periods;
	return *count > 0 ? SUCCESS : NOT_FOUND;
}
