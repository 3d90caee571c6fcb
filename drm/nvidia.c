#include "drm/backend.h"

const struct gpu_xid nvidia_xids[] = {
	{ 8, GPU_NEWS_HANG, GPU_RESET_CONTEXT, GPU_BLAME_PROGRAM,
	  "the GPU stopped answering while it ran a program" },
	{ 13, GPU_NEWS_FAULT, GPU_RESET_CONTEXT, GPU_BLAME_PROGRAM,
	  "a program raised an exception on the GPU, such as an illegal instruction or an access out of range" },
	{ 31, GPU_NEWS_FAULT, GPU_RESET_CONTEXT, GPU_BLAME_PROGRAM,
	  "a program used an address that is not mapped on the GPU" },
	{ 32, GPU_NEWS_FAULT, GPU_RESET_CONTEXT, GPU_BLAME_DRIVER,
	  "the stream of commands to the GPU was corrupt" },
	{ 38, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_DRIVER, "the driver's firmware reported an error" },
	{ 43, GPU_NEWS_FAULT, GPU_RESET_CONTEXT, GPU_BLAME_PROGRAM,
	  "a program's work was stopped after an error of its own" },
	{ 44, GPU_NEWS_FAULT, GPU_RESET_CONTEXT, GPU_BLAME_DRIVER,
	  "the graphics engine failed while it switched between programs" },
	{ 45, GPU_NEWS_CULPRIT, GPU_RESET_NONE, GPU_BLAME_PROGRAM,
	  "a program's work was cleared away, after another error or because it was ended" },
	{ 48, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_HARDWARE,
	  "the GPU's memory had an error that could not be corrected" },
	{ 56, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_DRIVER, "the display engine reported an error" },
	{ 61, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_DRIVER,
	  "a microcontroller in the GPU met a breakpoint" },
	{ 62, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_DRIVER, "a microcontroller in the GPU halted" },
	{ 63, GPU_NEWS_CULPRIT, GPU_RESET_NONE, GPU_BLAME_HARDWARE,
	  "a faulty part of the GPU's memory was marked for replacement" },
	{ 64, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_HARDWARE,
	  "a faulty part of the GPU's memory could not be replaced" },
	{ 68, GPU_NEWS_FAULT, GPU_RESET_CONTEXT, GPU_BLAME_DRIVER, "the video decoder raised an exception" },
	{ 69, GPU_NEWS_FAULT, GPU_RESET_CONTEXT, GPU_BLAME_DRIVER,
	  "the graphics engine got an invalid command" },
	{ 74, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_HARDWARE, "an NVLink connection failed" },
	{ 79, GPU_NEWS_LOST, GPU_RESET_NONE, GPU_BLAME_HARDWARE, "the GPU no longer answers on the PCI bus" },
	{ 92, GPU_NEWS_CULPRIT, GPU_RESET_NONE, GPU_BLAME_HARDWARE,
	  "the GPU's memory has many errors that could be corrected" },
	{ 94, GPU_NEWS_FAULT, GPU_RESET_CONTEXT, GPU_BLAME_HARDWARE,
	  "an error in the GPU's memory hit one program" },
	{ 95, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_HARDWARE,
	  "an error in the GPU's memory hit all programs" },
	{ 109, GPU_NEWS_HANG, GPU_RESET_CONTEXT, GPU_BLAME_PROGRAM,
	  "a program did not give up the GPU in time" },
	{ 119, GPU_NEWS_HANG, GPU_RESET_NONE, GPU_BLAME_DRIVER,
	  "the GPU's firmware (GSP) did not answer in time" },
	{ 120, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_DRIVER, "the GPU's firmware (GSP) crashed" },
	{ 140, GPU_NEWS_FAULT, GPU_RESET_NONE, GPU_BLAME_HARDWARE,
	  "the GPU's memory had an error from which the driver could not recover" },
	{ 0 },
};

bool nvidia_judge_news(struct gpu_news *news)
{
	const struct gpu_xid *xid = gpu_log_find_xid(news->xid);

	if (xid) {
		news->type = xid->type;
		news->reach = xid->reach;
	}
	return true;
}

static const struct log_signature signatures[] = {
	/* Xid 154 is a verdict on an earlier error. */
	{ "Xid (PCI:%D%s): 154, %s to 0x0 (", GPU_NEWS_RECOVERED, GPU_RESET_NONE, 0 },
	{ "Xid (PCI:%D%s): 154, %s to 0x%x (Drain", GPU_NEWS_CULPRIT, GPU_RESET_NONE, LOG_IGNORED },
	{ "Xid (PCI:%D%s): 154, ", GPU_NEWS_FAILED, GPU_RESET_NONE, 0 },
	{ "Xid (PCI:%D%s): %X|, pid=%p|, name=%N, ", GPU_NEWS_FAULT, GPU_RESET_NONE, 0 },
	{ "Xid (%D): %X", GPU_NEWS_FAULT, GPU_RESET_NONE, 0 },
	{ "GPU %D: GPU has fallen off the bus", GPU_NEWS_LOST, GPU_RESET_NONE, 0 },
	{ "GPU at %D has fallen off the bus", GPU_NEWS_LOST, GPU_RESET_NONE, 0 },
	{ "%sRC watchdog: GPU is probably locked", GPU_NEWS_HANG, GPU_RESET_NONE, 0 },
	{ 0 },
};

const struct gpu_backend nvidia_backend = {
	.driver = "nvidia",
	.priority_note = "not supported by this driver: it has no priority for a process",
	.usage_from_nvml = true,
	.own_node_major = 195,
	.own_control_node = "/dev/nvidiactl",
	.signatures = signatures,
	.log_aliases = { "NVRM" },
	.judge_news = nvidia_judge_news,
};
