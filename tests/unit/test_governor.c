/*
 * The governor against a model of a card: a chip that heats in seconds, on a heat sink that takes a minute.
 */
#include "kernels/control/page.h"
#include "service/yield/governor.h"
#include "tests/unit/unit.h"

#define STEPS_PER_S 10
#define RUN_S 1800
#define SETTLED_S 900
#define IDLE_C 35.0
#define IDLE_W 20.0

struct scenario {
	double chip_c, chip_s, sink_c, sink_s; /* how far each rises at full load, and its time constant */
	double full_w;
	int jobs;
	double demand;	       /* of each job, were it alone */
	double other_load;     /* which stops halfway to SETTLED_S */
	int held_s;	       /* for how long the jobs first have only a trickle */
	bool is_power_sampled; /* a reading catches the GPU either working or resting */
	enum quantity quantity;
	double limit;
};

struct outcome {
	double peak, lowest, highest, mean; /* all but the first once it has settled */
	double least_share, most_share, mean_load;
	int last_excess_s; /* when it was last 10% over the limit */
};

static double read_sensor(const struct scenario *s, double truth, double load, uint64_t *seed)
{
	if (s->quantity == QUANTITY_TEMPERATURE)
		return 1000.0 * (int)(truth + (double)random_below(seed, 100) / 100);
	if (s->is_power_sampled)
		return 1e6 * ((double)random_below(seed, 1000) < 1000 * load ? s->full_w : IDLE_W);
	return 1e6 * truth * (0.97 + (double)random_below(seed, 60) / 1000);
}

static void record(struct outcome *o, int second, double truth, double share, double load)
{
	if (second < SETTLED_S)
		return;
	o->lowest = MIN(o->lowest, truth);
	o->highest = MAX(o->highest, truth);
	o->least_share = MIN(o->least_share, share);
	o->most_share = MAX(o->most_share, share);
	o->mean += truth / (RUN_S - SETTLED_S);
	o->mean_load += load / (RUN_S - SETTLED_S);
}

/* The jobs are alike and read one sensor, so one governor stands for all. A reading is a second old. */
static struct outcome simulate(const struct scenario *s)
{
	struct outcome outcome = { .lowest = 1e9, .least_share = 1 };
	struct governor governor = { 0 };
	struct governor_reading reading = { 0 };
	double chip = 0, sink = 0;
	uint64_t seed = 1;

	for (int second = 0; second < RUN_S; second++) {
		const double cap = (double)governor_share(&governor) / SHARE_FULL;
		const double used =
			MIN(MIN(second < s->held_s ? MIN(cap, 0.05) : cap, s->demand), 1.0 / s->jobs);
		const double load = MIN(used * s->jobs + (second < SETTLED_S / 2 ? s->other_load : 0), 1);

		for (int i = 0; i < STEPS_PER_S; i++) {
			chip += (s->chip_c * load - chip) / s->chip_s / STEPS_PER_S;
			sink += (s->sink_c * load - sink) / s->sink_s / STEPS_PER_S;
		}
		const double truth = s->quantity == QUANTITY_TEMPERATURE
					     ? IDLE_C + chip + sink
					     : IDLE_W + (s->full_w - IDLE_W) * load;
		if (second > 0)
			governor_step(&governor, s->quantity, &reading);
		reading = (struct governor_reading){
			second * NS_PER_S, (int64_t)read_sensor(s, truth, load, &seed),
			(int64_t)(s->limit * (s->quantity == QUANTITY_TEMPERATURE ? 1e3 : 1e6)), used
		};
		outcome.peak = MAX(outcome.peak, truth);
		if (truth > 1.1 * s->limit)
			outcome.last_excess_s = second;
		record(&outcome, second, truth, cap, load);
	}
	if (getenv("GPUNICE_TEST_VERBOSE"))
		print_message(
			"%g+%g in %gs, %d jobs of %g, held %d, limit %g: peak %+.1f, then %+.1f to %+.1f, mean %+.1f, "
			"cap %.3f to %.3f, 10%% over until %d s\n",
			s->chip_c, s->sink_c, s->sink_s, s->jobs, s->demand, s->held_s, s->limit,
			outcome.peak - s->limit, outcome.lowest - s->limit, outcome.highest - s->limit,
			outcome.mean - s->limit, outcome.least_share, outcome.most_share,
			outcome.last_excess_s);
	return outcome;
}

/* All reach 90 °C when left alone. */
static const struct scenario cards[] = {
	{ .chip_c = 15, .chip_s = 2, .sink_c = 40, .sink_s = 60, .full_w = 250 },
	{ .chip_c = 25,
	  .chip_s = 1,
	  .sink_c = 30,
	  .sink_s = 20,
	  .full_w = 300 }, /* a laptop's, or a hot spot */
	{ .chip_c = 5, .chip_s = 3, .sink_c = 50, .sink_s = 150, .full_w = 350 }, /* under water */
};

static const struct {
	int jobs, held_s;
	double demand;
} loads[] = { { 1, 0, 1 }, { 1, 300, 1 }, { 4, 0, 1 }, { 8, 300, 0.5 }, { 1, 0, 0.9 } };

static struct scenario combine(size_t index, enum quantity quantity, double limit)
{
	struct scenario s = cards[index % ARRAY_SIZE(cards)];

	s.jobs = loads[index / ARRAY_SIZE(cards)].jobs;
	s.demand = loads[index / ARRAY_SIZE(cards)].demand;
	s.held_s = loads[index / ARRAY_SIZE(cards)].held_s;
	s.quantity = quantity;
	s.limit = limit;
	return s;
}

#define COMBINATIONS (ARRAY_SIZE(cards) * ARRAY_SIZE(loads))

TEST(temperature_settles_at_its_limit_with_little_overshoot)
{
	for (size_t i = 0; i < COMBINATIONS; i++)
		for (int limit = 60; limit <= 80; limit += 10) {
			const struct scenario s = combine(i, QUANTITY_TEMPERATURE, limit);
			const struct outcome o = simulate(&s);

			/*
			 * A chip that gains 25 degrees in a second is over the limit before any reading shows
			 * it.
			 */
			assert_true(o.peak < limit + (s.chip_s > 1 ? 4.5 : s.jobs == 1 ? 5 : 14));
			assert_true(o.last_excess_s < s.held_s + 30);
			assert_true(o.lowest > limit - 1.5 && o.highest < limit + 1.5);
			assert_true(o.most_share < 1.15 * o.least_share);
		}
}

TEST(power_settles_at_its_limit_within_seconds)
{
	for (size_t i = 0; i < COMBINATIONS; i++)
		for (int limit = 50; limit <= 200; limit += 75) {
			const struct scenario s = combine(i, QUANTITY_POWER, limit);
			const struct outcome o = simulate(&s);

			assert_true(o.last_excess_s < s.held_s + 30);
			assert_true(o.lowest > 0.96 * limit && o.highest < 1.04 * limit);
		}
}

TEST(power_that_is_sampled_at_instants_is_right_on_average)
{
	for (int limit = 80; limit <= 200; limit += 60) {
		struct scenario s = combine(0, QUANTITY_POWER, limit);

		s.is_power_sampled = true;
		const struct outcome o = simulate(&s);
		assert_true(o.mean > 0.9 * limit && o.mean < 1.1 * limit);
	}
}

TEST(a_limit_that_is_not_reached_costs_nothing)
{
	for (size_t i = 0; i < COMBINATIONS; i++) {
		const struct scenario hot = combine(i, QUANTITY_TEMPERATURE, 95),
				      hungry = combine(i, QUANTITY_POWER, 400);
		const double possible = MIN(hot.jobs * hot.demand, 1);

		assert_true(simulate(&hot).mean_load > 0.98 * possible);
		assert_true(simulate(&hungry).mean_load > 0.98 * possible);
	}
}

TEST(a_limit_out_of_reach_leaves_a_trickle)
{
	const struct scenario s = combine(0, QUANTITY_TEMPERATURE, 25);
	const struct outcome o = simulate(&s);

	assert_true(o.least_share == 0.01 && o.most_share == 0.01);
}

TEST(the_job_comes_back_after_another_program_has_heated_the_card)
{
	struct scenario s = combine(0, QUANTITY_TEMPERATURE, 70);

	s.other_load = 1;
	const struct outcome o = simulate(&s);
	assert_true(o.lowest > 68.5 && o.highest < 71.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(temperature_settles_at_its_limit_with_little_overshoot),
		cmocka_unit_test(power_settles_at_its_limit_within_seconds),
		cmocka_unit_test(power_that_is_sampled_at_instants_is_right_on_average),
		cmocka_unit_test(a_limit_that_is_not_reached_costs_nothing),
		cmocka_unit_test(a_limit_out_of_reach_leaves_a_trickle),
		cmocka_unit_test(the_job_comes_back_after_another_program_has_heated_the_card),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
