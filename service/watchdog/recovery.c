#include "service/watchdog/recovery.h"

void recovery_count_reset(struct recovery_state *state, int64_t time_ns)
{
	int64_t *oldest_ns = state->reset_times_ns;

	for (size_t i = 1; i < RESET_LIMIT_MAX; i++)
		if (state->reset_times_ns[i] < *oldest_ns)
			oldest_ns = &state->reset_times_ns[i];
	*oldest_ns = time_ns;
}

/* The window ends at the last reset, so it does not matter how late we hear of them. */
unsigned recovery_recent_resets(const struct recovery_state *state, int64_t window_ns)
{
	int64_t last_ns = 0;
	unsigned count = 0;

	for (size_t i = 0; i < RESET_LIMIT_MAX; i++)
		last_ns = MAX(last_ns, state->reset_times_ns[i]);
	for (size_t i = 0; i < RESET_LIMIT_MAX; i++)
		count += state->reset_times_ns[i] != 0 && last_ns - state->reset_times_ns[i] <= window_ns;
	return count;
}

static bool has_too_many_resets(const struct recovery_state *state, const struct recovery_facts *facts)
{
	return recovery_recent_resets(state, facts->reset_window_ns) >= facts->reset_limit;
}

static bool wants_rebind(const struct recovery_state *state, const struct recovery_facts *facts)
{
	return state->rebind == REPAIR_DUE && facts->may_rebind && !facts->is_log_only &&
	       !has_too_many_resets(state, facts);
}

static bool is_in_doubt(const struct recovery_state *state, const struct recovery_facts *facts)
{
	if (!state->is_open)
		return state->health == HEALTH_HELD;
	return state->concerns_gpu && facts->kind == INCIDENT_HANG && facts->outcome == OUTCOME_UNKNOWN;
}

/* Without any verdict, work is better tried than held for ever. */
static bool awaits_verdict(const struct recovery_state *state, const struct recovery_facts *facts,
			   int64_t quiet_ns)
{
	return is_in_doubt(state, facts) && facts->canary != CANARY_ANSWERED &&
	       (canary_is_out(facts->canary) || quiet_ns < VERDICT_PATIENCE_NS);
}

static bool may_close(const struct recovery_state *state, const struct recovery_facts *facts, int64_t now_ns)
{
	const int64_t quiet_ns = now_ns - state->heard_ns;

	if (state->rebind == REPAIR_RUNNING || state->dump == REPAIR_RUNNING)
		return false;
	if (now_ns - state->opened_ns >= LONGEST_INCIDENT_NS)
		return true;
	/* Only a uevent can tell that a rebind would help. */
	const bool may_be_mended =
		wants_rebind(state, facts) ||
		(state->health == HEALTH_DEAD && facts->kind == INCIDENT_HANG && !facts->has_had_uevent);
	return quiet_ns >= MIN(facts->stall_timeout_ns, VERDICT_PATIENCE_NS) && !facts->jobs_are_unsettled &&
	       !awaits_verdict(state, facts, quiet_ns) && !(may_be_mended && quiet_ns < VERDICT_PATIENCE_NS);
}

enum recovery_step recovery_next(const struct recovery_state *state, const struct recovery_facts *facts,
				 int64_t now_ns)
{
	const int64_t quiet_ns = now_ns - state->heard_ns;
	const bool is_in_service = state->health == HEALTH_OK || state->health == HEALTH_HELD;

	if (state->is_open && !state->is_announced)
		return now_ns - state->opened_ns >= GATHER_NS ? STEP_ANNOUNCE : STEP_WAIT;
	if (state->needs_containing)
		return STEP_CONTAIN;
	if (state->is_open && facts->resets > 0 && is_in_service && !facts->is_log_only &&
	    has_too_many_resets(state, facts))
		return STEP_GIVE_UP;
	if (state->dump == REPAIR_DUE && (quiet_ns >= LULL_NS || facts->outcome != OUTCOME_UNKNOWN))
		return STEP_SAVE_DUMP;
	/* A rebind would take the dump with it, and needs every file of the device closed. */
	if (wants_rebind(state, facts) && state->dump == REPAIR_NONE && !facts->is_in_use &&
	    now_ns - state->opened_ns < LONGEST_INCIDENT_NS)
		return STEP_REBIND;
	if (is_in_doubt(state, facts) && facts->canary == CANARY_IDLE && quiet_ns >= LULL_NS)
		return STEP_ASK_CANARY;
	if (state->health == HEALTH_HELD &&
	    (facts->is_log_only || (quiet_ns >= LULL_NS && !awaits_verdict(state, facts, quiet_ns))))
		return STEP_RELEASE;
	return state->is_open && may_close(state, facts, now_ns) ? STEP_CLOSE : STEP_WAIT;
}

bool rate_limit_admits(struct rate_limit *limit, int64_t now_ns)
{
	if (now_ns >= limit->window_end_ns) {
		limit->window_end_ns = now_ns + RATE_WINDOW_NS;
		limit->admitted = 0;
	}
	if (limit->admitted == RATE_BURST) {
		limit->missed++;
		return false;
	}
	limit->admitted++;
	return true;
}
