/* The coarse share against a modelled GPU that cannot preempt, and the users' budgets. */
#include "kernels/control/page.h"
#include "service/daemon/budget.h"
#include "service/daemon/throttle.h"
#include "tests/unit/unit.h"

#define STEP_NS NS_PER_MS

/* A job that submits one kernel after another while it is thawed. The driver books each at its end. */
static double percent_reached(int share, int64_t kernel_ns, int64_t *ret_longest_freeze_ns)
{
	const int64_t length_ns = 120 * NS_PER_S;
	struct throttle throttle = { 0 };
	int64_t busy_ns = 0, read_busy_ns = 0, read_ns = 0, next_read_ns = 0, thaw_ns = 0, kernel_end_ns = 0;

	*ret_longest_freeze_ns = 0;
	for (int64_t now = 0; now < length_ns; now += STEP_NS) {
		if (kernel_end_ns != 0 && now >= kernel_end_ns) {
			busy_ns += kernel_ns;
			kernel_end_ns = 0;
		}
		if (kernel_end_ns == 0 && now >= thaw_ns)
			kernel_end_ns = now + kernel_ns;
		if (now < next_read_ns)
			continue;

		const struct throttle_reading reading = { .elapsed_ns = now - read_ns,
							  .used_ns = busy_ns - read_busy_ns };
		const int64_t freeze_ns = throttle_charge(&throttle, share, &reading);
		read_ns = now;
		read_busy_ns = busy_ns;
		thaw_ns = now + freeze_ns;
		next_read_ns = thaw_ns + throttle.interval_ns;
		*ret_longest_freeze_ns = MAX(*ret_longest_freeze_ns, freeze_ns);
	}
	return 100.0 * (double)busy_ns / (double)length_ns;
}

TEST(the_share_holds_for_short_and_long_kernels)
{
	static const int percents[] = { 10, 25, 50, 80 };
	static const int64_t kernels_ms[] = { 1, 20, 100, 500 };
	int64_t longest_ns;

	for (size_t i = 0; i < ARRAY_SIZE(percents); i++)
		for (size_t j = 0; j < ARRAY_SIZE(kernels_ms); j++)
			assert_float_equal(
				percent_reached(100 * percents[i], kernels_ms[j] * NS_PER_MS, &longest_ns),
				percents[i], 2);
}

TEST(no_freeze_is_longer_than_the_bound)
{
	int64_t longest_ns;

	percent_reached(100, NS_PER_S, &longest_ns);
	assert_int_equal(longest_ns, THROTTLE_LONGEST_FREEZE_NS);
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

static bool bypasses_after(const struct throttle_reading *reading, int count)
{
	struct throttle throttle = { 0 };

	while (count-- > 0)
		throttle_compare_with_layer(&throttle, reading);
	return throttle.bypasses_layer;
}

TEST(only_work_that_the_layer_does_not_explain_is_a_bypass)
{
	const int64_t ms = NS_PER_MS;

	assert_false(bypasses_after(&(struct throttle_reading){ 500 * ms, 220 * ms, 200 * ms, 0 }, 1000));
	assert_false(bypasses_after(&(struct throttle_reading){ 500 * ms, 5 * ms, 0, 0 }, 1000));
	assert_false(bypasses_after(&(struct throttle_reading){ 500 * ms, 500 * ms, 0, 2000 * ms }, 4));
	assert_true(bypasses_after(&(struct throttle_reading){ 500 * ms, 500 * ms, 0, 0 }, 1));
	assert_true(bypasses_after(&(struct throttle_reading){ 500 * ms, 400 * ms, 200 * ms, 4 * ms }, 3));
}

TEST(wild_counters_do_not_overflow)
{
	static const int64_t values[] = { INT64_MIN, -1, 0, INT64_MAX };
	struct throttle throttle = { 0 };

	for (unsigned i = 0; i < 256; i++) {
		const struct throttle_reading reading = { values[i % 4], values[i / 4 % 4],
							  values[i / 16 % 4], values[i / 64] };

		throttle_compare_with_layer(&throttle, &reading);
		assert_in_range(throttle_charge(&throttle, 100, &reading), 0, THROTTLE_LONGEST_FREEZE_NS);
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
		cmocka_unit_test(no_freeze_is_longer_than_the_bound),
		cmocka_unit_test(an_idle_job_is_read_seldom_and_saves_up_little),
		cmocka_unit_test(only_work_that_the_layer_does_not_explain_is_a_bypass),
		cmocka_unit_test(wild_counters_do_not_overflow),
		cmocka_unit_test(a_flood_uses_up_only_its_own_users_budget_and_not_for_long),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
