#include "drm/backend.h"
#include "drm/private.h"

#include <i915_drm.h>
#include <pthread.h>
#include <xf86drm.h>

/* There is no call that lists contexts. Each takes the lowest free id, so closed ones leave holes. */
#define LONGEST_HOLE 16
#define IDS_PER_ROUND 32
#define EXTRA_THREADS 3

struct context_walk {
	int fd;
	int64_t value;
	uint32_t end_id;
	_Atomic uint32_t next_id, last_found_id;
	_Atomic int error;
};

/*
 * Only SETPARAM is safe on another's context. GETPARAM and GET_RESET_STATS finalise one that is still being
 * set up, after which its owner cannot choose engines and hang reports name us. So no old value is read.
 */
static void *set_contexts(void *data)
{
	struct context_walk *walk = data;

	for (uint32_t id; !walk->error && (id = walk->next_id++) < walk->end_id;) {
		struct drm_i915_gem_context_param request = {
			.ctx_id = id,
			.param = I915_CONTEXT_PARAM_PRIORITY,
			.value = walk->value,
		};
		uint32_t last_id = walk->last_found_id;

		if (drmIoctl(walk->fd, DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM, &request) == 0) {
			while (last_id < id &&
			       !atomic_compare_exchange_weak(&walk->last_found_id, &last_id, id)) {
			}
		} else if (errno != ENOENT || id == 0) {
			/* ENODEV: this GPU's scheduler has no priorities */
			walk->error = errno == ENODEV ? -EOPNOTSUPP : -errno;
		}
	}
	return NULL;
}

/*
 * A call from another process than the last relabels the file and sleeps for an RCU grace period, some 15 ms
 * (drm_file_update_pid). One thread would take turns at that with a busy owner, and stall it once for each
 * id. With several, the others go through while the first sleeps.
 */
static int i915_set_priority(int fd, int master_fd, enum gpu_priority priority)
{
	static const int64_t values[GPU_PRIORITY_COUNT] = {
		[GPU_PRIORITY_LOW] = I915_CONTEXT_MIN_USER_PRIORITY,
		[GPU_PRIORITY_NORMAL] = I915_CONTEXT_DEFAULT_PRIORITY,
		[GPU_PRIORITY_HIGH] = I915_CONTEXT_MAX_USER_PRIORITY,
	};
	struct context_walk walk = { .fd = fd, .value = values[priority] };

	(void)master_fd;
	while (!walk.error && walk.end_id <= walk.last_found_id + LONGEST_HOLE + 1) {
		pthread_t threads[EXTRA_THREADS];
		size_t count = 0;

		walk.next_id = walk.end_id;
		walk.end_id += IDS_PER_ROUND;
		while (count < EXTRA_THREADS &&
		       pthread_create(&threads[count], NULL, set_contexts, &walk) == 0)
			count++;
		set_contexts(&walk);
		while (count > 0)
			pthread_join(threads[--count], NULL);
	}
	return walk.error;
}

static const struct log_signature signatures[] = {
	/* First, because they begin with a name that could pass for any other wording. */
	{ "%n[%p] context reset due to GPU hang", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "%n context reset due to GPU hang", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "GPU HANG: ecode %w| in %n [%p]", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE },
	{ "Fence expiration time out i915-%D:%n[%p]:", GPU_EVENT_HANG, GPU_RESET_NONE,
	  LOG_UNIQUE | LOG_REQUEST_LIMIT },
	{ "Fence expiration time out i915-", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE | LOG_REQUEST_LIMIT },
	{ "Engine reset failed on %d:%d (%e)", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "GuC engine reset request failed on %d:%d (%e)", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "Hangcheck timer elapsed... GPU hung", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE },

	{ "Resetting chip for| %sheartbeat on %e", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "Resetting chip after gpu hang", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "Resetting %e for ", GPU_EVENT_RESET_BEGUN, GPU_RESET_CONTEXT, 0 },
	{ "Resetting %e after gpu hang", GPU_EVENT_RESET_BEGUN, GPU_RESET_CONTEXT, 0 },
	{ "Failed to reset chip", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "Failed to initialise HW following reset", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "GPU recovery failed", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "GPU recovery timed out", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "GPU reset not supported", GPU_EVENT_FAILED, GPU_RESET_NONE, 0 },

	{ "%w timed out, cancelling all in-flight rendering", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "Failed to %sinitialize GPU%sdeclaring it wedged", GPU_EVENT_FAILED, GPU_RESET_NONE, 0 },
	{ "Lost access to MMIO BAR", GPU_EVENT_LOST, GPU_RESET_NONE, 0 },

	/* GuC is the firmware that schedules. */
	{ "Crash dump notification", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "Exception notification", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "CT: Received GuC %w %snotification!", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },

	DETAIL_LINE("%w reset request timed out"),
	DETAIL_LINE("Failed to reset GuC"),
	DETAIL_LINE("Got hung context on "),
	{ "GPU crash dump saved", GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_UNIQUE | LOG_DETAIL },
	{ "GPU hangs can indicate", GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_UNIQUE | LOG_DETAIL },
	{ "The GPU crash dump is required", GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_UNIQUE | LOG_DETAIL },
	{ 0 },
};

static const struct gpu_sensor_file sensor_files[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_POWER_LIMIT_UW] = { "hwmon/*/power1_{max,rated_max}", 1 },
	[GPU_SENSOR_TEMPERATURE_MC] = { "hwmon/*/temp1_input", 1 },
	[GPU_SENSOR_CLOCK_HZ] = { "drm/card*/gt_act_freq_mhz", 1000000 },
	[GPU_SENSOR_POWER_THROTTLED] = { "drm/card*/gt/gt0/throttle_reason_{pl1,pl2,pl4,vr_tdc}", 1 },
	[GPU_SENSOR_HEAT_THROTTLED] = { "drm/card*/gt/gt0/throttle_reason_{thermal,prochot,ratl,vr_thermalert}",
					1 },
	[GPU_SENSOR_IDLE_MS] = { "drm/card*/{gt/gt0,power}/rc6_residency_ms", 1 },
	[GPU_SENSOR_ENERGY_UJ] = { "hwmon/*/energy1_input", 1 },
};

/* How much of it is used is told only to those with CAP_PERFMON. */
static int64_t i915_read_memory_size(int fd)
{
	struct drm_i915_query_item item = { .query_id = DRM_I915_QUERY_MEMORY_REGIONS };
	struct drm_i915_query query = { .num_items = 1, .items_ptr = (uintptr_t)&item };
	int64_t bytes = 0;

	/* The first call gives the length, or in its place an error. */
	if (drmIoctl(fd, DRM_IOCTL_I915_QUERY, &query) < 0 || item.length <= 0)
		return 0;
	AUTO_FREE struct drm_i915_query_memory_regions *list = calloc(1, item.length);
	item.data_ptr = (uintptr_t)list;
	if (!list || drmIoctl(fd, DRM_IOCTL_I915_QUERY, &query) < 0 || item.length <= 0)
		return 0;
	for (uint32_t i = 0; i < list->num_regions; i++)
		if (list->regions[i].region.memory_class == I915_MEMORY_CLASS_DEVICE)
			bytes += (int64_t)list->regions[i].probed_size;
	return bytes;
}

static const struct gpu_compute compute = {
	.pci_vendor = PCI_VENDOR_INTEL,
	INTEL_COMPUTE,
	.hang_note =
		"by default any request is cancelled after 20s, even if it has only waited, and i915.request_timeout_ms=0 lifts that",
};

const struct gpu_backend i915_backend = {
	.driver = "i915",
	.compute = &compute,
	.set_priority = i915_set_priority,
	.demotion_risks_reset = true,
	.priority_note = "applies to work submitted from now on; a demoted kernel that does not yield in time is reset",
	.accounting = GPU_COUNTS_LATE,
	.engine_directories = "drm/card*/engine/*",
	.timeouts = {
		[GPU_TIMEOUT_PREEMPT] = { "preempt_timeout_ms", 1000 },
		[GPU_TIMEOUT_TIMESLICE] = { "timeslice_duration_ms", 1000 },
		[GPU_TIMEOUT_HEARTBEAT] = { "heartbeat_interval_ms", 1000 },
		[GPU_TIMEOUT_STOP] = { "stop_timeout_ms", 1000 },
	},
	.sensor_files = sensor_files,
	.read_memory_size = i915_read_memory_size,
	.signatures = signatures,
};
