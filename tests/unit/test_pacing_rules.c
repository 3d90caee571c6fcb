/* The decisions behind pacing: the share clock, admission, costs and overlapping work. */
#include "kernels/control/share.h"
#include "kernels/core/admission.h"
#include "kernels/core/compile_watch.h"
#include "kernels/core/cost.h"
#include "kernels/core/spans.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS

TEST(the_share_holds_whatever_the_estimates_were)
{
	uint64_t seed = 7;

	for (int share = 100; share < SHARE_FULL; share += 1100) {
		_Atomic int64_t paid_until_ns = 0;
		const int64_t begin_ns = 1000 * NS_PER_S;
		int64_t now = begin_ns, busy_ns = 0;

		for (int i = 0; i < 5000; i++) {
			const int64_t took_ns = 1 + (int64_t)random_below(&seed, 8 * MS);
			const int64_t guess_ns = (int64_t)random_below(&seed, 8 * MS);
			const int64_t start_ns = share_book(&paid_until_ns, share, guess_ns, now);

			now = MAX(now, start_ns) + took_ns;
			busy_ns += took_ns;
			share_settle(&paid_until_ns, share, took_ns - guess_ns);
		}
		assert_in_range(busy_ns * SHARE_FULL / (now - begin_ns), share - 20, share + 20);
	}
}

TEST(idleness_earns_no_burst)
{
	_Atomic int64_t paid_until_ns = 0;
	const int64_t now = 3600 * NS_PER_S;

	assert_true(share_book(&paid_until_ns, SHARE_FULL / 10, 4 * MS, now) <= now);
	assert_true(share_book(&paid_until_ns, SHARE_FULL / 10, 4 * MS, now) > now);
}

static const struct admission_facts tiny = {
	.slice_ns = 4 * MS,
	.share = SHARE_FULL,
	.estimate_ns = 1000,
	.gate_load_ns = NO_GATE,
	.shows_start = true,
	.has_timestamps = true,
};

#define ADMIT_WITH(change)                                                                                   \
	({                                                                                                   \
		struct admission_facts facts = tiny;                                                         \
		change;                                                                                      \
		admit(&facts);                                                                               \
	}) /* NOLINT(*-macro-parentheses) */

TEST(a_tiny_launch_goes_straight_through_and_is_only_sampled)
{
	assert_int_equal(admit(&tiny).route, ROUTE_DIRECT);
	assert_false(admit(&tiny).tracked);
	assert_true(ADMIT_WITH(facts.since_sample_ns = 2 * MS).measured);
	assert_true(ADMIT_WITH(facts.untracked_ns = MS).tracked);
	assert_true(ADMIT_WITH(facts.share = SHARE_FULL / 2).tracked);
	assert_true(ADMIT_WITH(facts.watched_for_hangs = true).tracked);
	assert_true(ADMIT_WITH(facts.program_wants_event = true).tracked);
}

TEST(long_and_unknown_launches_backlog_and_debt_need_a_gate)
{
	assert_int_equal(ADMIT_WITH(facts.estimate_ns = COST_UNKNOWN).route, ROUTE_GATED);
	assert_int_equal(ADMIT_WITH(facts.estimate_ns = 5 * MS).route, ROUTE_DIRECT);
	assert_int_equal(ADMIT_WITH(facts.estimate_ns = 5 * MS + 1).route, ROUTE_GATED);
	assert_int_equal(ADMIT_WITH(facts.backlog_ns = 5 * MS).route, ROUTE_GATED);
	assert_int_equal(ADMIT_WITH(facts.debt_ns = 5 * MS).route, ROUTE_GATED);
	assert_int_equal(ADMIT_WITH(facts.watched_for_hangs = facts.user_event_pending = true).route,
			 ROUTE_GATED);
	assert_int_equal(ADMIT_WITH(facts.has_timestamps = false; facts.share = 1000).route, ROUTE_GATED);
}

TEST(under_a_hang_timeout_work_that_cannot_be_seen_to_start_needs_a_gate)
{
	assert_int_equal(ADMIT_WITH(facts.shows_start = false).route, ROUTE_DIRECT);
	assert_int_equal(ADMIT_WITH(facts.shows_start = false; facts.watched_for_hangs = true).route,
			 ROUTE_GATED);
}

TEST(a_compiler_is_believed_while_it_takes_memory_but_not_for_ever)
{
	struct compile_watch quiet = { 0 }, busy = { 0 };

	for (long second = 1; second < 100; second++) {
		if (second < 30)
			assert_int_equal(compile_watch_observe(&quiet, 100 * MIN(second, 20) + second,
							       second * NS_PER_S),
					 second < 23);
		assert_true(compile_watch_observe(&busy, 100 * second, second * NS_PER_S));
	}
	assert_false(compile_watch_observe(&busy, 100000, 1000 * NS_PER_S));
}

TEST(launches_ride_on_a_closed_gate_until_it_holds_a_slice)
{
	assert_int_equal(ADMIT_WITH(facts.gate_load_ns = 3 * MS; facts.debt_ns = NS_PER_S).route, ROUTE_RIDE);
	assert_int_equal(ADMIT_WITH(facts.gate_load_ns = 4 * MS).route, ROUTE_GATED);
}

#define ITEMS 100

static struct launch_signature sign(uint32_t first, float second)
{
	struct launch_signature signature = cost_sign_grid(ITEMS, 0, 0);

	cost_add_argument(&signature, 0, cost_sign_argument(0, &first, sizeof(first)));
	cost_add_argument(&signature, 1, cost_sign_argument(1, &second, sizeof(second)));
	return signature;
}

static int64_t estimate(struct function *function, struct launch_signature signature)
{
	return cost_estimate_ns(function, &signature, ITEMS, 4 * MS, NS_PER_S);
}

static void record(struct function *function, struct launch_signature signature, int64_t took_ns)
{
	cost_record(function, &signature, ITEMS, took_ns, 4 * MS);
}

TEST(a_launch_is_short_only_with_magnitudes_near_those_that_were)
{
	struct function function = { 0 };

	record(&function, sign(1024, 10), 1000);
	assert_in_range(estimate(&function, sign(2047, 12)), 1000, 1001);
	assert_in_range(estimate(&function, sign(100000, 10)), 1000, 1001);
	assert_int_equal(estimate(&function, sign(1u << 22, 10)), COST_UNKNOWN);
	assert_int_equal(estimate(&function, sign(1024, 1e6f)), COST_UNKNOWN);

	record(&function, sign(1024, 1e6f), NS_PER_S);
	for (int i = 0; i < 30; i++)
		record(&function, sign(1024, 10), 1000);
	assert_in_range(estimate(&function, sign(1024, 10)), 1000, 1002);
	assert_int_equal(estimate(&function, sign(1024, 1e6f)), COST_UNKNOWN);
	assert_int_equal(cost_sign_argument(0, &(uint64_t){ 0x7f0000001000 }, 8).magnitudes,
			 cost_sign_argument(0, &(uint64_t){ 0x55aa90002000 }, 8).magnitudes);
}

TEST(many_kinds_of_short_launch_need_few_measurements)
{
	struct function function = { 0 };
	uint64_t seed = 5;
	unsigned unknown = 0;

	for (int i = 0; i < 10000; i++) {
		const struct launch_signature signature =
			sign(1u << random_below(&seed, 20), (float)random_below(&seed, UINT32_MAX));

		if (estimate(&function, signature) == COST_UNKNOWN) {
			record(&function, signature, 1000);
			unknown++;
		}
	}
	assert_in_range(unknown, 1, 10);
}

TEST(an_estimate_rises_at_once_falls_by_halves_and_is_doubted_after_a_silence)
{
	struct function function = { 0 };

	assert_int_equal(estimate(&function, sign(1, 1)), COST_UNKNOWN);
	record(&function, sign(1, 1), 1000);
	record(&function, sign(1, 1), 9000);
	assert_in_range(estimate(&function, sign(1, 1)), 9000, 9001);
	record(&function, sign(1, 1), 1000);
	assert_in_range(estimate(&function, sign(1, 1)), 5000, 5001);
	cost_find(&function, sign(1, 1).key)->last_launch_ns = 1;
	assert_int_equal(estimate(&function, sign(1, 1)), COST_UNKNOWN);
}

TEST(overlapping_work_is_paid_for_once_in_any_order)
{
	uint64_t seed = 3;

	for (int round = 0; round < 200; round++) {
		struct spans spans = { 0 };
		bool covered[256] = { false };

		for (int i = 0; i < SPANS_KEPT; i++) {
			const uint64_t start = random_below(&seed, 200),
				       end = start + random_below(&seed, 40);
			int64_t fresh = 0;

			for (uint64_t t = start; t < end; t++) {
				fresh += !covered[t];
				covered[t] = true;
			}
			assert_int_equal(spans_add(&spans, (struct span){ start, end }), fresh);
		}
		for (uint64_t t = 1000; t < 1100; t += 2)
			assert_int_equal(spans_add(&spans, (struct span){ t, t + 1 }), 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_share_holds_whatever_the_estimates_were),
		cmocka_unit_test(idleness_earns_no_burst),
		cmocka_unit_test(a_tiny_launch_goes_straight_through_and_is_only_sampled),
		cmocka_unit_test(long_and_unknown_launches_backlog_and_debt_need_a_gate),
		cmocka_unit_test(under_a_hang_timeout_work_that_cannot_be_seen_to_start_needs_a_gate),
		cmocka_unit_test(a_compiler_is_believed_while_it_takes_memory_but_not_for_ever),
		cmocka_unit_test(launches_ride_on_a_closed_gate_until_it_holds_a_slice),
		cmocka_unit_test(a_launch_is_short_only_with_magnitudes_near_those_that_were),
		cmocka_unit_test(many_kinds_of_short_launch_need_few_measurements),
		cmocka_unit_test(an_estimate_rises_at_once_falls_by_halves_and_is_doubted_after_a_silence),
		cmocka_unit_test(overlapping_work_is_paid_for_once_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
