#include "drm/backend.h"
#include "drm/private.h"

#include <xf86drm.h>

static const struct log_signature signatures[] = {
	{ "Timedout job: %sflags=0x%x| in %n [%p]", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "Engine reset: |engine_class=%e,", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "GuC engine reset request failed on ", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "Check job timeout: %s, not started", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM },
	{ "Kernel-submitted job timed out", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "VM job timed out on non-killed execqueue", GPU_EVENT_HANG, GPU_RESET_NONE,
	  LOG_SYMPTOM | LOG_DRIVER },
	{ "Schedule enable failed to respond", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "Pending enable%sfailed to respond", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "GuC Crash dump notification", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "GuC Exception notification", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "%s, reset required", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "Schedule disable failed to respond", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_DRIVER },
	{ "Engine memory CAT error|%sclass=%e,", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "Engine memory cat error|%sclass=%e,", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "Memory CAT error reported by GuC", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "SIGID=%d %sFault response: Unsuccessful", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "Fault response: Unsuccessful", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },

	{ "trying reset", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "reset started", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "reset done", GPU_EVENT_RECOVERED, GPU_RESET_WHOLE, 0 },
	{ "reset failed (", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "CRITICAL: Xe has declared device %D as wedged", GPU_EVENT_FAILED, GPU_RESET_NONE, LOG_UNIQUE },

	DETAIL_LINE("reset queued"),
	DETAIL_LINE("failed to clear GRDOM_FULL"),
	{ 0 },
};

/* Channel 1 is the card and channel 2 the package. Each chip has only some of them. */
static const struct gpu_sensor_file sensor_files[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_POWER_LIMIT_UW] = { "hwmon/*/power[12]_{max,cap,rated_max}", 1 },
	[GPU_SENSOR_TEMPERATURE_MC] = { "hwmon/*/temp2_input", 1 },
	[GPU_SENSOR_TEMPERATURE_LIMIT_MC] = { "hwmon/*/temp2_crit", 1 },
	[GPU_SENSOR_CLOCK_HZ] = { "tile0/gt0/freq0/act_freq", 1000000 },
	[GPU_SENSOR_POWER_THROTTLED] = { "tile0/gt0/freq0/throttle/reason_{pl1,pl2,pl4,vr_tdc}", 1 },
	[GPU_SENSOR_HEAT_THROTTLED] = { "tile0/gt0/freq0/throttle/reason_{thermal,prochot,ratl,vr_thermalert}",
					1 },
	[GPU_SENSOR_IDLE_MS] = { "tile0/gt0/gtidle/idle_residency_ms", 1 },
	[GPU_SENSOR_ENERGY_UJ] = { "hwmon/*/energy[12]_input", 1 },
};

/* The kernel's interface, for which libdrm has no header. */
#define QUERY_MEMORY_REGIONS 1
#define MEMORY_CLASS_VRAM 1
#define IOCTL_DEVICE_QUERY DRM_IOWR(DRM_COMMAND_BASE, struct device_query)

struct device_query {
	uint64_t extensions;
	uint32_t kind, size;
	uint64_t data, reserved[2];
};

struct memory_regions {
	uint32_t count, padding;
	struct {
		uint16_t class, instance;
		uint32_t page_size;
		uint64_t size, others[9];
	} regions[];
};

static int64_t xe_read_memory_size(int fd)
{
	struct device_query query = { .kind = QUERY_MEMORY_REGIONS };
	int64_t bytes = 0;

	/* The first call gives the size. */
	if (drmIoctl(fd, IOCTL_DEVICE_QUERY, &query) < 0 || query.size == 0)
		return 0;
	AUTO_FREE struct memory_regions *list = calloc(1, query.size);
	query.data = (uintptr_t)list;
	if (!list || drmIoctl(fd, IOCTL_DEVICE_QUERY, &query) < 0)
		return 0;
	for (uint32_t i = 0; i < list->count; i++)
		if (list->regions[i].class == MEMORY_CLASS_VRAM)
			bytes += (int64_t)list->regions[i].size;
	return bytes;
}

static const struct gpu_compute compute = {
	INTEL_COMPUTE,
	.hang_note = "the job timeout does not apply to Intel's own runtime",
};

const struct gpu_backend xe_backend = {
	.driver = "xe",
	.compute = &compute,
	.priority_note = "not supported by this driver: a queue's priority is fixed when the program creates it",
	.accounting = GPU_COUNTS_RESIDENCE,
	.engine_directories = "tile*/gt*/engines/*",
	.timeouts = {
		[GPU_TIMEOUT_PREEMPT] = { "preempt_timeout_us", 1 },
		[GPU_TIMEOUT_TIMESLICE] = { "timeslice_duration_us", 1 },
		[GPU_TIMEOUT_JOB] = { "job_timeout_ms", 1000 },
	},
	.sensor_files = sensor_files,
	.read_memory_size = xe_read_memory_size,
	.signatures = signatures,
};
