/* Drivers with no OpenCL runtime, of which only the log is read. */
#include "drm/backend.h"

/* Its DRM device stands for all cores, and the log names a core. */
static const struct log_signature etnaviv[] = {
	{ "recover hung GPU!", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, LOG_NO_DEVICE },
	{ "offending task: %N (", GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "GPU failed to reset: ", GPU_EVENT_FAILED, GPU_RESET_WHOLE, LOG_NO_DEVICE | LOG_FOLLOW_UP },
	{ "MMU fault status ", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "MMU %d fault ", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "AXI bus error", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "hangcheck detected gpu lockup", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_NO_DEVICE },
	{ "hangcheck recover!", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, LOG_NO_DEVICE },
	{ 0 },
};

const struct gpu_backend etnaviv_backend = {
	.driver = "etnaviv",
	.signatures = etnaviv,
	.log_aliases = { "etnaviv-gpu" },
};

static const struct log_signature exynos[] = {
	{ "wait timed out, resetting engine", GPU_EVENT_RESET_BEGUN, GPU_RESET_CONTEXT, LOG_NO_DEVICE },
	{ 0 },
};

const struct gpu_backend exynos_backend = {
	.driver = "exynos",
	.signatures = exynos,
	.log_aliases = { "exynos-drm-g2d" },
};

static const struct log_signature lima[] = {
	{ "lima job timeout", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "%e job timeout", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "%w page fault at 0x", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "%w error irq state=", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "%w irq bus error", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	DETAIL_LINE("%w task error "),
	{ 0 },
};

const struct gpu_backend lima_backend = {
	.driver = "lima",
	.signatures = lima,
};

static const struct log_signature powervr[] = {
	{ "Job timeout", GPU_EVENT_HANG, GPU_RESET_CONTEXT, 0 },
	{ "Received context reset notification for all", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ "Received context reset notification", GPU_EVENT_RESET_BEGUN, GPU_RESET_CONTEXT, 0 },
	{ "FW stalled, trying hard reset", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, LOG_DRIVER },
	{ "Safety event: Watchdog timeout", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_SYMPTOM | LOG_DRIVER },
	{ "Safety event: FW fault", GPU_EVENT_FAULT, GPU_RESET_NONE, LOG_HARDWARE },
	{ "Page fault occurred", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ "GPU device lost", GPU_EVENT_LOST, GPU_RESET_NONE, LOG_DRIVER },
	DETAIL_LINE("Reset reason="),
	{ 0 },
};

const struct gpu_backend powervr_backend = {
	.driver = "powervr",
	.signatures = powervr,
};

static const struct log_signature tegra[] = {
	{ "cdma_timeout_handler: timeout: ", GPU_EVENT_HANG, GPU_RESET_CONTEXT, LOG_NO_DEVICE },
	{ 0 },
};

const struct gpu_backend tegra_backend = {
	.driver = "tegra",
	.signatures = tegra,
	.log_aliases = { "tegra-host1x" },
};

static const struct log_signature vc4[] = {
	{ "[drm] Resetting GPU.", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, LOG_UNIQUE },
	{ "Resetting GPU.", GPU_EVENT_RESET_BEGUN, GPU_RESET_WHOLE, 0 },
	{ 0 },
};

const struct gpu_backend vc4_backend = {
	.driver = "vc4",
	.signatures = vc4,
	.log_aliases = { "vc4-drm" },
};

static const struct log_signature vmwgfx[] = {
	{ "SVGA device lockup.", GPU_EVENT_HANG, GPU_RESET_NONE, LOG_UNIQUE | LOG_DRIVER },
	{ "Command buffer error.", GPU_EVENT_FAULT, GPU_RESET_NONE, 0 },
	{ 0 },
};

const struct gpu_backend vmwgfx_backend = {
	.driver = "vmwgfx",
	.signatures = vmwgfx,
};
