/* How many tasks may share a GPU beside the desktop, by what their launches are like. */
#include "kernels/core/device.h"
#include "lib/tune/frames.h"
#include "tests/unit/unit.h"

#define SLICE_NS (2 * NS_PER_MS)

static struct page page;

static int set_up(void **state __attribute__((unused)))
{
	memset(&page, 0, sizeof(page));
	return 0;
}

static void add_launches(const char *name, enum verdict verdict, int count, int64_t each_us)
{
	struct page_kernel *kernel = page_kernel(&page, name);

	kernel->launches[verdict] += count;
	kernel->busy_ns += count * each_us * NS_PER_US;
	page.devices[0].busy_ns += count * each_us * NS_PER_US;
	if (verdict != VERDICT_SLICED)
		counter_raise_to(&kernel->longest_whole_ns, each_us * NS_PER_US);
}

TEST(sliced_tasks_cost_no_frames_whatever_their_rare_kernels_do)
{
	assert_int_equal(frames_task_limit(&page, SLICE_NS), 0);
	add_launches("main", VERDICT_SLICED, 1000, 40000);
	add_launches("prepare", WHOLE_ONE_WAVE, 1, 100000);
	assert_int_equal(frames_task_limit(&page, SLICE_NS), 0);
}

TEST(a_long_kernel_that_cannot_be_cut_allows_one_task)
{
	add_launches("main", VERDICT_SLICED, 100, 40000);
	add_launches("reduce", WHOLE_GROUPS_MAY_WAIT, 100, 8000);
	assert_int_equal(frames_task_limit(&page, SLICE_NS), 1);
	assert_int_equal(frames_task_limit(&page, 10 * SLICE_NS), 3);
}

TEST(a_kernel_that_was_only_short_beside_long_slices_sets_no_limit)
{
	add_launches("main", WHOLE_SHORT, 1000, 20000);
	page.devices[0].direct_queue_ns = 20 * NS_PER_MS;
	assert_int_equal(frames_task_limit(&page, SLICE_NS), 0);
}

TEST(a_kernel_that_is_only_sometimes_short_counts_by_its_short_launches)
{
	add_launches("main", VERDICT_SLICED, 700, 9000);
	add_launches("main", WHOLE_SHORT, 300, 1000);
	page.devices[0].direct_queue_ns = NS_PER_MS;
	assert_int_equal(frames_task_limit(&page, SLICE_NS), 2);
}

/* Bursts of launches of 100 us, with a wait for the device and a rest after each. */
static void launch_in_bursts(int length)
{
	struct core_device device = { .counters = page.devices };
	struct admission_facts facts = { .estimate_ns = 100 * NS_PER_US };
	int64_t now = NS_PER_S;

	for (int burst = 0; burst < 1000; burst++, now += 10 * NS_PER_MS)
		for (int i = 0; i < length; i++) {
			/* Nobody has looked whether the earlier bursts have ended. */
			facts.backlog_ns = SLICE_NS;
			device_note_direct(&device, &facts, now + i * NS_PER_US);
		}
	add_launches("step", WHOLE_SHORT, 1000 * length, 100);
}

TEST(short_launches_count_by_how_many_are_queued_at_once)
{
	launch_in_bursts(1);
	assert_int_equal(frames_task_limit(&page, SLICE_NS), 0);
	assert_int_equal(frames_task_limit(&page, SLICE_NS / 4), 6);
	launch_in_bursts(20);
	assert_int_equal(frames_task_limit(&page, SLICE_NS), 1);
}

TEST(a_page_of_rubbish_gives_some_count)
{
	for (int byte = 0; byte < 256; byte++) {
		memset(&page, byte, sizeof(page));
		assert_in_range(frames_task_limit(&page, SLICE_NS), 0, 16);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(sliced_tasks_cost_no_frames_whatever_their_rare_kernels_do, set_up),
		cmocka_unit_test_setup(a_long_kernel_that_cannot_be_cut_allows_one_task, set_up),
		cmocka_unit_test_setup(a_kernel_that_was_only_short_beside_long_slices_sets_no_limit, set_up),
		cmocka_unit_test_setup(a_kernel_that_is_only_sometimes_short_counts_by_its_short_launches,
				       set_up),
		cmocka_unit_test_setup(short_launches_count_by_how_many_are_queued_at_once, set_up),
		cmocka_unit_test_setup(a_page_of_rubbish_gives_some_count, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
