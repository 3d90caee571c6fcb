/* Which jobs use which GPUs: as the service describes them, or else as far as the user may see in /proc. */
#pragma once

#include "cli/top/verdict.h"
#include "drm/gpu.h"
#include "kernels/control/page.h"
#include "lib/text/json.h"

/* What is beyond these is left out. */
#define SNAPSHOT_GPUS 32
#define SNAPSHOT_JOBS 1024
#define SNAPSHOT_JOB_PROCESSES 32

#define SNAPSHOT_UNKNOWN INT64_C(-1)

struct snapshot_gpus {
	size_t count;
	struct gpu items[SNAPSHOT_GPUS];
};

/* A text that is not known is empty. */
struct snapshot_job {
	pid_t pid, supervisor; /* its gpunice run, or 0; a job goes by that pid until its program starts */
	char name[64], user[64], rules[64], priority[16];
	int64_t share;
	bool is_managed;	 /* gpunice has settings for it, and does not just watch */
	bool is_paused, is_held; /* by a user, and by the watchdog */
	bool is_compositor, share_is_unenforced;
	uint32_t gpus; /* a bit for each index into struct snapshot_gpus */
	uint32_t apis; /* as on the page */
	size_t process_count;
	pid_t processes[SNAPSHOT_JOB_PROCESSES];
	int64_t busy_ns, longest_slice_ns; /* since it started, or SNAPSHOT_UNKNOWN */
	int64_t busy_percent;		   /* lately, by the service; or SNAPSHOT_UNKNOWN */
	bool is_counted_rarely;		   /* so that busy_ns moves in steps of a second or more */
};

enum snapshot_watchdog {
	SNAPSHOT_WATCHDOG_OK,
	SNAPSHOT_WATCHDOG_HELD,
	SNAPSHOT_WATCHDOG_GIVEN_UP,
	SNAPSHOT_WATCHDOG_COUNT,
};

extern const char *const snapshot_watchdog_names[SNAPSHOT_WATCHDOG_COUNT];

/* Holds no pointer, so it can be sent to another process. */
struct snapshot {
	int64_t time_ns;
	bool has_service;
	enum snapshot_watchdog watchdogs[SNAPSHOT_GPUS];
	size_t job_count;
	struct snapshot_job jobs[SNAPSHOT_JOBS];
};

/* The system's, or those of the stand-in for /sys that $GPUNICE_SYSFS names. */
void snapshot_find_gpus(struct snapshot_gpus *ret);

/* Negative if there is none of that name. */
int snapshot_gpu_index(const struct snapshot_gpus *gpus, const char *name);

/* Touches only the jobs that there are, where an assignment would touch them all. */
void snapshot_copy(struct snapshot *to, const struct snapshot *from);

void snapshot_from_description(const json_object *description, const struct snapshot_gpus *gpus,
			       struct snapshot *ret);

struct throttling snapshot_throttling(const struct snapshot *snapshot, size_t gpu_index);

/* Tells the user what the watchdog's state means, and what to do. False if all is well. */
bool snapshot_explain_watchdog(enum snapshot_watchdog state, const char *gpu_name, char *ret, size_t size);
