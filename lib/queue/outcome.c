#include "lib/queue/outcome.h"

#include <sys/wait.h>

#define EXIT_TIMED_OUT 124 /* as for timeout(1) */

const char *const part_state_names[PART_STATE_COUNT] = {
	[PART_RUNNING] = "running",	[PART_QUEUED] = "queued",   [PART_WAITING] = "waiting",
	[PART_PAUSED] = "paused",	[PART_FAILED] = "failed",   [PART_INTERRUPTED] = "interrupted",
	[PART_CANCELLED] = "cancelled", [PART_SKIPPED] = "skipped", [PART_DONE] = "done",
};

static void conclude(struct outcome *outcome, enum part_state state, const char *reason)
{
	outcome->state = state;
	snprintf(outcome->reason, sizeof(outcome->reason), "%s", reason);
}

static void read_progress(const struct attempt_end *end, struct outcome *outcome)
{
	const int status = end->progress.wait_status;
	const char *cause =
		end->progress.state == SPOOL_OUT_OF_MEMORY ? ", out of memory; see --memory-max" : "";

	if (end->progress.state == SPOOL_TIMED_OUT) {
		outcome->exit_status = EXIT_TIMED_OUT;
		conclude(outcome, PART_FAILED, "it ran past its time limit");
	} else if (end->progress.state == SPOOL_ENDED || end->progress.state == SPOOL_OUT_OF_MEMORY) {
		outcome->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		outcome->state = outcome->exit_status == 0 ? PART_DONE : PART_FAILED;
		if (WIFSIGNALED(status))
			snprintf(outcome->reason, sizeof(outcome->reason), "killed by SIG%s%s",
				 sigabbrev_np(WTERMSIG(status)) ?: "RT", cause);
		else if (outcome->exit_status != 0)
			snprintf(outcome->reason, sizeof(outcome->reason), "exit status %d%s",
				 outcome->exit_status, cause);
	} else if (end->rebooted) {
		/* The record of its start may not have reached the disk. */
		conclude(outcome, PART_INTERRUPTED, "cut off by a reboot");
	} else if (end->progress.state == SPOOL_STOPPED) {
		conclude(outcome, PART_INTERRUPTED, "its unit was stopped");
	} else if (end->progress.state == SPOOL_NO_ROOM) {
		outcome->never_ran = true;
		conclude(outcome, PART_QUEUED, "the disk has no room for its log");
	} else if (end->progress.state != SPOOL_WRITTEN) {
		conclude(outcome, PART_FAILED, "its unit was killed");
	} else if (end->unit_was_started) {
		conclude(outcome, PART_FAILED, "it could not be started; see the journal");
	} else {
		outcome->never_ran = true;
		conclude(outcome, PART_QUEUED, "");
	}
}

/* Returns whether it runs again without using its retries. */
static bool account_for_reset(struct outcome *outcome, enum reset_role role, bool may_rerun)
{
	struct retry_counts *counts = &outcome->counts;

	if (role <= RESET_INNOCENT) {
		conclude(outcome, PART_FAILED,
			 "a reset of its GPU destroyed its work, through no known fault of its own");
		may_rerun &= counts->resets_suffered < RESETS_SUFFERED_MAX;
		counts->resets_suffered += may_rerun;
		return may_rerun;
	}
	if (role == RESET_GUILTY && may_rerun && counts->resets_caused < RESETS_CAUSED_MAX) {
		conclude(outcome, PART_FAILED, "it hung its GPU, and gets shorter slices");
		counts->resets_caused++;
		return true;
	}
	if (role == RESET_GUILTY_UNSLICED)
		conclude(outcome, PART_FAILED, "it hung its GPU, with work that gpunice cannot slice");
	else
		conclude(outcome, PART_FAILED,
			 may_rerun ? "it hung its GPU even with shorter slices" : "it hung its GPU");
	return false;
}

struct outcome outcome_decide(const struct attempt_end *end, struct retry_counts counts, int64_t retries)
{
	struct outcome outcome = { .exit_status = -1, .counts = counts };

	read_progress(end, &outcome);
	/* Many programs do not check for errors, so the exit status says nothing of this. */
	const bool lost_work = (outcome.state == PART_DONE && end->reset_role > RESET_EXPOSED) ||
			       (outcome.state == PART_FAILED && end->reset_role > RESET_NONE);
	if (end->cancelling && (outcome.state != PART_DONE || lost_work)) {
		conclude(&outcome, PART_CANCELLED, "");
	} else if (lost_work && account_for_reset(&outcome, end->reset_role, retries != RUNS_ONCE)) {
		outcome.state = PART_QUEUED;
	} else if ((outcome.state == PART_FAILED || outcome.state == PART_INTERRUPTED) &&
		   counts.retries_used < retries && (end->reset_role != RESET_GUILTY || !lost_work)) {
		outcome.counts.retries_used++;
		outcome.state = PART_QUEUED;
	}
	return outcome;
}
