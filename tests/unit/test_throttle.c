/* The coarse share against a modelled GPU that cannot preempt, and the users' budgets. */
#include "kernels/control/page.h"
#include "service/jobs/budget.h"
#include "service/jobs/throttle.h"
#include "tests/unit/unit.h"

#include <limits.h>

#define STEP_NS NS_PER_MS
#define RING_SIZE 2
#define RING_TAIL_MS 8

/* A program that keeps some kernels in flight while it is thawed, and how a driver counts them. */
struct model {
	enum gpu_accounting accounting;
	int kernel_ms, depth;
	bool books_at_end; /* of each kernel */
	int switch_ms;	   /* if not 0, it books when idle, and when the desktop has a turn, this often */
	bool has_ring;	   /* which counts until the thawed program has been idle for a moment */
	int sample_ms;

	int now_ms, in_flight, left_ms, tail_ms, work_ms, count_ms, booked_ms;
	int sampled_ms; /* of the last sample with any load */
};

static void step(struct model *model, bool frozen)
{
	if (!frozen) {
		model->in_flight = model->depth;
		model->tail_ms = model->has_ring ? RING_TAIL_MS : 0;
	}
	if (model->accounting == GPU_COUNTS_QUEUED)
		model->count_ms += MIN(model->in_flight, RING_SIZE);
	else
		model->count_ms += model->in_flight > 0 || model->tail_ms > 0;
	model->now_ms++;
	if (model->in_flight > 0) {
		model->left_ms = (model->left_ms ?: model->kernel_ms) - 1;
		model->in_flight -= model->left_ms == 0;
		model->work_ms++;
	}

	const bool has_left = model->in_flight == 0 && model->tail_ms == 0;
	const int period_ms = model->sample_ms ?: model->switch_ms;
	if (period_ms ? model->now_ms % period_ms == 0 || (model->switch_ms && has_left)
		      : !model->books_at_end || model->left_ms == 0) {
		if (model->booked_ms != model->count_ms)
			model->sampled_ms = model->now_ms;
		model->booked_ms = model->count_ms;
	}
}

/* As NVML gives it: a whole percentage of all periods since the newest sample that was seen. */
static int64_t sampled_use_ns(const struct model *now, const struct model *seen, struct sample_clock *clock)
{
	const int covered_ms = now->now_ms - now->now_ms % now->sample_ms - seen->sampled_ms;

	return throttle_time_of_samples(clock, 100 * (now->booked_ms - seen->booked_ms) / covered_ms,
					(now->sampled_ms - seen->sampled_ms) * NS_PER_MS,
					now->now_ms * NS_PER_MS);
}

static double percent_reached(int percent, struct model model, int64_t *ret_longest_freeze_ns)
{
	struct throttle throttle = { .accounting = model.accounting };
	struct throttle_reading reading = { 0 };
	struct model seen = model;
	int64_t next_read_ns = 0, thaw_ns = 0;
	struct sample_clock clock = { 0 };

	*ret_longest_freeze_ns = 0;
	for (int64_t now = STEP_NS; now <= 600 * NS_PER_S; now += STEP_NS) {
		step(&model, now <= thaw_ns);
		reading.elapsed_ns += STEP_NS;
		reading.frozen_ns += now <= thaw_ns ? STEP_NS : 0;
		if (now < next_read_ns)
			continue;

		if (model.booked_ms != seen.booked_ms) {
			reading.used_ns = model.sample_ms ? sampled_use_ns(&model, &seen, &clock)
							  : (model.booked_ms - seen.booked_ms) * NS_PER_MS;
			seen = model;
		}
		reading.has_work = model.in_flight > 0;
		throttle_correct(&throttle, &reading);
		const int64_t freeze_ns = throttle_charge(&throttle, 100 * percent, &reading);
		reading = (struct throttle_reading){ 0 };
		if (now >= thaw_ns)
			thaw_ns = now + freeze_ns;
		next_read_ns = throttle.watch_ns && now + throttle.watch_ns < thaw_ns
				       ? now + throttle.watch_ns
				       : thaw_ns + throttle.interval_ns;
		*ret_longest_freeze_ns = MAX(*ret_longest_freeze_ns, thaw_ns - now);
	}
	return 100.0 * model.work_ms / model.now_ms;
}

/* For one and two kernels in flight, within an eighth of the share. */
static void assert_shares_hold(struct model model, int longest_kernel_ms)
{
	static const int percents[] = { 10, 25, 50, 80 }, kernels_ms[] = { 1, 20, 100, 230 };
	int64_t longest_ns;

	for (size_t i = 0; i < ARRAY_SIZE(percents); i++)
		for (size_t j = 0; j < ARRAY_SIZE(kernels_ms) && kernels_ms[j] <= longest_kernel_ms; j++)
			for (model.depth = 1; model.depth <= 2; model.depth++) {
				model.kernel_ms = kernels_ms[j];
				const double reached = percent_reached(percents[i], model, &longest_ns);

				if (reached < 0.88 * percents[i] || reached > 1.12 * percents[i])
					fail_msg("%d%% gave %.1f%%, with %d kernels of %d ms", percents[i],
						 reached, model.depth, model.kernel_ms);
			}
}

TEST(the_share_holds_for_short_and_long_kernels)
{
	const struct model long_kernels = { .books_at_end = true, .kernel_ms = 500, .depth = 1 };
	int64_t longest_ns;

	assert_shares_hold((struct model){ 0 }, INT_MAX);
	assert_shares_hold((struct model){ .books_at_end = true }, INT_MAX);
	assert_float_equal(percent_reached(10, long_kernels, &longest_ns), 10, 2);
	assert_float_equal(percent_reached(80, long_kernels, &longest_ns), 80, 2);
}

TEST(the_share_holds_where_time_is_booked_only_on_leaving_the_engine)
{
	assert_shares_hold((struct model){ GPU_COUNTS_LATE, .switch_ms = INT_MAX }, INT_MAX);
	assert_shares_hold((struct model){ GPU_COUNTS_LATE, .switch_ms = 1000 }, INT_MAX);
}

TEST(the_share_holds_where_both_jobs_on_a_ring_are_counted)
{
	assert_shares_hold((struct model){ .accounting = GPU_COUNTS_QUEUED }, INT_MAX);
}

TEST(the_share_holds_where_a_frozen_program_stays_on_the_engine)
{
	assert_shares_hold((struct model){ GPU_COUNTS_RESIDENCE, .has_ring = true }, 20);
	assert_shares_hold((struct model){ GPU_COUNTS_RESIDENCE, .has_ring = true, .switch_ms = 17 }, 20);
	assert_shares_hold((struct model){ GPU_COUNTS_RESIDENCE, .has_ring = true, .switch_ms = 1000 }, 20);
	assert_shares_hold((struct model){ .accounting = GPU_COUNTS_RESIDENCE }, 20);
}

TEST(the_share_holds_with_samples_of_any_period)
{
	assert_shares_hold((struct model){ GPU_COUNTS_SAMPLES, .sample_ms = 167 }, INT_MAX);
	assert_shares_hold((struct model){ GPU_COUNTS_SAMPLES, .sample_ms = 1000 }, INT_MAX);
}

TEST(a_sample_does_not_stand_for_time_in_which_none_were_taken)
{
	struct sample_clock clock = { 0 };
	struct throttle_reading reading = { .elapsed_ns = THROTTLE_QUICKEST_NS };

	assert_int_equal(throttle_time_of_samples(&clock, 100, INT64_MAX, NS_PER_S), NS_PER_S / 6);
	reading.used_ns = throttle_time_of_samples(&clock, 100, 60 * NS_PER_S, 61 * NS_PER_S);
	throttle_correct(&(struct throttle){ .accounting = GPU_COUNTS_SAMPLES }, &reading);
	assert_int_equal(reading.used_ns, THROTTLE_QUICKEST_NS + NS_PER_S);
}

TEST(no_freeze_is_longer_than_the_bound)
{
	int64_t longest_ns;

	percent_reached(1, (struct model){ GPU_COUNTS_QUEUED, .kernel_ms = 1000, .depth = 2 }, &longest_ns);
	assert_int_equal(longest_ns, THROTTLE_LONGEST_FREEZE_NS);
}

TEST(time_that_was_presumed_but_only_waited_is_given_back)
{
	struct throttle throttle = { .accounting = GPU_COUNTS_LATE };
	struct throttle_reading reading = { .elapsed_ns = NS_PER_S, .has_work = true };

	assert_int_equal(throttle_charge(&throttle, 2500, &reading), 0);
	assert_true(throttle_charge(&throttle, 2500, &reading) > NS_PER_S);
	reading.used_ns = NS_PER_MS;
	assert_int_equal(throttle_charge(&throttle, 2500, &reading), 0);
}

TEST(an_idle_job_is_read_seldom_and_saves_up_little)
{
	struct throttle throttle = { 0 };

	for (int i = 0; i < 100; i++)
		assert_int_equal(throttle_charge(&throttle, 5000,
						 &(struct throttle_reading){ .elapsed_ns = NS_PER_S }),
				 0);
	assert_true(throttle.interval_ns > NS_PER_S);

	const struct throttle_reading busy = { .elapsed_ns = NS_PER_S, .used_ns = NS_PER_S };
	assert_true(throttle_charge(&throttle, 5000, &busy) > NS_PER_S / 2);
	assert_int_equal(throttle.interval_ns, THROTTLE_QUICKEST_NS);
}

/* The times are in milliseconds, and each reading comes half a second after the last. */
static bool bypasses_after(struct throttle *throttle, int count, int used, int layer_used, int layer_running)
{
	const struct throttle_reading reading = { .elapsed_ns = 500 * NS_PER_MS,
						  .used_ns = used * NS_PER_MS,
						  .layer_used_ns = layer_used * NS_PER_MS,
						  .layer_running_ns = layer_running * NS_PER_MS };

	while (count-- > 0)
		throttle_compare_with_layer(throttle, &reading);
	return throttle->bypasses_layer;
}

TEST(only_work_that_the_layer_does_not_explain_is_a_bypass)
{
	assert_false(bypasses_after(&(struct throttle){ 0 }, 1000, 220, 200, 0));
	assert_false(bypasses_after(&(struct throttle){ 0 }, 1000, 5, 0, 0));
	assert_false(bypasses_after(&(struct throttle){ 0 }, 4, 500, 0, 2000));
	assert_true(bypasses_after(&(struct throttle){ 0 }, 1, 500, 0, 0));
	assert_true(bypasses_after(&(struct throttle){ 0 }, 3, 400, 200, 4));
}

TEST(a_late_count_of_the_layers_work_is_no_bypass)
{
	struct throttle throttle = { .accounting = GPU_COUNTS_LATE };

	assert_false(bypasses_after(&throttle, 120, 0, 500, 4));
	assert_false(bypasses_after(&throttle, 1, 60000, 0, 0));
	assert_true(bypasses_after(&throttle, 3, 500, 0, 0));
}

TEST(a_count_that_includes_waiting_shows_a_bypass_only_while_the_layer_rests)
{
	for (enum gpu_accounting kind = GPU_COUNTS_QUEUED; kind <= GPU_COUNTS_SAMPLES; kind++) {
		struct throttle throttle = { .accounting = kind };

		assert_false(bypasses_after(&throttle, 1000, 500, 20, 0));
		assert_false(bypasses_after(&throttle, 1, 1000, 0, 0));
		assert_true(bypasses_after(&throttle, 2, 500, 0, 0));
	}
}

TEST(wild_counters_do_not_overflow)
{
	static const int64_t values[] = { INT64_MIN, -1, 0, INT64_MAX };

	for (enum gpu_accounting kind = 0; kind <= GPU_COUNTS_SAMPLES; kind++) {
		struct throttle throttle = { .accounting = kind };

		for (unsigned i = 0; i < 2048; i++) {
			struct throttle_reading reading = { values[i % 4],	 values[i / 4 % 4],
							    values[i / 16 % 4],	 values[i / 64 % 4],
							    values[i / 256 % 4], i / 1024 };

			assert_true(throttle_time_of_samples(&(struct sample_clock){ 0 }, i, reading.used_ns,
							     NS_PER_S) >= 0);
			throttle_correct(&throttle, &reading);
			throttle_compare_with_layer(&throttle, &reading);
			assert_in_range(throttle_charge(&throttle, 100, &reading), 0,
					THROTTLE_LONGEST_FREEZE_NS);
		}
	}
}

TEST(a_flood_uses_up_only_its_own_users_budget_and_not_for_long)
{
	const int64_t now = 1000 * NS_PER_S;
	struct budget budget = { 0 };
	int admitted = 0;

	for (; budget_admits(&budget, 1000, now); admitted++)
		budget_charge(&budget, 1000, 0, now);
	assert_int_equal(admitted, BUDGET_BURST_NS / BUDGET_LEAST_NS + 1);

	/* More users than there are accounts do not make room by forgetting the one who owes most. */
	for (uid_t uid = 0; uid < 3 * BUDGET_USERS; uid++) {
		assert_true(budget_admits(&budget, uid, now));
		budget_charge(&budget, uid, 0, now);
	}
	assert_false(budget_admits(&budget, 1000, now));
	assert_true(budget_admits(&budget, 1000, now + 10 * NS_PER_MS));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_share_holds_for_short_and_long_kernels),
		cmocka_unit_test(the_share_holds_where_time_is_booked_only_on_leaving_the_engine),
		cmocka_unit_test(the_share_holds_where_both_jobs_on_a_ring_are_counted),
		cmocka_unit_test(the_share_holds_where_a_frozen_program_stays_on_the_engine),
		cmocka_unit_test(the_share_holds_with_samples_of_any_period),
		cmocka_unit_test(a_sample_does_not_stand_for_time_in_which_none_were_taken),
		cmocka_unit_test(no_freeze_is_longer_than_the_bound),
		cmocka_unit_test(time_that_was_presumed_but_only_waited_is_given_back),
		cmocka_unit_test(an_idle_job_is_read_seldom_and_saves_up_little),
		cmocka_unit_test(only_work_that_the_layer_does_not_explain_is_a_bypass),
		cmocka_unit_test(a_late_count_of_the_layers_work_is_no_bypass),
		cmocka_unit_test(a_count_that_includes_waiting_shows_a_bypass_only_while_the_layer_rests),
		cmocka_unit_test(wild_counters_do_not_overflow),
		cmocka_unit_test(a_flood_uses_up_only_its_own_users_budget_and_not_for_long),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
