/*
 * A spool file is the file that a queued job's runner gets as its standard input. It tells the runner what to
 * run, which keeps that out of the unit's public properties. The runner writes back how far it got, so the
 * outcome is there whether or not the service is. The job's user can write it, so it decides only about
 * their own job.
 *
 * After the progress come "Key=value" entries, each with its zero byte. Those of a submission are kept in the
 * store, so their keys are a part of its format.
 *
 * The service has a lock on the file while it holds the job, so that a pause does not use up its time.
 */
#pragma once

#include "base/base.h"

#define ENTRY_ARGUMENT "Argument="
#define ENTRY_VARIABLE "Environment="
#define ENTRY_DIRECTORY "Directory="
#define ENTRY_UMASK "UMask="
#define ENTRY_SETTING "Setting="
#define ENTRY_TIME_LIMIT "TimeLimit=" /* in nanoseconds, if there is one */

/* These are added for each attempt. */
#define ENTRY_JOB "Job="
#define ENTRY_PART "Part=" /* of an array only */
#define ENTRY_ATTEMPT "Attempt="
#define ENTRY_GPU "GPU="
#define ENTRY_RESETS "Resets=" /* that the job has caused */

enum spool_state {
	SPOOL_WRITTEN,
	SPOOL_NO_ROOM, /* for the log, so nothing was started */
	SPOOL_STARTED,
	SPOOL_ENDED,
	SPOOL_STOPPED, /* ended, after systemd had told it to */
	SPOOL_TIMED_OUT,
	SPOOL_OUT_OF_MEMORY, /* ended badly, after the kernel had killed one of its processes for that */
};

struct spool_progress {
	int32_t state; /* enum spool_state */
	int32_t wait_status;
	int64_t time_s;
};
