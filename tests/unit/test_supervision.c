/* What the supervisor decides: hangs, use of a GPU without the layer, the layer list, safe text. */
#include "cli/run/bypass.h"
#include "cli/run/environment.h"
#include "lib/supervision/ending.h"
#include "lib/text/message.h"
#include "tests/unit/unit.h"

#include <locale.h>
#include <signal.h>

TEST(only_the_same_work_on_a_running_process_adds_to_a_stall)
{
	struct stall stall = { 0 };
	struct process self;

	assert_true(process_read(getpid(), &self));
	stall_observe(&stall, 5, &self, false, HEARTBEAT_NS);
	stall_observe(&stall, 5, &self, false, HEARTBEAT_NS);
	assert_int_equal(stall.stalled_ns, HEARTBEAT_NS);
	stall_observe(&stall, 5, &self, false, 3600 * NS_PER_S);
	assert_true(stall.stalled_ns < NS_PER_S / 2);
	stall_observe(&stall, 5, &self, true, HEARTBEAT_NS);
	assert_int_equal(stall.stalled_ns, 0);
	stall_observe(&stall, 5, &self, false, HEARTBEAT_NS);
	stall_observe(&stall, 6, &self, false, HEARTBEAT_NS);
	assert_int_equal(stall.stalled_ns, 0);
	stall_observe(&stall, 0, &self, false, HEARTBEAT_NS);
	stall_observe(&stall, 0, &self, false, HEARTBEAT_NS);
	assert_int_equal(stall.stalled_ns, 0);

	self.start_ticks++;
	assert_true(stall_observe(&stall, 7, &self, false, HEARTBEAT_NS));
	assert_false(stall_observe(&stall, 7, &self, false, HEARTBEAT_NS));
	assert_int_equal(stall.stalled_ns, 0);
}

static bool note_signal(void *signals, int signal)
{
	*(uint64_t *)signals |= UINT64_C(1) << signal;
	return true;
}

static uint64_t signals_at(struct termination *termination, int64_t time_ns)
{
	uint64_t signals = 0;

	assert_true(termination_advance(termination, note_signal, &signals, time_ns));
	return signals & ~UINT64_C(1);
}

TEST(a_job_is_asked_to_end_then_killed_then_given_up)
{
	struct termination termination = { 0 };

	assert_int_equal(signals_at(&termination, 0), 1 << SIGTERM | 1 << SIGCONT);
	assert_int_equal(signals_at(&termination, TERM_GRACE_NS - 1), 0);
	assert_int_equal(signals_at(&termination, TERM_GRACE_NS), 1 << SIGKILL);
	assert_int_equal(signals_at(&termination, TERM_GRACE_NS + KILL_GRACE_NS - 1), 1 << SIGKILL);
	assert_int_equal(termination.step, TERMINATION_KILLED);
	signals_at(&termination, TERM_GRACE_NS + KILL_GRACE_NS);
	assert_int_equal(termination.step, TERMINATION_STUCK);
}

static enum bypass judge(struct bypass_signs signs, const char *libraries, bool starting)
{
	AUTO_FREE char *copy = strdup(libraries);

	for (char *rest = copy; rest;)
		bypass_note_library(&signs, strsep(&rest, " "));
	return bypass_judge(&signs, starting);
}

TEST(each_way_around_the_layer_has_its_cause)
{
	const struct bypass_signs usual = { .has_variables = true, .loader_has_layers = true };
	const struct bypass_signs busy = { .device_open = true };
	const char *opencl = "/lib/libOpenCL.so.1.0.0 /lib/libigdrcl.so";

	assert_int_equal(judge((struct bypass_signs){ 0 }, opencl, true), BYPASS_ENVIRONMENT);
	assert_int_equal(judge((struct bypass_signs){ .has_variables = true }, opencl, true), BYPASS_LOADER);
	assert_int_equal(judge(usual, opencl, true), BYPASS_NONE);
	assert_int_equal(judge(usual, opencl, false), BYPASS_LAYER_UNREADABLE);
	assert_int_equal(judge(usual, "/opt/libamdocl64.so", false), BYPASS_NO_LOADER);
	assert_int_equal(judge(usual, "/lib/libpocl.so.2 /x/libgpunice.so", false), BYPASS_NONE);
	assert_int_equal(judge(usual, "/lib/libcuda.so.580.1", true), BYPASS_CUDA);
	assert_int_equal(judge(busy, "/lib/libcuda.so.580.1 /x/libgpunice-cuda.so", false), BYPASS_NONE);
	assert_int_equal(judge(busy, "/lib/libamdhip64.so.6", false), BYPASS_HIP);
	assert_int_equal(judge(busy, "/lib/libamdhip64.so.6 /x/libgpunice-hip.so", false), BYPASS_NONE);
	assert_int_equal(judge(busy, "/lib/libGL.so.1 /x/libgpunice-hip.so", false), BYPASS_OTHER_API);
	assert_int_equal(judge(usual, "/lib/libvulkan.so.1 /lib/libvulkan_radeon.so", false), BYPASS_VULKAN);
	assert_int_equal(judge(usual, "/lib/libvulkan.so.1 /lib/libvulkan_radeon.so", true), BYPASS_NONE);
	assert_int_equal(
		judge((struct bypass_signs){ 0 }, "/lib/libvulkan_radeon.so /x/libgpunice-vulkan.so", false),
		BYPASS_VULKAN);
	assert_int_equal(judge(usual, "/lib/libvulkan_radeon.so /x/libgpunice-vulkan.so", false),
			 BYPASS_NONE);
	assert_int_equal(judge((struct bypass_signs){ .device_open = true }, "/lib/libGL.so.1", false),
			 BYPASS_OTHER_API);
}

TEST(libraries_that_are_only_linked_or_belong_to_opencl_raise_no_alarm)
{
	const struct bypass_signs joined = { .joined = true, .has_variables = true, .device_open = true };

	assert_int_equal(judge((struct bypass_signs){ 0 }, "/lib/libOpenCL.so.1 /lib/libvulkan.so.1", false),
			 BYPASS_NONE);
	assert_int_equal(judge(joined, "/lib/libnvidia-opencl.so.1 /lib/libcuda.so.1", false), BYPASS_NONE);
	assert_int_equal(
		judge(joined, "/lib/libnvidia-opencl.so.1 /lib/libcuda.so.1 /lib/libcudart.so.12", false),
		BYPASS_CUDA);
}

TEST(the_layer_comes_last_and_once)
{
	static const char *const cases[][2] = {
		{ NULL, "/l/libgpunice.so" },
		{ ":a.so::/b/b.so:", "a.so:/b/b.so:/l/libgpunice.so" },
		{ "/old/libgpunice.so:a.so", "a.so:/l/libgpunice.so" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *list = environment_layer_list(cases[i][0], "/l/libgpunice.so");

		assert_string_equal(list, cases[i][1]);
	}
}

TEST(control_characters_are_shown_and_not_obeyed)
{
	AUTO_FREE char *text = printable("a\033[2J\n%s\x9b");

	assert_string_equal(text, "a\\x1b[2J\\x0a%s\\x9b");
}

TEST(a_name_cannot_reorder_its_line_and_every_script_stays_readable)
{
	static const char scripts[] = "\u05d0\u0645\u200c\u00e9\u4e2d";
	char name[16];

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	snprintf(name, sizeof(name), "a%lcb%lc%lc", 0x202e, 0x2067, 0x61c);
	AUTO_FREE char *reordering = printable(name), *foreign = printable(scripts);
	assert_string_equal(reordering, "a\\xe2\\x80\\xaeb\\xe2\\x81\\xa7\\xd8\\x9c");
	assert_string_equal(foreign, scripts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_same_work_on_a_running_process_adds_to_a_stall),
		cmocka_unit_test(a_job_is_asked_to_end_then_killed_then_given_up),
		cmocka_unit_test(each_way_around_the_layer_has_its_cause),
		cmocka_unit_test(libraries_that_are_only_linked_or_belong_to_opencl_raise_no_alarm),
		cmocka_unit_test(the_layer_comes_last_and_once),
		cmocka_unit_test(control_characters_are_shown_and_not_obeyed),
		cmocka_unit_test(a_name_cannot_reorder_its_line_and_every_script_stays_readable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
