#include "service/usage/pace.h"

#define QUICKEST_NS (100 * NS_PER_MS)
#define WORKING_NS NS_PER_S
#define RESTING_NS (5 * NS_PER_S)
#define SLOWEST_NS (30 * NS_PER_S)
#define WORKING_PERCENT 2
/* Readings take at most 2% of a core while the GPU works, and 0.1% while it rests. */
#define WORKING_COST_FACTOR 50
#define RESTING_COST_FACTOR 1000
/* For so long a new program may still be loading. */
#define STARTING_NS (5 * NS_PER_S)

void pace_note_reading(struct pace *pace, int64_t busy_ns, int64_t elapsed_ns, int64_t now_ns)
{
	pace->is_working = busy_ns > elapsed_ns / 100 * WORKING_PERCENT;
	if (pace->is_working)
		pace->worked_ns = now_ns;
}

int64_t pace_wait_ns(const struct pace *pace, int64_t now_ns)
{
	const int64_t since_join_ns = now_ns - pace->joined_ns;
	const int64_t quiet_ns = now_ns - MAX(pace->joined_ns, pace->worked_ns);
	int64_t wait_ns, factor;

	if (pace->is_working || quiet_ns < STARTING_NS) {
		wait_ns = MIN(MAX(since_join_ns / 2, QUICKEST_NS), WORKING_NS);
		factor = WORKING_COST_FACTOR;
	} else {
		wait_ns = MIN(quiet_ns / 2, RESTING_NS);
		factor = RESTING_COST_FACTOR;
	}
	wait_ns = MAX(wait_ns, MIN(factor * pace->cost_ns, SLOWEST_NS));
	/* A reading starts the wait for its sleep anew. */
	if (!pace->is_working && pace->sleep_delay_ns > 0 && since_join_ns >= STARTING_NS)
		return MAX(wait_ns, pace->sleep_delay_ns + NS_PER_S);
	return wait_ns;
}
