/* One thing that went wrong on a GPU, made of all the lines and signals that tell of it. No I/O here. */
#pragma once

#include "base/base.h"
#include "drm/log.h"
#include "kernels/control/page.h"

/* After so long with no event, a further hang or fault is a new incident. */
#define INCIDENT_QUIET_NS (30 * NS_PER_S)
/* The verdict on a reset, and more of the same from a dead GPU, can take this long. */
#define INCIDENT_PATIENCE_NS (90 * NS_PER_S)

enum incident_kind {
	INCIDENT_HANG,
	INCIDENT_FAULT,
	INCIDENT_LOST,
};

enum incident_outcome {
	OUTCOME_UNKNOWN,
	OUTCOME_RECOVERED,
	OUTCOME_FAILED,
};

/* Holds no pointer. A text that is not known is empty, and a number 0. */
struct incident {
	enum incident_kind kind;
	enum incident_outcome outcome;
	enum gpu_reset_reach reach;
	enum gpu_blame blame; /* by its first line, unless a later one points to the hardware */
	char driver[GPU_NAME_SIZE], device[GPU_NAME_SIZE];
	char engine[GPU_ENGINE_NAME_SIZE];
	char process[GPU_PROCESS_NAME_SIZE];
	pid_t pid;
	unsigned xid;
	unsigned resets;
	int64_t first_ns, last_ns;    /* on the clock of whoever supplies the event */
	int64_t reset_ns, written_ns; /* when the kernel wrote of the latest reset, and of the latest event */
	enum gpu_reset_reach reset_reach; /* of the latest reset */

	/* Only the service knows these. */
	char id[33];
	char kernel[PAGE_NAME_SIZE]; /* OpenCL's */
	char holders[256];	     /* who had the GPU open, as "name (pid 1), name (pid 2)" */
	char owners[512];	     /* the programs that it caught, as "uid:pid uid:pid" */
	char steps[256];	     /* what gpunice did, as "hold shorten end" */
	char dump[256];		     /* the path of the saved device dump */

	bool is_narrowed; /* for its reader, who gets to see no other user's program */
};

/* False for an event that starts no incident by itself, as a process's name or a success does not. */
bool incident_begin(struct incident *ret, const struct gpu_event *event, int64_t time_ns);

/* Whether it can be that GPU. Many lines name no device, or not even a driver. */
bool incident_is_on(const struct incident *incident, const char *driver, const char *device);

/* Whether the event tells more of this incident, and not of another. */
bool incident_is_continued_by(const struct incident *incident, const struct gpu_event *event,
			      int64_t time_ns);

/*
 * The first process that was named stays. A further hang or reset counts in `resets`; the several
 * lines of one hang and its reset count once.
 */
void incident_add(struct incident *incident, const struct gpu_event *event, int64_t time_ns);

bool incident_has_step(const struct incident *incident, const char *word);

extern const char *const incident_kind_names[], *const incident_outcome_names[]; /* up to a NULL */
