#include "drm/backend.h"
#include "drm/private.h"

#include <amdgpu_drm.h>
#include <xf86drm.h>

static int amdgpu_set_priority(int fd, int master_fd, enum gpu_priority priority)
{
	/* Any value but the five named levels, UNSET included, makes the kernel WARN, which can be fatal. */
	static const int32_t values[GPU_PRIORITY_COUNT] = {
		[GPU_PRIORITY_LOW] = AMDGPU_CTX_PRIORITY_LOW,
		[GPU_PRIORITY_NORMAL] = AMDGPU_CTX_PRIORITY_NORMAL,
		[GPU_PRIORITY_HIGH] = AMDGPU_CTX_PRIORITY_HIGH,
	};
	union drm_amdgpu_sched request = { 0 };

	/* Despite its name, this reaches the contexts of one file. */
	request.in.op = AMDGPU_SCHED_OP_PROCESS_PRIORITY_OVERRIDE;
	request.in.fd = fd;
	request.in.priority = values[priority];
	if (drmIoctl(master_fd, DRM_IOCTL_AMDGPU_SCHED, &request) == 0)
		return 0;
	/* EACCES: the file has just stopped being master, as on a switch of terminal. */
	return errno == EACCES ? -ENXIO : -errno;
}

/* ROCm's queues belong to amdkfd. The priority call succeeds without touching them. */
static const char *amdgpu_find_hidden_work(const struct gpu_roots *roots, pid_t pid)
{
	AUTO_GLOBFREE glob_t queues = { 0 };

	if (attribute_glob(&queues, "%s/class/kfd/kfd/proc/%d/queues/*", roots->sysfs, pid) < 0 ||
	    queues.gl_pathc == 0)
		return NULL;
	return "ROCm queues take no priority from outside, and the driver does not count their time";
}

static const struct log_signature signatures[] = {
	{ "ring %e timeout, but soft recovered", GPU_EVENT_HANG, GPU_RESET_CONTEXT,
	  LOG_UNIQUE | LOG_RECOVERED },
	{ "ring %e timeout, signaled seq=", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE },
	{ "ring %e timeout, last signaled seq=", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE },
	UNKNOWN_LINE("ring umsch timeout"), /* a command to firmware, not a job */
	{ "ring %e timeout,", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "ring %e timeout%$", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "Process information: process %n pid %p thread ", GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_UNIQUE },
	{ "Process %n pid %p thread ", GPU_EVENT_CULPRIT, GPU_RESET_NONE, 0 },
	{ "in process %n pid %p thread ", GPU_EVENT_CULPRIT, GPU_RESET_NONE, 0 },
	{ "for process %n pid %p thread ", GPU_EVENT_CULPRIT, GPU_RESET_NONE, 0 },
	/* The kernel calls the process "tid" here. */
	{ "Queues reset on process %n tid %p thread ", GPU_EVENT_CULPRIT, GPU_RESET_NONE, 0 },

	{ "[%w] page fault (src_id:%d ring:%d %w %w| for process %n pid %p thread ", GPU_EVENT_FAULT,
	  GPU_RESET_NONE, LOG_UNIQUE },
	{ "[%w] %w page fault (src_id:%d ring:%d %w %w| for process %n pid %p thread ", GPU_EVENT_FAULT,
	  GPU_RESET_NONE, LOG_UNIQUE },
	{ "GPU fault detected: %d 0x%x| for process %n pid %p thread ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "VM fault (0x%x, vmid ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "sq_intr: error, ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "Illegal %scommand stream", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },

	/* "Ring %s reset failed" is not final: a full reset follows. */
	{ "Starting %e ring reset", GPU_EVENT_RESET_BEGUN, GPU_RESET_CONTEXT, 0 },
	{ "Ring %e reset succeeded", GPU_EVENT_RECOVERED, GPU_RESET_CONTEXT, 0 },
	{ "GPU reset begin!", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, LOG_UNIQUE },
	{ "GPU reset(%d) succeeded", GPU_EVENT_RECOVERED, GPU_RESET_WHOLE, LOG_UNIQUE },
	{ "GPU reset(%d) failed", GPU_EVENT_FAILED, GPU_RESET_WHOLE, LOG_UNIQUE },
	{ "ASIC reset failed with err", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "GPU reset end with ret = -", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "GPU Recovery Failed: ", GPU_EVENT_FAILED, GPU_RESET_WHOLE, 0 },
	{ "GPU recovery disabled", GPU_EVENT_FAILED, GPU_RESET_NONE, LOG_FOLLOW_UP },
	{ "GPU jobs stop begin!", GPU_EVENT_FAILED, GPU_RESET_WHOLE, LOG_HARDWARE },
	{ "PCIe error recovery failed", GPU_EVENT_FAILED, GPU_RESET_WHOLE, LOG_HARDWARE },
	{ "device lost from bus!", GPU_EVENT_LOST, GPU_RESET_NONE, 0 },
	{ "%w - device unplugged skipping recovery", GPU_EVENT_LOST, GPU_RESET_NONE, 0 },

	/* amdkfd, which has no timeout for jobs and notices only that a queue does not yield. */
	{ "qcm fence wait loop timeout expired", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "The cp might be in an unrecoverable state", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE },
	{ "MES might be in unrecoverable state", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE | LOG_DRIVER },
	{ "HIQ MQD's queue_doorbell_id0 is not 0", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "Queue preemption failed for queue with doorbell_id", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "cp queue preemption time out", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "Failed to evict queue %d", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "queue id 0x%x at pasid %w is reset", GPU_EVENT_RESET_BEGUN, GPU_RESET_CONTEXT, 0 },

	{ "Hang detected doorbell ", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM },
	{ "%w queue hung, but ring reset disabled", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM },

	/* MES is the firmware that schedules. */
	{ "MES failed to respond to msg=", GPU_EVENT_HANG, GPU_RESET_NONE,
	  LOG_UNIQUE | LOG_SYMPTOM | LOG_DRIVER },
	{ "MES failed to response msg=", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "MES(%s) failed to respond to msg=", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "MES%sring buffer is full", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "resume of IP block <%w> failed", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "IP block:%w is hung!", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM },

	{ "%sncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT)", GPU_EVENT_FAULT, GPU_RESET_NONE,
	  LOG_HARDWARE },
	{ "%sRAS poison consumption is issued", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_HARDWARE },
	{ "ERROR: GPU %sCTF) detected", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_HARDWARE },
	{ "PCI error: detected callback", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_HARDWARE },

	/* A suspend resets the GPU too, and the display's registers are often late. */
	HARMLESS_LINE("%w reset%$"),
	HARMLESS_LINE("GPU %smode1 reset%$"),
	HARMLESS_LINE("REG_WAIT timeout "),
	HARMLESS_LINE("GPU reset end with ret = 0"),
	DETAIL_LINE("GPU reset succeeded, trying to resume"),
	{ "VRAM is lost due to GPU reset", GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_UNIQUE | LOG_DETAIL },
	DETAIL_LINE("Ring %w reset failed"),
	DETAIL_LINE("GPU mode%d reset failed"),
	DETAIL_LINE("reset via MES failed"),
	DETAIL_LINE("The CPFW hasn't support pipe reset"),
	DETAIL_LINE("failed to reset legacy queue"),
	DETAIL_LINE("failed to remove hardware queue from MES"),
	DETAIL_LINE("failed to reg_write_reg_wait"),
	DETAIL_LINE("Failed to evict process queues"),
	DETAIL_LINE("Failed to quiesce KFD"),
	DETAIL_LINE("Failed to initialize parser -125"),
	DETAIL_LINE("Waiting for fences timed out"),
	{ 0 },
};

static const struct gpu_sensor_file sensor_files[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_BUSY_PERCENT] = { "gpu_busy_percent", 1 },
	[GPU_SENSOR_MEMORY_BUSY_PERCENT] = { "mem_busy_percent", 1 },
	[GPU_SENSOR_POWER_UW] = { "hwmon/*/power1_{average,input}", 1 },
	[GPU_SENSOR_POWER_LIMIT_UW] = { "hwmon/*/power1_cap", 1 },
	[GPU_SENSOR_TEMPERATURE_MC] = { "hwmon/*/temp1_input", 1 },
	[GPU_SENSOR_TEMPERATURE_LIMIT_MC] = { "hwmon/*/temp1_crit", 1 },
	[GPU_SENSOR_HOTSPOT_MC] = { "hwmon/*/temp2_input", 1 },
	[GPU_SENSOR_HOTSPOT_LIMIT_MC] = { "hwmon/*/temp2_crit", 1 },
	[GPU_SENSOR_CLOCK_HZ] = { "hwmon/*/freq1_input", 1 },
	[GPU_SENSOR_MEMORY_USED_BYTES] = { "mem_info_vram_used", 1 },
	[GPU_SENSOR_MEMORY_TOTAL_BYTES] = { "mem_info_vram_total", 1 },
};

static const struct gpu_compute compute = {
	.pci_vendor = PCI_VENDOR_AMD,
	.runtime = "*@(amdocl|rocm)*",
	.rusticl_driver = "radeonsi",
	.own_node = "/dev/kfd",
	.hiders = { "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL" },
	.advice = "This release of ROCm may not support the chip.",
	.hang_note =
		"by default 10s, and 60s for compute, in Linux 6.12, and 2s in 7.2; none for ROCm's queues",
};

const struct gpu_backend amdgpu_backend = {
	.driver = "amdgpu",
	.compute = &compute,
	.set_priority = amdgpu_set_priority,
	.priority_needs_master = true,
	.priority_is_weak = true,
	.close_blocks_owner = true,
	.priority_note = "only orders waiting jobs on one ring, and may miss a program that is never idle",
	.find_hidden_work = amdgpu_find_hidden_work,
	.accounting = GPU_COUNTS_QUEUED,
	.sensor_files = sensor_files,
	.signatures = signatures,
	.log_aliases = { "kfd", "amdkfd" },
};
