#include "service/daemon/throttle.h"

#include "kernels/control/page.h"

/* Readings keep a GPU awake, and drivers let it sleep after a second without any. */
#define SLOWEST_NS (2 * NS_PER_S)
#define SHORTEST_FREEZE_NS (10 * NS_PER_MS)
#define MOST_CREDIT_NS (200 * NS_PER_MS)
#define MOST_DEBT_NS (30 * NS_PER_S)

/* The driver also counts copies and submission, and books work at another moment than the layer. */
#define BYPASS_NS (300 * NS_PER_MS)
#define BYPASS_MARGIN_NS NS_PER_S
#define BYPASS_IGNORED_PERCENT 2
#define LONGEST_READING_NS (3600 * NS_PER_S)

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest)
{
	return MIN(MAX(value, lowest), highest);
}

/* Counters come from drivers and from the job itself. */
static int64_t believable(int64_t ns)
{
	return clamp(ns, 0, LONGEST_READING_NS);
}

void throttle_compare_with_layer(struct throttle *throttle, const struct throttle_reading *reading)
{
	const int64_t explained_ns = believable(reading->layer_used_ns) * 5 / 4;
	const int64_t ignored_ns = believable(reading->elapsed_ns) * BYPASS_IGNORED_PERCENT / 100;

	throttle->unexplained_ns =
		clamp(throttle->unexplained_ns + believable(reading->used_ns) - explained_ns - ignored_ns,
		      -BYPASS_MARGIN_NS, LONGEST_READING_NS);
	if (throttle->unexplained_ns - believable(reading->layer_running_ns) > BYPASS_NS)
		throttle->bypasses_layer = true;
}

int64_t throttle_charge(struct throttle *throttle, int share, const struct throttle_reading *reading)
{
	const int64_t price_ns = believable(reading->used_ns) * SHARE_FULL / share;
	const int64_t elapsed_ns = believable(reading->elapsed_ns);

	throttle->debt_ns = clamp(throttle->debt_ns + price_ns - elapsed_ns, -MOST_CREDIT_NS, MOST_DEBT_NS);

	/* A job that stays well within its share needs little watching. */
	const bool is_light = throttle->debt_ns == -MOST_CREDIT_NS && price_ns < elapsed_ns / 2;
	throttle->interval_ns =
		clamp(is_light ? throttle->interval_ns * 5 / 4 : 0, THROTTLE_QUICKEST_NS, SLOWEST_NS);
	return throttle->debt_ns < SHORTEST_FREEZE_NS ? 0
						      : MIN(throttle->debt_ns, THROTTLE_LONGEST_FREEZE_NS);
}
