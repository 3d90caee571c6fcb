/* What becomes of a part when an attempt at it is over. No I/O here. */
#pragma once

#include "lib/queue/spool.h"

#define RESETS_CAUSED_MAX 2 /* retries, each with slices a quarter as long */
#define RESETS_SUFFERED_MAX 10

/* A job has the first of these that any of its parts has. */
enum part_state {
	PART_RUNNING,
	PART_QUEUED,
	PART_WAITING, /* for the jobs that it comes after */
	PART_PAUSED,  /* never stored: one of those above, while it is held */
	PART_FAILED,
	PART_INTERRUPTED,
	PART_CANCELLED,
	PART_SKIPPED, /* a job that it comes after did not succeed */
	PART_DONE,
	PART_STATE_COUNT,
};

extern const char *const part_state_names[PART_STATE_COUNT];

static inline bool part_has_ended(enum part_state state)
{
	return state >= PART_FAILED;
}

/* Why a reset is known to have destroyed its work. The store has these numbers. */
enum reset_role {
	RESET_NONE,
	RESET_EXPOSED,	/* not known, as drivers replay innocent work; but it would explain a failure */
	RESET_INNOCENT, /* it was in flight when its GPU was reset for another program */
	RESET_GUILTY,
	RESET_GUILTY_UNSLICED, /* with no layer, so there are no slices to shorten */
};

struct attempt_end {
	struct spool_progress progress;
	bool unit_was_started;
	bool rebooted, cancelling;
	enum reset_role reset_role;
};

#define RUNS_ONCE (-1) /* in place of a number of retries: not after a reset either */

struct retry_counts {
	int64_t retries_used, resets_caused, resets_suffered;
};

struct outcome {
	enum part_state state; /* PART_QUEUED to run again */
	bool never_ran;
	int exit_status; /* as a shell gives it, or -1 */
	char reason[128];
	struct retry_counts counts;
};

struct outcome outcome_decide(const struct attempt_end *end, struct retry_counts counts, int64_t retries);
