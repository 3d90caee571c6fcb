#include "lib/queue/outcome.h"

#include <string.h>
#include <sys/wait.h>

const char *const part_state_names[PART_STATE_COUNT] = {
	[PART_RUNNING] = "running",	[PART_QUEUED] = "queued",   [PART_WAITING] = "waiting",
	[PART_PAUSED] = "paused",	[PART_FAILED] = "failed",   [PART_INTERRUPTED] = "interrupted",
	[PART_CANCELLED] = "cancelled", [PART_SKIPPED] = "skipped", [PART_DONE] = "done",
};

static void conclude(struct fate *fate, enum part_state state, const char *reason)
{
	fate->state = state;
	snprintf(fate->reason, sizeof(fate->reason), "%s", reason);
}

static void read_stamp(const struct attempt_end *end, struct fate *fate)
{
	const int status = end->stamp.wait_status;

	if (end->stamp.state == TICKET_ENDED) {
		fate->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		fate->state = fate->exit_status == 0 ? PART_DONE : PART_FAILED;
		if (WIFSIGNALED(status))
			snprintf(fate->reason, sizeof(fate->reason), "killed by SIG%s",
				 sigabbrev_np(WTERMSIG(status)) ?: "RT");
		else if (fate->exit_status != 0)
			snprintf(fate->reason, sizeof(fate->reason), "exit status %d", fate->exit_status);
	} else if (end->rebooted) {
		/* The stamp of its start may not have reached the disk. */
		conclude(fate, PART_INTERRUPTED, "cut off by a reboot");
	} else if (end->stamp.state == TICKET_STOPPED) {
		conclude(fate, PART_INTERRUPTED, "its unit was stopped");
	} else if (end->stamp.state == TICKET_NO_ROOM) {
		fate->never_ran = true;
		conclude(fate, PART_QUEUED, "the disk has no room for its log");
	} else if (end->stamp.state != TICKET_ISSUED) {
		conclude(fate, PART_FAILED, "its unit was killed");
	} else if (end->unit_was_started) {
		conclude(fate, PART_FAILED, "it could not be started; see the journal");
	} else {
		fate->never_ran = true;
		conclude(fate, PART_QUEUED, "");
	}
}

/* Returns whether it runs again without using its retries. */
static bool blame_reset(struct fate *fate, enum blame blame, bool may_rerun)
{
	struct tally *tally = &fate->tally;

	if (blame <= BLAME_INNOCENT) {
		conclude(fate, PART_FAILED,
			 "a reset of its GPU destroyed its work, through no known fault of its own");
		may_rerun &= tally->resets_suffered < RESETS_SUFFERED_MAX;
		tally->resets_suffered += may_rerun;
		return may_rerun;
	}
	if (blame == BLAME_GUILTY && may_rerun && tally->resets_caused < RESETS_CAUSED_MAX) {
		conclude(fate, PART_FAILED, "it hung its GPU, and gets shorter slices");
		tally->resets_caused++;
		return true;
	}
	conclude(fate, PART_FAILED,
		 blame == BLAME_GUILTY_UNSLICED ? "it hung its GPU, with work that gpunice cannot slice"
		 : may_rerun			? "it hung its GPU even with shorter slices"
						: "it hung its GPU");
	return false;
}

struct fate fate_judge(const struct attempt_end *end, struct tally tally, int64_t retries)
{
	struct fate fate = { .exit_status = -1, .tally = tally };

	read_stamp(end, &fate);
	/* Many programs do not check for errors, so the exit status says nothing of this. */
	const bool lost_work = (fate.state == PART_DONE && end->blame > BLAME_EXPOSED) ||
			       (fate.state == PART_FAILED && end->blame > BLAME_NONE);
	if (end->cancelling && (fate.state != PART_DONE || lost_work)) {
		conclude(&fate, PART_CANCELLED, "");
	} else if (lost_work && blame_reset(&fate, end->blame, retries != RUNS_ONCE)) {
		fate.state = PART_QUEUED;
	} else if ((fate.state == PART_FAILED || fate.state == PART_INTERRUPTED) &&
		   tally.retries_used < retries && (end->blame != BLAME_GUILTY || !lost_work)) {
		fate.tally.retries_used++;
		fate.state = PART_QUEUED;
	}
	return fate;
}
