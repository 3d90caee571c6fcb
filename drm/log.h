/* What a line of the kernel's log says about a GPU. Each driver's file lists its own wordings. */
#pragma once

#include "drm/gpu.h"

#include <sys/types.h>

#define GPU_PROCESS_NAME_SIZE 64
#define GPU_ENGINE_NAME_SIZE 32
#define GPU_LOG_LINE_SIZE 1024 /* the kernel cuts its messages there */

enum gpu_news_type {
	GPU_NEWS_HANG,
	GPU_NEWS_FAULT,
	GPU_NEWS_LOST,
	GPU_NEWS_CULPRIT, /* only names a process, for what was reported just before */
	GPU_NEWS_RESET_BEGUN,
	GPU_NEWS_RECOVERED,
	GPU_NEWS_FAILED,
};

/* How much of the GPU's work a reset has thrown away. */
enum gpu_reset_reach {
	GPU_RESET_NONE,
	GPU_RESET_CONTEXT, /* one program's, or one engine's */
	GPU_RESET_WHOLE,
};

/* A text that is not known is empty, and a number 0. */
struct gpu_news {
	enum gpu_news_type type;
	enum gpu_reset_reach reach;
	char driver[GPU_NAME_SIZE], device[GPU_NAME_SIZE]; /* as in struct gpu */
	char engine[GPU_ENGINE_NAME_SIZE];
	char process[GPU_PROCESS_NAME_SIZE];
	pid_t pid; /* some drivers give that of a thread */
	unsigned xid;
	bool is_over; /* a hang that the same line calls recovered */
};

/* Takes the kernel's own text, with no time or host before it. False for a line that is no such news. */
bool gpu_log_parse(const char *message, struct gpu_news *ret);

/* Tells "0000:03:00.0" from the name of a device on another bus. */
bool gpu_log_is_pci_address(const char *device);

enum gpu_blame {
	GPU_BLAME_PROGRAM,
	GPU_BLAME_DRIVER, /* or its firmware */
	GPU_BLAME_HARDWARE,
};

/* One of NVIDIA's error numbers. */
struct gpu_xid {
	unsigned number;
	enum gpu_news_type type;
	enum gpu_reset_reach reach;
	enum gpu_blame blame; /* the usual cause */
	const char *meaning;
};

/* NULL for a rare one. */
const struct gpu_xid *gpu_log_find_xid(unsigned number);
