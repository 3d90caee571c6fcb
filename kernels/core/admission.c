#include "kernels/core/admission.h"

#include "kernels/control/page.h"

/* Without timestamps only a gated launch can be measured, and that costs more than an event does. */
#define GATED_SAMPLE_INTERVAL_NS (100 * NS_PER_MS)

bool admission_is_short(int64_t estimate_ns, int64_t slice_ns)
{
	return estimate_ns >= 0 && estimate_ns <= slice_ns + slice_ns / 4;
}

static bool needs_own_gate(const struct admission_facts *facts)
{
	if (!admission_is_short(facts->estimate_ns, facts->slice_ns))
		return true;
	/* Only a gate's marker tells work on the device from work that waits for the program. */
	if (facts->watched_for_hangs && (facts->user_event_pending || !facts->shows_start))
		return true;
	return !facts->has_timestamps &&
	       (facts->share < SHARE_FULL || facts->since_sample_ns > GATED_SAMPLE_INTERVAL_NS);
}

/* An event costs as much as a tiny launch, so those are only sampled where nothing depends on each. */
static bool needs_tracking(const struct admission_facts *facts)
{
	return facts->share < SHARE_FULL || facts->watched_for_hangs || facts->program_wants_event ||
	       facts->since_sample_ns > facts->slice_ns / 4 ||
	       facts->untracked_ns + facts->estimate_ns > facts->slice_ns / 8;
}

struct admission admit(const struct admission_facts *facts)
{
	const bool behind_gate = facts->gate_load_ns != NO_GATE;
	const int64_t ahead_ns = behind_gate ? facts->gate_load_ns : MAX(facts->backlog_ns, facts->debt_ns);

	if (needs_own_gate(facts) ||
	    (behind_gate ? ahead_ns + facts->estimate_ns > facts->slice_ns
			 : !admission_is_short(MAX(ahead_ns, 0) + facts->estimate_ns, facts->slice_ns)))
		return (struct admission){ ROUTE_GATED, true, true };

	const bool tracked = needs_tracking(facts);
	return (struct admission){ behind_gate ? ROUTE_RIDE : ROUTE_DIRECT, tracked,
				   tracked && facts->has_timestamps };
}
