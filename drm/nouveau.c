#include "drm/backend.h"

static const struct log_signature signatures[] = {
	/* These begin with a process name, which could pass for any other wording. */
	{ "%n[%p]: job timeout, channel %d killed!", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "%n[%p]: channel %d killed!", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "%n[%p]: failed to idle channel ", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "%n[%p]: Generic job timeout", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	UNKNOWN_LINE("%n[%p]: "),

	{ "%w: GPU lockup - switching to software fbcon", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "%w: failed to idle channel ", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "fifo: SCHED_ERROR %x [CTXSW_TIMEOUT]", GPU_EVENT_HANG, GPU_RESET_NONE, 0 },
	{ "gr: FECS watchdog timeout", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "%w: Watchdog interrupt, engine hung", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "fifo: %w engine fault on channel ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "fifo: SCHED_ERROR ", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "fifo: fault %x [%son channel %d [%x| %n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "fifo: %w fault at %son channel %d [%x| %n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "fifo: PBDMA%d: %x [%s] ch %d [%x| %n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "fifo: DMA_PUSHER - ch %d [|%n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "fifo: CACHE_ERROR - ch %d [|%n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "fifo:%x:%x:%x:[%n[%p]] errored - disabling channel", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "fifo: channel %d: killed", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "fifo:%serrored - disabling channel", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "gr: TRAP ch %d [%x| %n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "gr: DATA_ERROR |%s ch %d [%x %n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "gr: ILLEGAL_%w ch %d [%x| %n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "fb: trapped %w at %x on channel %d [%x| %n[%p]]", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "gsp: mmu fault queued", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "gsp: rc engn:%s type:%X", GPU_EVENT_FAULT, GPU_RESET_CONTEXT, 0 },
	{ "gsp: Xid:%X", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ 0 },
};

static const struct gpu_compute compute = {
	.rusticl_driver = "nouveau",
	.hang_note = "10s",
};

const struct gpu_backend nouveau_backend = {
	.driver = "nouveau",
	.compute = &compute,
	.signatures = signatures,
};
