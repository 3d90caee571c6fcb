/* The layer in a program that no rule touches: it changes nothing, until the program is paced or paused. */
#include "tests/opencl/counter.h"

static uint64_t launches_seen(void)
{
	uint64_t count = 0;

	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		count += launches_with(verdict);
	return count;
}

static int be_passive(void **state)
{
	(void)state;
	page_copy_limits(&rig.page->settings, &rig.page->without_service);
	page_forgive_debts(rig.page, 0);
	return 0;
}

TEST(the_driver_gets_the_programs_own_source_queue_and_launches)
{
	static const char source[] = "kernel void k(global uint *out) { out[get_global_id(0)] = 1; }";
	const struct session layered = session_open(LAYERED, 0), native = session_open(NATIVE, 0);
	char version[256], native_version[256], seen_source[sizeof(source)];
	cl_command_queue_properties flags;

	assert_int_equal(rig.page->joined_unsliceable, 1);
	assert_cl(clGetDeviceInfo(rig.device, CL_DRIVER_VERSION, sizeof(version), version, NULL));
	assert_cl(native.native->clGetDeviceInfo(rig.device, CL_DRIVER_VERSION, sizeof(version),
						 native_version, NULL));
	assert_string_equal(version, native_version);
	assert_cl(native.native->clGetCommandQueueInfo(layered.queue, CL_QUEUE_PROPERTIES, sizeof(flags),
						       &flags, NULL));
	assert_int_equal(flags, 0);

	cl_program program = session_build(&layered, source, NULL);
	assert_cl(native.native->clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof(seen_source),
						  seen_source, NULL));
	assert_string_equal(seen_source, source);

	const uint32_t before = rig.spy->enqueued;
	AUTO_FREE cl_uint *result = session_run(&layered, program, &counter_grid, COUNTER_ITEMS);
	assert_int_equal(result[COUNTER_ITEMS - 1], 1);
	assert_int_equal(rig.spy->enqueued, before + 1);
	assert_int_equal(launches_seen(), 0);
	assert_cl(clReleaseProgram(program));
	session_close(&layered);
	session_close(&native);
}

/* Long enough for a launch that is not held to finish. */
static void assert_held(cl_event event)
{
	sleep_ns(500 * NS_PER_MS);
	assert_true(status_of(event) > CL_COMPLETE);
}

TEST(a_pause_holds_launches_until_its_lease_runs_out)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	cl_event event;

	rig.page->settings.managed = true;
	for (int i = 0; i < 20; i++)
		assert_cl(counter_launch(&counter, NULL, NULL) | clFinish(counter.session.queue));
	rig.page->settings.paused_until_ns = INT64_MAX;
	assert_cl(counter_launch(&counter, NULL, &event) | clFlush(counter.session.queue));
	assert_held(event);

	rig.page->settings.paused_until_ns = now_ns() + 10 * NS_PER_MS;
	assert_eventually(status_of(event) == CL_COMPLETE);
	assert_counter_is(&counter, 21);
	assert_cl(clReleaseEvent(event));
	counter_close(&counter);
}

TEST(a_later_share_paces_whole_launches_and_a_forgiven_debt_lets_them_go)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	const uint64_t sliced = launches_with(VERDICT_SLICED);
	cl_event event;

	rig.page->settings.share = SHARE_FULL / 2;
	rig.page->settings.managed = true;
	assert_cl(counter_launch(&counter, NULL, NULL) | clFinish(counter.session.queue));
	for (unsigned i = 0; i < DEVICES_MAX; i++)
		rig.page->devices[i].paid_until_ns = now_ns() + 3600 * NS_PER_S;
	assert_cl(counter_launch(&counter, NULL, &event) | clFlush(counter.session.queue));
	assert_held(event);

	page_forgive_debts(rig.page, now_ns());
	assert_eventually(status_of(event) == CL_COMPLETE);
	assert_counter_is(&counter, 2);
	assert_int_equal(launches_with(VERDICT_SLICED), sliced);
	assert_cl(clReleaseEvent(event));
	counter_close(&counter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_driver_gets_the_programs_own_source_queue_and_launches,
				       be_passive),
		cmocka_unit_test_setup(a_pause_holds_launches_until_its_lease_runs_out, be_passive),
		cmocka_unit_test_setup(a_later_share_paces_whole_launches_and_a_forgiven_debt_lets_them_go,
				       be_passive),
	};

	rig.passive = true;
	rig_start(NULL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
