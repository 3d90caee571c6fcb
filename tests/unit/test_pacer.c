/* The whole pacer, against a fake clock and a fake device. */
#include "kernels/core/memory.h"
#include "tests/unit/fake_gpu.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS

static struct lane lane;

static int set_up(void **state)
{
	(void)state;
	fake_reset();
	lane = fake_lane(0);
	return 0;
}

static struct fake_work slices(unsigned count, int64_t length_ns)
{
	return (struct fake_work){ .pieces = count, .length_ns = length_ns, .estimate_ns = length_ns };
}

TEST(the_device_never_idles_and_a_frame_waits_for_little_more_than_a_slice)
{
	struct fake_work work = slices(100, 4 * MS);

	fake_add(&lane, &work);
	assert_int_equal(fake_finish(), 400 * MS);
	assert_int_equal(fake.most_on_device, 2);
	assert_in_range(fake.longest_queue_ns, 4 * MS + 1, 5 * MS);
	assert_int_equal(lane.device->counters->busy_ns, 400 * MS);
	assert_int_equal(lane.device->counters->finished_items, 100);
	assert_in_range(fake.passes, 100, 400);
}

TEST(a_piece_that_comes_due_between_two_looks_at_the_clock_is_booked_first)
{
	for (fake.reading_ns = MS / 10; fake.reading_ns < 4 * MS; fake.reading_ns += MS / 10) {
		struct fake_work work = slices(10, 4 * MS);

		fake_add(&lane, &work);
		fake_finish();
		assert_int_equal(work.done, 10);
	}
}

TEST(estimates_that_are_too_low_never_put_a_third_piece_on_the_device)
{
	struct fake_work work = slices(50, 20 * MS);

	work.estimate_ns = MS;
	fake_add(&lane, &work);
	fake_finish();
	assert_int_equal(fake.most_on_device, 2);
}

TEST(a_share_holds_whatever_the_estimates_and_the_clock)
{
	static const int64_t estimates_ns[] = { 0, MS, 4 * MS, 16 * MS };

	for (unsigned i = 0; i < 2 * ARRAY_SIZE(estimates_ns); i++) {
		struct fake_work work = slices(500, 4 * MS);

		set_up(NULL);
		fake.gives_no_times = work.waits_for_each = i % 2;
		job_page->settings.share = 3000;
		work.estimate_ns = estimates_ns[i / 2];
		fake_add(&lane, &work);
		assert_in_range(2000 * MS * 1000 / fake_finish(), 295, 305);
	}
}

TEST(two_apis_on_one_device_have_one_debt_and_two_pieces)
{
	struct core_device other = { .key = lane.device->key };
	struct lane other_lane = { .device = &other };
	struct fake_work first = slices(250, 4 * MS), second = first;

	device_attach(&other);
	job_page->settings.share = 5000;
	fake_add(&lane, &first);
	fake_add(&other_lane, &second);
	assert_in_range(fake_finish(), 3950 * MS, 4000 * MS);
	assert_in_range(second.ended_ns - first.ended_ns, 0, 20 * MS);
	assert_in_range(fake.most_on_device, 1, 2);
}

TEST(a_lane_keeps_its_order)
{
	struct fake_work first = slices(10, 4 * MS), second = slices(1, MS);

	fake_add(&lane, &first);
	fake_add(&lane, &second);
	fake_finish();
	assert_true(second.ended_ns > first.ended_ns);
	assert_int_equal(lane.work_count, 0);
}

TEST(riders_are_booked_with_the_piece_that_releases_them)
{
	struct fake_work first = slices(1, MS), second = first;

	job_page->settings.share = 1000;
	first.riders_ns = 9 * MS;
	fake_add(&lane, &first);
	fake_add(&lane, &second);
	assert_in_range(fake_finish(), 75 * MS, 100 * MS);
}

TEST(a_pause_holds_until_its_lease_ends)
{
	struct fake_work work = slices(3, 4 * MS);

	job_page->settings.paused_until_ns = fake.now_ns + NS_PER_S;
	fake_add(&lane, &work);
	fake_run(NS_PER_S);
	assert_int_equal(work.sent, 0);
	assert_int_equal(fake_finish(), 12 * MS);
}

TEST(a_held_job_goes_on_within_a_second_of_its_supervisors_death)
{
	struct fake_work work = slices(10, 4 * MS);

	job_page->settings.share = 1;
	fake_add(&lane, &work);
	fake_run(2 * NS_PER_S);
	assert_int_equal(work.sent, 1);
	fake.is_supervised = false;
	assert_in_range(fake_finish(), HEARTBEAT_STALE_NS / 2, NS_PER_S);
}

TEST(a_new_share_ends_the_old_debt)
{
	struct fake_work work = slices(10, 4 * MS);

	job_page->settings.share = 1;
	fake_add(&lane, &work);
	fake_run(NS_PER_S);
	job_page->settings.share = SHARE_FULL;
	page_forgive_debts(job_page, fake.now_ns);
	assert_in_range(fake_finish(), 36 * MS, 40 * MS);
}

TEST(a_piece_that_fails_or_is_refused_is_told_once_and_the_last_still_goes)
{
	for (unsigned refuses = 0; refuses < 2; refuses++) {
		struct fake_work work = slices(100, 4 * MS);

		set_up(NULL);
		job_page->settings.share = 1000;
		*(refuses ? &work.refused : &work.failing) = 3;
		fake_add(&lane, &work);
		fake_finish();
		assert_int_equal(work.failures, 1);
		assert_int_equal(work.done, 3);
		/* What was booked and never ran is given back. */
		assert_in_range(lane.device->counters->paid_until_ns - fake.now_ns, 0, 40 * MS);
	}
}

TEST(progress_shows_the_piece_on_the_device_and_not_a_wait)
{
	struct fake_work work = slices(2, 100 * MS);
	const int64_t start_ns = fake.now_ns;

	job_page->settings.share = 1000;
	fake_add(&lane, &work);
	fake_run(50 * MS);
	assert_string_equal(fake.pass.oldest_name, "crunch");
	assert_int_equal(fake.pass.oldest_since_ns, start_ns);
	fake_run(200 * MS);
	assert_null(fake.pass.oldest_name);
	fake_finish();
}

TEST(a_piece_that_may_be_compiled_goes_alone_and_is_no_hang_at_first)
{
	struct fake_work work = slices(3, 10 * NS_PER_S);

	work.estimate_ns = 0;
	work.compiles = true;
	fake_add(&lane, &work);
	fake_run(2 * NS_PER_S);
	assert_int_equal(work.sent, 1);
	assert_null(fake.pass.oldest_name);
	fake_run(7 * NS_PER_S);
	assert_non_null(fake.pass.oldest_name);
	fake_finish();
}

TEST(memory_is_counted_up_to_the_cap_and_a_refusal_charges_nothing)
{
	job_process = &job_page->processes[0];
	setenv("GPUNICE_SERVICE_SOCKET", "", true);
	job_page->settings.memory_max_bytes = 100;
	assert_true(memory_charge(60));
	assert_false(memory_charge(41));
	assert_false(memory_charge(UINT64_MAX));
	assert_true(memory_charge(40));
	memory_refund(60);
	assert_int_equal(job_page->memory_bytes, 40);
	assert_int_equal(job_process->memory_bytes, 40);
	assert_int_equal(job_page->refused_allocations, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_device_never_idles_and_a_frame_waits_for_little_more_than_a_slice,
				       set_up),
		cmocka_unit_test_setup(estimates_that_are_too_low_never_put_a_third_piece_on_the_device,
				       set_up),
		cmocka_unit_test_setup(a_share_holds_whatever_the_estimates_and_the_clock, set_up),
		cmocka_unit_test_setup(two_apis_on_one_device_have_one_debt_and_two_pieces, set_up),
		cmocka_unit_test_setup(a_piece_that_comes_due_between_two_looks_at_the_clock_is_booked_first,
				       set_up),
		cmocka_unit_test_setup(a_lane_keeps_its_order, set_up),
		cmocka_unit_test_setup(riders_are_booked_with_the_piece_that_releases_them, set_up),
		cmocka_unit_test_setup(a_pause_holds_until_its_lease_ends, set_up),
		cmocka_unit_test_setup(a_held_job_goes_on_within_a_second_of_its_supervisors_death, set_up),
		cmocka_unit_test_setup(a_new_share_ends_the_old_debt, set_up),
		cmocka_unit_test_setup(a_piece_that_fails_or_is_refused_is_told_once_and_the_last_still_goes,
				       set_up),
		cmocka_unit_test_setup(progress_shows_the_piece_on_the_device_and_not_a_wait, set_up),
		cmocka_unit_test_setup(a_piece_that_may_be_compiled_goes_alone_and_is_no_hang_at_first,
				       set_up),
		cmocka_unit_test_setup(memory_is_counted_up_to_the_cap_and_a_refusal_charges_nothing, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
