/* What a line of the kernel's log says about a GPU. Each driver's file lists its own wordings. */
#pragma once

#include "drm/gpu.h"

#include <stdint.h>
#include <sys/types.h>

#define GPU_PROCESS_NAME_SIZE 64
#define GPU_ENGINE_NAME_SIZE 32
#define GPU_LOG_LINE_SIZE 1024 /* the kernel cuts its messages there */

enum gpu_event_type {
	GPU_EVENT_HANG,
	GPU_EVENT_FAULT,
	GPU_EVENT_LOST,
	GPU_EVENT_CULPRIT, /* only names a process, for what was reported just before */
	GPU_EVENT_RESET_BEGUN,
	GPU_EVENT_RECOVERED,
	GPU_EVENT_FAILED,
};

/* How much of the GPU's work a reset has thrown away. */
enum gpu_reset_reach {
	GPU_RESET_NONE,
	GPU_RESET_CONTEXT, /* one program's, or one engine's */
	GPU_RESET_WHOLE,
};

/* The usual cause. */
enum gpu_blame {
	GPU_BLAME_PROGRAM,
	GPU_BLAME_DRIVER, /* or its firmware */
	GPU_BLAME_HARDWARE,
	GPU_BLAME_REQUEST_LIMIT, /* i915's, which also cancels work that has only waited */
};

/* A text that is not known is empty, and a number 0. */
struct gpu_event {
	enum gpu_event_type type;
	enum gpu_reset_reach reach;
	enum gpu_blame blame;
	char driver[GPU_NAME_SIZE], device[GPU_NAME_SIZE]; /* as in struct gpu */
	char engine[GPU_ENGINE_NAME_SIZE];
	char process[GPU_PROCESS_NAME_SIZE];
	pid_t pid; /* some drivers give that of a thread */
	unsigned xid;
	int64_t delay_ns;  /* from the kernel's writing it to the journal's time for it; set by the reader */
	bool is_over;	   /* a hang that the same line calls recovered */
	bool is_symptom;   /* of a hang; it is repeated while that lasts, and is no reset */
	bool is_follow_up; /* counts only within an incident, as the driver prints it at other times too */
};

static inline bool gpu_event_is_fatal(const struct gpu_event *event)
{
	return event->type == GPU_EVENT_FAILED || event->type == GPU_EVENT_LOST;
}

/* Whether a dead GPU works again. xe can call a wedged GPU recovered, but not by a whole reset. */
static inline bool gpu_event_revives(const struct gpu_event *event)
{
	return event->type == GPU_EVENT_RECOVERED && (event->reach == GPU_RESET_WHOLE || event->xid != 0);
}

enum gpu_log_verdict {
	GPU_LOG_NOTHING,
	GPU_LOG_DETAIL,	 /* of an incident that other lines report */
	GPU_LOG_SUSPECT, /* looks like a GPU's error, and is not understood */
	GPU_LOG_EVENT,
};

/* Takes the kernel's own text, with no time or host before it. `ret` is of use only for an event. */
enum gpu_log_verdict gpu_log_judge(const char *message, struct gpu_event *ret);

/* Whether that verdict is GPU_LOG_EVENT. */
bool gpu_log_parse(const char *message, struct gpu_event *ret);

/* Whether it begins with a GPU driver's prefix, or with a wording that needs none. */
bool gpu_log_is_drivers(const char *message);

/* What follows a GPU driver's prefix, such as "i915 0000:00:02.0: [drm] ". NULL if there is no such prefix.
 */
const char *gpu_log_wording(const char *message);

enum gpu_engine_use {
	GPU_ENGINE_ANY, /* compute runs there, or it is not known */
	GPU_ENGINE_GRAPHICS,
	GPU_ENGINE_COPY,
	GPU_ENGINE_VIDEO,
	GPU_ENGINE_FIRMWARE,
};

/* For an engine as the driver's log names it. */
enum gpu_engine_use gpu_log_engine_use(const char *driver, const char *engine);

/* Tells "0000:03:00.0" from the name of a device on another bus. */
bool gpu_log_is_pci_address(const char *device);

/* One of NVIDIA's error numbers. */
struct gpu_xid {
	unsigned number;
	enum gpu_event_type type;
	enum gpu_reset_reach reach;
	enum gpu_blame blame;
	const char *meaning;
};

/* NULL for a rare one. */
const struct gpu_xid *gpu_log_find_xid(unsigned number);
