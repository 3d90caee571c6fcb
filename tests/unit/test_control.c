/* What status says of each control, and what the service believes of a page. */
#include "kernels/control/handover.h"
#include "lib/bus/request.h"
#include "lib/process/scan.h"
#include "service/jobs/control.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/mman.h>

#define assert_verdict(situation, setting, value, expected, words)                                           \
	do {                                                                                                 \
		const struct control verdict = control_judge(situation, setting, value);                     \
		assert_string_equal(control_state_name(verdict.state), expected);                            \
		assert_non_null(strstr(verdict.reason, words));                                              \
	} while (0)

static struct situation on(const struct gpu_backend *backend)
{
	return (struct situation){ .gpu_count = 1, .gpus = { { .backend = backend } } };
}

TEST(a_priority_is_never_a_silent_success)
{
	struct situation situation = on(&i915_backend);

	assert_verdict(&situation, SETTING_PRIORITY, PRIORITY_LOW, "enforced", "from now on");
	situation.gpus[0].priority_error = -EPERM;
	assert_verdict(&situation, SETTING_PRIORITY, PRIORITY_HIGH, "unavailable", strerror(EPERM));
	situation.gpus[0].priority_error = -EAGAIN;
	assert_verdict(&situation, SETTING_PRIORITY, PRIORITY_LOW, "pending", "asleep");

	situation = on(&amdgpu_backend);
	assert_verdict(&situation, SETTING_PRIORITY, PRIORITY_LOW, "coarse", "one ring");
	situation.gpus[0].priority_error = -ENXIO;
	assert_verdict(&situation, SETTING_PRIORITY, PRIORITY_LOW, "unavailable", "compositor");
	situation.gpus[0] = (struct gpu_situation){ .backend = &amdgpu_backend, .hidden_work = "ROCm" };
	assert_verdict(&situation, SETTING_PRIORITY, PRIORITY_LOW, "unavailable", "ROCm");

	situation = on(&i915_backend);
	situation.gpus[situation.gpu_count++].backend = &xe_backend;
	assert_verdict(&situation, SETTING_PRIORITY, PRIORITY_LOW, "unavailable", NOT_SUPPORTED);
}

TEST(a_share_needs_the_layer_or_both_a_measure_and_a_scope)
{
	struct situation situation = on(&amdgpu_backend);

	assert_verdict(&situation, SETTING_SHARE, 2000, "coarse", "freezing");
	situation.scope_obstacle = "a system service";
	assert_verdict(&situation, SETTING_SHARE, 2000, "unavailable", "system service");
	situation.gpus[0].hidden_work = "ROCm";
	assert_verdict(&situation, SETTING_SHARE, 2000, "unavailable", "ROCm");
	situation.has_layer = true;
	assert_verdict(&situation, SETTING_SHARE, 2000, "enforced", "cannot be measured");

	situation = on(&nvidia_backend);
	situation.gpus[0].usage_error = -ENOENT;
	assert_verdict(&situation, SETTING_SHARE, 2000, "unavailable", "not installed");
	situation.gpus[0].usage_error = -ENODEV;
	assert_verdict(&situation, SETTING_SHARE, 2000, "unavailable", "cannot reach the GPU");

	situation = on(&xe_backend);
	assert_verdict(&situation, SETTING_SHARE, 2000, "coarse", "misses long kernels");
	situation.has_layer = true;
	assert_verdict(&situation, SETTING_SHARE, 2000, "enforced", "noticed only while");
}

TEST(a_cgroup_limit_holds_only_once_systemd_has_taken_it)
{
	struct situation situation = { 0 };

	assert_verdict(&situation, SETTING_MEMORY_MAX, 1 << 20, "pending", "scope");
	situation.has_scope = true;
	situation.missing_controllers = 1u << SETTING_IO_WEIGHT;
	assert_verdict(&situation, SETTING_MEMORY_MAX, 1 << 20, "enforced", "systemd");
	assert_verdict(&situation, SETTING_IO_WEIGHT, 10, "unavailable", "controller");
	situation.limits_failure = "out of range";
	assert_verdict(&situation, SETTING_MEMORY_MAX, 1 << 20, "unavailable", "out of range");
}

TEST(a_request_survives_the_page_and_noise_gives_no_invalid_value)
{
	static struct page page;
	static struct request sent = { .supervisor = 42,
				       .executable = "/bin/a=b",
				       .command_line = "a\nShare=1%" },
			      got;
	char cause[SETTING_CAUSE_SIZE];

	sent.flags = settings_default();
	assert_true(settings_assign(&sent.flags, SETTING_CPU_QUOTA, "150%",
				    &(struct origin){ ORIGIN_FLAG, "" }, cause));
	request_write(&sent, &page);
	request_read(&page, &got);
	assert_int_equal(got.supervisor, 42);
	assert_string_equal(got.executable, sent.executable);
	assert_string_equal(got.command_line, sent.command_line);
	assert_memory_equal(got.flags.values, sent.flags.values, sizeof(got.flags.values));
	assert_string_equal(got.flags.origins[SETTING_CPU_QUOTA].text, "--cpu-quota");

	memset(page.request, 'x', sizeof(page.request));
	memcpy(page.request, "Share=0\0Executable=", sizeof("Share=0\0Executable=") - 1);
	request_read(&page, &got);
	assert_int_equal(got.supervisor, 0);
	assert_false(settings_has(&got.flags, SETTING_SHARE));
	assert_int_equal(strlen(got.executable), REQUEST_TEXT_SIZE - 1);
}

TEST(a_page_is_found_again_but_not_one_that_could_shrink)
{
	struct page *made, *found;
	struct finding finding;
	const int unsealed = memfd_create("gpunice", 0);

	assert_int_equal(ftruncate(unsealed, sizeof(struct page)), 0);
	assert_int_equal(pwrite(unsealed, &(uint32_t){ PAGE_VERSION }, sizeof(uint32_t), 0),
			 sizeof(uint32_t));
	assert_true(scan_process(getpid(), &finding));
	assert_int_equal(scan_open_page(&finding, &found), -EPROTO);

	AUTO_CLOSE const int fd = handover_create_page("gpunice", &made);
	assert_int_equal(dup2(fd, unsealed), unsealed);
	assert_int_equal(scan_open_page(&finding, &found), -ESTALE);
	close(unsealed);

	assert_true(scan_process(getpid(), &finding));
	AUTO_CLOSE const int again = scan_open_page(&finding, &found);
	assert_true(again >= 0);
	made->slices = 7;
	assert_int_equal(found->slices, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_priority_is_never_a_silent_success),
		cmocka_unit_test(a_share_needs_the_layer_or_both_a_measure_and_a_scope),
		cmocka_unit_test(a_cgroup_limit_holds_only_once_systemd_has_taken_it),
		cmocka_unit_test(a_request_survives_the_page_and_noise_gives_no_invalid_value),
		cmocka_unit_test(a_page_is_found_again_but_not_one_that_could_shrink),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
