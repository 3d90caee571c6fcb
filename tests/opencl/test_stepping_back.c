/* What the layer still sends after the service has lowered the share. */
#include "kernels/workload/workload.h"
#include "lib/policy/yield.h"
#include "tests/opencl/rig.h"

#define LOWEST_SHARE (SHARE_FULL / 100)
/* Well within the 400 ms that a slice costs at that share. */
#define WATCHED_NS (100 * NS_PER_MS)

static void change_share(int share)
{
	const int old_share = atomic_exchange(&rig.page->settings.share, share);

	yield_reprice_page(rig.page, old_share, share, DEFAULT_SLICE_NS, now_ns());
}

TEST(at_most_one_more_slice_is_sent_and_the_launch_still_ends)
{
	struct workload workload;
	cl_uint rounds;

	assert_cl(workload_open(&workload, strtoul(getenv("GPUNICE_TEST_DEVICE") ?: "0", NULL, 10)));
	assert_cl(workload_calibrate(&workload, workload.groups, 150 * NS_PER_MS, &rounds));
	assert_cl(workload_set_rounds(&workload, rounds));

	/* A try counts only if this thread was on time, and the launch was cut and had more to send. */
	for (unsigned tries = 0, counted = 0; counted < 2; tries++) {
		const uint32_t first = rig.spy->enqueued;

		assert_true(tries < 20);
		assert_cl(workload_launch(&workload, 0, workload.groups, NULL) | clFlush(workload.queue));
		assert_eventually(rig.spy->enqueued > first + 6);

		const int64_t start_ns = now_ns();
		change_share(LOWEST_SHARE);
		const uint32_t before = rig.spy->enqueued;
		sleep_ns(WATCHED_NS);
		const uint32_t after = rig.spy->enqueued;
		const bool was_on_time = now_ns() - start_ns < 2 * WATCHED_NS;

		change_share(SHARE_FULL);
		assert_cl(clFinish(workload.queue));
		if (was_on_time && rig.spy->enqueued > after + 2) {
			assert_in_range(after - before, 0, 1);
			counted++;
		}
	}
	workload_close(&workload);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(at_most_one_more_slice_is_sent_and_the_launch_still_ends),
	};

	rig_start(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
