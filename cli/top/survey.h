/* Which jobs use which GPUs: as the service describes them, or else as far as the user may see in /proc. */
#pragma once

#include "cli/top/verdict.h"
#include "drm/gpu.h"
#include "kernels/control/page.h"
#include "lib/text/json.h"

/* What is beyond these is left out. */
#define SURVEY_GPUS 32
#define SURVEY_JOBS 1024
#define SURVEY_JOB_PROCESSES 32

#define SURVEY_UNKNOWN INT64_C(-1)

struct survey_gpus {
	size_t count;
	struct gpu items[SURVEY_GPUS];
};

/* A text that is not known is empty. */
struct survey_job {
	pid_t pid, supervisor; /* its gpunice run, or 0; a job goes by that pid until its program starts */
	char name[64], user[64], rules[64], priority[16];
	int64_t share;
	bool is_managed;	 /* gpunice has settings for it, and does not just watch */
	bool is_paused, is_held; /* by a user, and by the watchdog */
	bool is_compositor, share_is_unenforced;
	uint32_t gpus; /* a bit for each index into struct survey_gpus */
	size_t process_count;
	pid_t processes[SURVEY_JOB_PROCESSES];
	int64_t busy_ns, longest_slice_ns; /* since it started, or SURVEY_UNKNOWN */
};

enum survey_watchdog {
	SURVEY_WATCHDOG_OK,
	SURVEY_WATCHDOG_HELD,
	SURVEY_WATCHDOG_GIVEN_UP,
	SURVEY_WATCHDOG_COUNT,
};

extern const char *const survey_watchdog_names[SURVEY_WATCHDOG_COUNT];

/* Holds no pointer, so it can be sent to another process. */
struct survey {
	int64_t time_ns;
	bool has_service;
	enum survey_watchdog watchdogs[SURVEY_GPUS];
	size_t job_count;
	struct survey_job jobs[SURVEY_JOBS];
};

/* The system's, or those of the stand-in for /sys that $GPUNICE_SYSFS names. */
void survey_find_gpus(struct survey_gpus *ret);

/* Negative if there is none of that name. */
int survey_gpu_index(const struct survey_gpus *gpus, const char *name);

/* Touches only the jobs that there are, where an assignment would touch them all. */
void survey_copy(struct survey *to, const struct survey *from);

void survey_from_description(const json_object *description, const struct survey_gpus *gpus,
			     struct survey *ret);

struct restraint survey_restraint(const struct survey *survey, size_t gpu_index);

/* Tells the user what the watchdog's state means, and what to do. False if all is well. */
bool survey_explain_watchdog(enum survey_watchdog state, const char *gpu_name, char *ret, size_t size);
