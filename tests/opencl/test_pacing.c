/* The layer as it runs by default: it measures, sizes and paces. Lengths are left to `make bench`. */
#include "kernels/workload/workload.h"
#include "tests/opencl/counter.h"

#define LONG_NS (150 * NS_PER_MS)

static struct workload workload;
static cl_uint long_rounds;

static unsigned slices_of_one_launch(cl_uint rounds)
{
	const uint32_t before = rig.spy->enqueued;

	assert_cl(workload_set_rounds(&workload, rounds));
	assert_cl(workload_run(&workload, workload.groups, NULL));
	return rig.spy->enqueued - before;
}

static bool has_timestamps(void)
{
	return rig.spy->entries[settled_spy_count() - 1].start_ns > NS_PER_MS;
}

TEST(a_kernel_is_sliced_from_its_first_launch_and_runs_whole_once_known_to_be_short)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	const uint64_t sliced = launches_with(VERDICT_SLICED), whole = launches_with(WHOLE_SHORT);

	rig.page->settings.slice_ns = NS_PER_S;
	for (int i = 0; i < 50; i++)
		assert_cl(counter_launch(&counter, NULL, NULL) | clFinish(counter.session.queue));
	assert_counter_is(&counter, 50);
	/* On a GPU this grid is less than a wave. */
	assert_true(rig.on_gpu || launches_with(VERDICT_SLICED) > sliced);
	assert_true(launches_with(WHOLE_SHORT) - whole >= 40);
	counter_close(&counter);
}

TEST(a_counter_among_the_arguments_does_not_keep_a_batch_on_the_slow_path)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	const uint64_t whole = launches_with(WHOLE_SHORT);

	rig.page->settings.slice_ns = 100 * NS_PER_MS;
	assert_cl(counter_launch(&counter, NULL, NULL) | clFinish(counter.session.queue));
	for (cl_uint i = 0; i < 2000; i++) {
		counter_set(&counter, counter.kernel, 1, i);
		assert_cl(counter_launch(&counter, NULL, NULL));
	}
	assert_counter_is(&counter, 1 + 1999 * 1000);
	assert_true(launches_with(WHOLE_SHORT) - whole > 1500);
	counter_close(&counter);
}

TEST(slices_follow_a_cost_that_an_argument_changes)
{
	for (int i = 0; i < 5; i++)
		slices_of_one_launch(1);
	unsigned fewest = slices_of_one_launch(long_rounds / 4);

	assert_true(fewest > 1);
	/* A first launch is cut finer for caution, and so is one that follows a disturbance. */
	for (int i = 0; i < 4; i++) {
		const unsigned slices = slices_of_one_launch(long_rounds / 4);

		fewest = MIN(fewest, slices);
	}
	assert_true(slices_of_one_launch(long_rounds * 2) > fewest);
}

TEST(no_more_than_two_slices_are_ever_released_over_all_queues)
{
	struct workload others[3];

	if (!rig_runtime_is("Portable"))
		skip(); /* it relies on PoCL stamping a command as submitted when it is free to run */
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_cl(workload_open(&others[i], 0) | workload_set_rounds(&others[i], long_rounds / 4));
	const uint32_t first = settled_spy_count();
	for (size_t i = 0; i < 3 * ARRAY_SIZE(others); i++)
		assert_cl(workload_launch(&others[i % ARRAY_SIZE(others)], 0, workload.groups, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		assert_cl(clFinish(others[i].queue));
		workload_close(&others[i]);
	}

	const struct spy_entry *begin = rig.spy->entries + first,
			       *end = rig.spy->entries + settled_spy_count();
	assert_true(end - begin > 36);
	for (const struct spy_entry *entry = begin; entry < end; entry++) {
		unsigned released = 0;

		for (const struct spy_entry *other = begin; other < end; other++)
			released += other->submit_ns <= entry->submit_ns && entry->submit_ns < other->end_ns;
		assert_in_range(released, 1, 2);
	}
}

TEST(deep_queues_of_short_launches_keep_their_order_and_count)
{
	for (int out_of_order = 0; out_of_order < 2; out_of_order++) {
		const struct counter counter =
			counter_open(LAYERED, out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, "k");
		const uint32_t before = rig.spy->enqueued;
		cl_uint expected = 0;

		rig.page->settings.slice_ns = 500 * NS_PER_US;
		rig.page->settings.share = SHARE_FULL / 2;
		for (cl_uint i = 0; i < 600; i++) {
			counter_set(&counter, counter.kernel, 3, 1024 + i);
			assert_cl(counter_launch(&counter, NULL, NULL));
			if (out_of_order)
				assert_cl(clEnqueueBarrierWithWaitList(counter.session.queue, 0, NULL, NULL));
			expected = expected * 3 + 1024 + i;
		}
		assert_counter_is(&counter, expected);
		assert_true(rig.spy->enqueued - before >= 600);
		counter_close(&counter);
	}
}

static void count_call(cl_event event, cl_int status, void *calls)
{
	(void)event;
	((_Atomic int *)calls)[status]++;
}

static void fall_into_debt(void)
{
	rig.page->settings.share = SHARE_FULL / 2;
	for (unsigned i = 0; i < DEVICES_MAX; i++)
		rig.page->devices[i].paid_until_ns = now_ns() + 1000 * NS_PER_S;
}

TEST(a_held_launch_is_running_to_the_program_no_hang_to_us_and_goes_on_without_a_supervisor)
{
	_Atomic int calls[CL_QUEUED] = { 0 };
	cl_event event;

	assert_cl(workload_set_rounds(&workload, long_rounds));
	fall_into_debt();
	assert_cl(workload_launch(&workload, 0, workload.groups, &event));
	for (cl_int status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
		assert_cl(clSetEventCallback(event, status, count_call, calls));
	assert_eventually(calls[CL_RUNNING] == 1 && calls[CL_SUBMITTED] == 1);
	sleep_ns(2 * LONG_NS);
	assert_int_equal(status_of(event), CL_RUNNING);
	assert_int_equal(calls[CL_COMPLETE], 0);
	assert_int_equal(rig.page->processes[0].running_since_ns, 0);

	rig.supervisor_dead = true;
	assert_eventually(calls[CL_COMPLETE] == 1);
	assert_int_equal(status_of(event), CL_COMPLETE);
	clReleaseEvent(event);
}

TEST(no_debt_piles_up_without_a_supervisor)
{
	rig.page->settings.share = SHARE_FULL / 100;
	rig.supervisor_dead = true;
	assert_eventually(now_ns() - rig.page->settings.heartbeat_ns > HEARTBEAT_STALE_NS);
	slices_of_one_launch(long_rounds); /* 15 s at this share */
	for (unsigned i = 0; i < DEVICES_MAX; i++)
		assert_true(rig.page->devices[i].paid_until_ns < now_ns() + NS_PER_S);
}

TEST(finished_work_is_the_same_however_it_was_sent_and_stands_still_while_held)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	const uint64_t launch_items = workload.groups * WORKLOAD_GROUP_ITEMS;

	/* Earlier launches are counted as the worker sees them end. */
	assert_eventually(rig.page->processes[0].running_since_ns == 0);
	uint64_t expected = page_finished_items(rig.page) + launch_items;
	assert_true(slices_of_one_launch(long_rounds) > 4);
	assert_eventually(page_finished_items(rig.page) == expected);

	for (int share = SHARE_FULL; share >= SHARE_FULL / 2; share /= 2) {
		rig.page->settings.share = share;
		for (int i = 0; i < 300; i++)
			assert_cl(counter_launch(&counter, NULL, NULL));
		assert_cl(clFinish(counter.session.queue));
		expected += UINT64_C(300) * COUNTER_ITEMS;
		assert_eventually(page_finished_items(rig.page) == expected);
	}

	rig.page->settings.paused_until_ns = INT64_MAX;
	assert_cl(workload_launch(&workload, 0, workload.groups, NULL));
	sleep_ns(LONG_NS);
	assert_int_equal(page_finished_items(rig.page), expected);
	rig.page->settings.paused_until_ns = 0;
	assert_eventually(page_finished_items(rig.page) == expected + launch_items);
	counter_close(&counter);
}

TEST(profiling_spans_all_slices)
{
	struct workload profiled = workload;
	cl_ulong times[4];
	cl_event event;

	if (!has_timestamps())
		skip();
	const uint32_t first = settled_spy_count();
	profiled.queue = clCreateCommandQueue(workload.context, rig.device, CL_QUEUE_PROFILING_ENABLE, NULL);
	assert_cl(workload_set_rounds(&profiled, long_rounds));
	assert_cl(workload_launch(&profiled, 0, profiled.groups, &event) | clFinish(profiled.queue));
	for (unsigned i = 0; i < ARRAY_SIZE(times); i++) {
		assert_cl(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + i, sizeof(*times),
						  &times[i], NULL));
		assert_true(i == 0 || times[i] >= times[i - 1]);
	}

	const uint32_t end = settled_spy_count();
	uint64_t earliest_ns = UINT64_MAX, latest_ns = 0;
	for (uint32_t i = first; i < end; i++) {
		earliest_ns = MIN(earliest_ns, rig.spy->entries[i].start_ns);
		latest_ns = MAX(latest_ns, rig.spy->entries[i].end_ns);
	}
	assert_true(end - first > 4);
	/* Intel's CPU runtime may call the spy before it has the times. */
	if (earliest_ns > 0) {
		assert_int_equal(times[2], earliest_ns);
		assert_int_equal(times[3], latest_ns);
	}
	assert_cl(clReleaseEvent(event) | clReleaseCommandQueue(profiled.queue));
}

static int reset_settings(void **state)
{
	(void)state;
	rig.supervisor_dead = false;
	rig.page->settings.heartbeat_ns = now_ns();
	page_init(rig.page);
	for (unsigned i = 0; i < DEVICES_MAX; i++)
		rig.page->devices[i].paid_until_ns = 0;
	return 0;
}

/* A ratio with a wide margin, which a slow machine does not change. */
TEST(a_job_gets_no_more_than_its_share_and_is_not_starved)
{
	const int share = SHARE_FULL / 5;
	const struct page_device *device = rig.page->devices;

	slices_of_one_launch(long_rounds);
	rig.page->settings.share = share;
	const int64_t start_ns = now_ns(), busy_before_ns = device->busy_ns;
	const uint32_t first = settled_spy_count();
	slices_of_one_launch(2 * long_rounds);
	const int64_t took_ns = now_ns() - start_ns;
	int64_t busy_ns = device->busy_ns - busy_before_ns, longest_ns = rig.page->longest_slice_ns;

	/* Where the driver has times of its own, the layer's count is not taken on trust. */
	if (has_timestamps()) {
		busy_ns = longest_ns = 0;
		for (uint32_t i = first, end = settled_spy_count(); i < end; i++) {
			const int64_t slice_ns =
				(int64_t)(rig.spy->entries[i].end_ns - rig.spy->entries[i].start_ns);

			busy_ns += slice_ns;
			longest_ns = MAX(longest_ns, slice_ns);
		}
	}
	/* The last two slices are not yet paid for. */
	assert_true((busy_ns - 2 * longest_ns) * SHARE_FULL / took_ns < share * 13 / 10);
	assert_true(busy_ns * SHARE_FULL / took_ns > share * 6 / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(
			a_kernel_is_sliced_from_its_first_launch_and_runs_whole_once_known_to_be_short,
			reset_settings),
		cmocka_unit_test_setup(a_counter_among_the_arguments_does_not_keep_a_batch_on_the_slow_path,
				       reset_settings),
		cmocka_unit_test_setup(slices_follow_a_cost_that_an_argument_changes, reset_settings),
		cmocka_unit_test_setup(no_more_than_two_slices_are_ever_released_over_all_queues,
				       reset_settings),
		cmocka_unit_test_setup(deep_queues_of_short_launches_keep_their_order_and_count,
				       reset_settings),
		cmocka_unit_test_setup(
			a_held_launch_is_running_to_the_program_no_hang_to_us_and_goes_on_without_a_supervisor,
			reset_settings),
		cmocka_unit_test_setup(no_debt_piles_up_without_a_supervisor, reset_settings),
		cmocka_unit_test_setup(
			finished_work_is_the_same_however_it_was_sent_and_stands_still_while_held,
			reset_settings),
		cmocka_unit_test_setup(a_job_gets_no_more_than_its_share_and_is_not_starved, reset_settings),
		cmocka_unit_test_setup(profiling_spans_all_slices, reset_settings),
	};

	rig_start(NULL);
	assert_cl(workload_open(&workload, strtoul(getenv("GPUNICE_TEST_DEVICE") ?: "0", NULL, 10)));
	assert_cl(workload_calibrate(&workload, workload.groups, LONG_NS, &long_rounds));
	return cmocka_run_group_tests(tests, NULL, NULL);
}
