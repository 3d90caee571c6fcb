/* The slice controller, against a model of a wide device: time is the number of waves times a wave's time. */
#include "kernels/core/sizer.h"
#include "tests/unit/unit.h"

#define TARGET_NS (4 * NS_PER_MS)
#define ESTIMATED_WAVE UINT64_C(262144)
#define HUGE_LAUNCH (UINT64_C(1) << 50)

struct gpu {
	uint64_t wave;
	int64_t wave_ns;
	int64_t submission_ns; /* with one, slices are timed on the host */
};

static int64_t time_of(struct gpu gpu, uint64_t items)
{
	return (int64_t)howmany(items, gpu.wave) * gpu.wave_ns + gpu.submission_ns + 5 * NS_PER_US;
}

/* Returns the longest slice. */
static int64_t run_slices(struct sizer *sizer, struct gpu gpu, int count)
{
	int64_t longest_ns = 0;

	while (count-- > 0) {
		const int64_t took_ns = time_of(gpu, sizer->size);

		longest_ns = MAX(longest_ns, took_ns);
		sizer_record(sizer,
			     (struct sample){ sizer->size, took_ns,
					      gpu.submission_ns > 0 ? TIMED_BY_HOST : TIMED_BY_GPU, false },
			     TARGET_NS);
	}
	return longest_ns;
}

static struct sizer fresh(bool exact)
{
	struct sizer sizer = { 0 };

	sizer_begin(&sizer, HUGE_LAUNCH, ESTIMATED_WAVE, exact);
	assert_int_equal(sizer.size, ESTIMATED_WAVE);
	return sizer;
}

TEST(grows_to_the_target_without_passing_it)
{
	uint64_t seed = 1;

	for (int i = 0; i < 200; i++) {
		const struct gpu gpu = { ESTIMATED_WAVE >> random_below(&seed, 3),
					 100 + (int64_t)random_below(&seed, 500000), 0 };
		struct sizer sizer = fresh(false);

		assert_in_range(run_slices(&sizer, gpu, 15), TARGET_NS / 2, TARGET_NS + TARGET_NS / 100);
		assert_true(sizer.steady);
		assert_int_equal(sizer.size % ESTIMATED_WAVE, 0);
	}
}

TEST(follows_a_cost_that_rises_and_falls)
{
	struct sizer sizer = fresh(false);
	const struct gpu cheap = { ESTIMATED_WAVE, 10 * NS_PER_US, 0 },
			 dear = { ESTIMATED_WAVE, 500 * NS_PER_US, 0 };

	run_slices(&sizer, cheap, 10);
	run_slices(&sizer, dear, 1);
	assert_false(sizer.steady);
	assert_in_range(run_slices(&sizer, dear, 5), TARGET_NS / 2, TARGET_NS + TARGET_NS / 100);
	run_slices(&sizer, cheap, 4);
	assert_in_range(time_of(cheap, sizer.size), TARGET_NS * 9 / 10, TARGET_NS + TARGET_NS / 100);
}

TEST(shrinks_below_the_estimate_to_the_true_wave_and_stays_there)
{
	const struct gpu gpu = { ESTIMATED_WAVE / 8, 20 * NS_PER_MS, 0 };
	struct sizer sizer = fresh(false);
	unsigned wasteful = 0;

	run_slices(&sizer, gpu, 5);
	for (int i = 0; i < 1000; i++) {
		assert_in_range(sizer.size, gpu.wave / 2, gpu.wave);
		wasteful += sizer.size < gpu.wave;
		run_slices(&sizer, gpu, 1);
	}
	assert_in_range(wasteful, 1, 20);
}

TEST(a_false_floor_does_not_last)
{
	struct sizer sizer = fresh(false);

	run_slices(&sizer, (struct gpu){ 1024, 40 * NS_PER_US, 0 }, 1);
	run_slices(&sizer, (struct gpu){ 1024, 80 * NS_PER_US, 0 }, 1);
	assert_int_equal(sizer.size, ESTIMATED_WAVE);
	run_slices(&sizer, (struct gpu){ 1024, 80 * NS_PER_US, 0 }, 80);
	assert_true(sizer.size <= ESTIMATED_WAVE / 4);
}

TEST(never_goes_below_a_wave_that_is_known)
{
	struct sizer sizer = fresh(true);

	run_slices(&sizer, (struct gpu){ ESTIMATED_WAVE, NS_PER_S, 0 }, 10);
	assert_int_equal(sizer.size, ESTIMATED_WAVE);
}

TEST(a_new_launch_tries_one_wave_and_then_skips_the_ramp)
{
	const struct gpu gpu = { ESTIMATED_WAVE, 40 * NS_PER_US, 0 };
	struct sizer sizer = fresh(false);

	run_slices(&sizer, gpu, 10);
	sizer_begin(&sizer, HUGE_LAUNCH, ESTIMATED_WAVE, false);
	assert_int_equal(sizer.size, ESTIMATED_WAVE);
	run_slices(&sizer, gpu, 1);
	assert_in_range(time_of(gpu, sizer.size), TARGET_NS * 3 / 4, TARGET_NS);
}

/* The first seven eighths of the launch cost next to nothing. Returns the longest slice. */
static int64_t run_uneven_launch(struct sizer *sizer)
{
	const uint64_t items = 1 << 20, dear_from = items / 8 * 7;
	int64_t longest_ns = 0;

	sizer_begin(sizer, items, 64, true);
	for (uint64_t at = 0, end; at < items; at = end) {
		end = MIN(at + sizer->size, items);
		const int64_t took_ns = 5000 + 2000 * (int64_t)(MAX(end, dear_from) - MAX(at, dear_from));

		longest_ns = MAX(longest_ns, took_ns);
		sizer_record(sizer, (struct sample){ end - at, took_ns, TIMED_BY_GPU, false }, TARGET_NS);
	}
	return longest_ns;
}

TEST(cheap_groups_do_not_lure_it_into_one_long_slice)
{
	struct sizer sizer = { 0 };

	assert_true(run_uneven_launch(&sizer) < 70 * NS_PER_MS); /* of 262 ms */
	for (int launch = 0; launch < 10; launch++)
		assert_true(run_uneven_launch(&sizer) < 2 * TARGET_NS + TARGET_NS / 10);
}

TEST(one_disturbed_slice_does_not_shorten_all_of_the_next_launch)
{
	const struct gpu gpu = { ESTIMATED_WAVE, 40 * NS_PER_US, 0 };
	struct sizer sizer = fresh(false);

	sizer_record(&sizer, (struct sample){ sizer.size, 3 * TARGET_NS, TIMED_BY_GPU, false }, TARGET_NS);
	run_slices(&sizer, gpu, 10);
	sizer_begin(&sizer, HUGE_LAUNCH, ESTIMATED_WAVE, false);
	assert_in_range(run_slices(&sizer, gpu, 10), TARGET_NS * 3 / 4, TARGET_NS);
}

TEST(it_grows_where_each_submission_is_dear)
{
	for (int64_t submission_ns = NS_PER_MS; submission_ns < 40 * NS_PER_MS;
	     submission_ns += submission_ns / 3)
		for (int exact = 0; exact < 2; exact++) {
			const struct gpu gpu = { ESTIMATED_WAVE, 20 * NS_PER_US, submission_ns };
			struct sizer sizer = fresh(exact);

			/* The last slice of a launch was submitted long before, and shows none of that cost.
			 */
			sizer_record(&sizer,
				     (struct sample){ ESTIMATED_WAVE, gpu.wave_ns, TIMED_BY_HOST, true },
				     TARGET_NS);
			sizer_begin(&sizer, HUGE_LAUNCH, ESTIMATED_WAVE, exact);
			run_slices(&sizer, gpu, 10);
			const int64_t work_ns = time_of(gpu, sizer.size) - submission_ns;
			assert_in_range(work_ns, MAX(submission_ns, TARGET_NS) * 9 / 10,
					MAX(submission_ns, TARGET_NS) * 11 / 10);
		}
}

TEST(a_dear_wave_is_not_taken_for_a_dear_submission)
{
	for (int64_t submission_ns = 0; submission_ns < 2; submission_ns++) {
		const struct gpu gpu = { ESTIMATED_WAVE, 3 * NS_PER_MS, submission_ns };
		struct sizer sizer = fresh(true);
		unsigned doubled = 0;

		for (int i = 0; i < 1000; i++) {
			assert_true(sizer.size <= 2 * ESTIMATED_WAVE);
			doubled += sizer.size > ESTIMATED_WAVE;
			run_slices(&sizer, gpu, 1);
		}
		assert_in_range(doubled, 1, 6);
	}
}

TEST(a_busy_host_does_not_shred_a_launch)
{
	const struct gpu gpu = { 256, 10 * NS_PER_US, NS_PER_MS };
	const uint64_t items = 256 * 4000; /* 40 ms */
	struct sizer sizer = { 0 };
	uint64_t seed = 9;
	unsigned slices = 0;

	for (int launch = 0; launch < 100; launch++) {
		sizer_begin(&sizer, items, gpu.wave, true);
		for (uint64_t at = 0, size; at < items; at += size, slices++) {
			const int64_t delay_ns =
				random_below(&seed, 2) ? (int64_t)random_below(&seed, 12 * NS_PER_MS) : 0;

			size = MIN(sizer.size, items - at);
			assert_true(time_of(gpu, size) < 2 * TARGET_NS);
			sizer_record(
				&sizer,
				(struct sample){ size, time_of(gpu, size) + delay_ns, TIMED_BY_HOST, false },
				TARGET_NS);
		}
	}
	assert_in_range(slices, 1000, 1700);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_grows_where_each_submission_is_dear),
		cmocka_unit_test(a_dear_wave_is_not_taken_for_a_dear_submission),
		cmocka_unit_test(a_busy_host_does_not_shred_a_launch),
		cmocka_unit_test(grows_to_the_target_without_passing_it),
		cmocka_unit_test(follows_a_cost_that_rises_and_falls),
		cmocka_unit_test(shrinks_below_the_estimate_to_the_true_wave_and_stays_there),
		cmocka_unit_test(a_false_floor_does_not_last),
		cmocka_unit_test(cheap_groups_do_not_lure_it_into_one_long_slice),
		cmocka_unit_test(one_disturbed_slice_does_not_shorten_all_of_the_next_launch),
		cmocka_unit_test(never_goes_below_a_wave_that_is_known),
		cmocka_unit_test(a_new_launch_tries_one_wave_and_then_skips_the_ramp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
