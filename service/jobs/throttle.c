#include "service/jobs/throttle.h"

#include "kernels/control/page.h"

/* Readings keep a GPU awake, and drivers let it sleep after a second without any. */
#define SLOWEST_NS (2 * NS_PER_S)
#define SHORTEST_FREEZE_NS (10 * NS_PER_MS)
#define MOST_CREDIT_NS (200 * NS_PER_MS)
#define MOST_DEBT_NS (30 * NS_PER_S)
/* Where work that runs on into a freeze cannot be seen, long turns keep it a small part of the whole. */
#define LONG_TURN_NS (400 * NS_PER_MS)
#define QUICKEST_WATCH_NS (10 * NS_PER_MS)

/* NVIDIA's driver takes one to six samples a second, and keeps the last 72. */
#define SHORTEST_PERIOD_NS (NS_PER_S / 6)
#define LONGEST_PERIOD_NS NS_PER_S
#define SAMPLES_KEPT 72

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

/* The mean is over all periods since the earlier sample, also idle ones after the newest sample. */
int64_t throttle_time_of_samples(struct sample_clock *clock, unsigned percent, int64_t advance_ns,
				 int64_t now_ns)
{
	if (advance_ns <= 0)
		return 0;
	/* The very first sample follows no other, and the driver may have only begun to take them. */
	const bool is_first = clock->period_ns == 0 && advance_ns > SAMPLES_KEPT * LONGEST_PERIOD_NS;

	clock->newest_ns += MIN(advance_ns, now_ns - clock->newest_ns);
	clock->period_ns = clamp(advance_ns, SHORTEST_PERIOD_NS, clock->period_ns ?: LONGEST_PERIOD_NS);

	const int64_t idle_ns = (now_ns - clock->newest_ns) / clock->period_ns * clock->period_ns;
	const int64_t covered_ns = is_first ? SHORTEST_PERIOD_NS : believable(advance_ns) + idle_ns;
	return MIN(covered_ns, SAMPLES_KEPT * clock->period_ns) * MIN(percent, 100) / 100;
}

void throttle_correct(struct throttle *throttle, struct throttle_reading *reading)
{
	const int64_t counted_ns = believable(reading->used_ns), elapsed_ns = believable(reading->elapsed_ns);
	const int64_t thawed_ns = MAX(elapsed_ns - believable(reading->frozen_ns), 0);

	reading->used_ns = counted_ns;
	if (throttle->accounting == GPU_COUNTS_QUEUED) {
		/* A job that was at rest did nothing while frozen, unless it had yet to reach the ring. */
		const int64_t possible_ns =
			throttle->stood_still ? MAX(thawed_ns, counted_ns / 2) : elapsed_ns;

		reading->used_ns = MIN(counted_ns, MIN(possible_ns, elapsed_ns));
	} else if (throttle->accounting == GPU_COUNTS_SAMPLES) {
		/* A GPU that has slept took no samples meanwhile, so their mean covers less than it seems. */
		reading->used_ns = MIN(counted_ns, elapsed_ns + LONGEST_PERIOD_NS);
	} else if (throttle->accounting == GPU_COUNTS_RESIDENCE) {
		const int64_t possible_ns = believable(throttle->unbooked_ns + thawed_ns);

		reading->used_ns = MIN(counted_ns, possible_ns);
		throttle->unbooked_ns =
			counted_ns ? MIN(possible_ns - reading->used_ns, thawed_ns) : possible_ns;
	}
	throttle->stood_still = counted_ns == 0;
}

bool throttle_can_compare(enum gpu_accounting accounting)
{
	return accounting == GPU_COUNTS_WORK || accounting == GPU_COUNTS_LATE;
}

void throttle_compare_with_layer(struct throttle *throttle, const struct throttle_reading *reading)
{
	if (!throttle_can_compare(throttle->accounting) &&
	    (reading->layer_used_ns > 0 || reading->layer_running_ns > 0)) {
		throttle->unexplained_ns = -BYPASS_MARGIN_NS;
		return;
	}

	/* A late count is of earlier intervals, so what the layer did in those is kept until it comes. */
	const int64_t elapsed_ns = believable(reading->elapsed_ns);
	const int64_t used_ns = MIN(believable(reading->used_ns), elapsed_ns);
	const int64_t lowest_ns =
		used_ns == 0 && reading->layer_used_ns > 0 ? -LONGEST_READING_NS : -BYPASS_MARGIN_NS;
	const int64_t explained_ns =
		believable(reading->layer_used_ns) * 5 / 4 + elapsed_ns * BYPASS_IGNORED_PERCENT / 100;

	throttle->unexplained_ns =
		clamp(throttle->unexplained_ns + used_ns - explained_ns, lowest_ns, LONGEST_READING_NS);
	if (throttle->unexplained_ns - believable(reading->layer_running_ns) > BYPASS_NS)
		throttle->bypasses_layer = true;
}

/* A job that never leaves the engine would never be counted. Freezing makes it leave, and settles the sum. */
static int64_t presume_use(struct throttle *throttle, const struct throttle_reading *reading)
{
	const int64_t elapsed_ns = believable(reading->elapsed_ns), paid_ns = throttle->presumed_ns;
	const bool has_work = throttle->accounting == GPU_COUNTS_LATE && reading->has_work;
	const bool is_presumed = has_work && throttle->had_work && reading->used_ns <= 0;

	throttle->had_work = has_work;
	throttle->presumed_ns = is_presumed ? believable(paid_ns + elapsed_ns) : 0;
	return is_presumed ? elapsed_ns : believable(reading->used_ns) - paid_ns;
}

/* The time in which a late count's work was done helps to pay for it. */
static void add_debt(struct throttle *throttle, int64_t used_ns, int64_t price_ns, int64_t elapsed_ns)
{
	const int64_t refund_ns = clamp(used_ns - elapsed_ns, 0, throttle->forfeited_ns);
	const int64_t debt_ns = throttle->debt_ns + price_ns - elapsed_ns - refund_ns;

	throttle->debt_ns = clamp(debt_ns, -MOST_CREDIT_NS, MOST_DEBT_NS);
	throttle->forfeited_ns =
		used_ns ? 0 : believable(throttle->forfeited_ns + throttle->debt_ns - debt_ns);
}

/* Queued time can be cut down to work only by finding when the work ends. */
static void plan_watch(struct throttle *throttle, const struct throttle_reading *reading)
{
	const bool was_frozen = reading->frozen_ns >= believable(reading->elapsed_ns) - QUICKEST_WATCH_NS;

	throttle->run_on_ns =
		was_frozen ? believable(throttle->run_on_ns + believable(reading->frozen_ns)) : 0;
	throttle->watch_ns = throttle->accounting == GPU_COUNTS_QUEUED && reading->used_ns > 0
				     ? MAX(throttle->run_on_ns / 8, QUICKEST_WATCH_NS)
				     : 0;
}

int64_t throttle_charge(struct throttle *throttle, int share, const struct throttle_reading *reading)
{
	const int64_t used_ns = presume_use(throttle, reading);
	const int64_t price_ns = used_ns * SHARE_FULL / share;
	const int64_t elapsed_ns = believable(reading->elapsed_ns);

	add_debt(throttle, used_ns, price_ns, elapsed_ns);
	plan_watch(throttle, reading);

	/* A job that stays well within its share needs little watching. */
	const bool is_light = throttle->debt_ns == -MOST_CREDIT_NS && price_ns < elapsed_ns / 2 &&
			      !(throttle->had_work && used_ns == 0);
	throttle->interval_ns =
		clamp(is_light ? throttle->interval_ns * 5 / 4 : 0, THROTTLE_QUICKEST_NS, SLOWEST_NS);
	if (throttle->debt_ns < SHORTEST_FREEZE_NS)
		return 0;
	if (throttle->accounting == GPU_COUNTS_RESIDENCE)
		throttle->interval_ns = clamp(THROTTLE_LONGEST_FREEZE_NS * share / SHARE_FULL,
					      THROTTLE_QUICKEST_NS, LONG_TURN_NS);
	return MIN(throttle->debt_ns, THROTTLE_LONGEST_FREEZE_NS);
}
