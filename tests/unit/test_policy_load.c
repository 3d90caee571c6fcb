#include "lib/policy/policy.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/stat.h>

static struct policy_error error;

static struct policy *load_text(const char *text)
{
	struct policy *policy = NULL;

	policy_load_file(scratch_file("a.conf", text), &policy, &error);
	return policy;
}

static int load_tree(const char *name, struct policy **ret)
{
	char directory[PATH_MAX], shipped[PATH_MAX];

	assert_true(FORMAT_INTO(directory, "%s/%s", scratch_directory(), name));
	assert_true(FORMAT_INTO(shipped, "%s/defaults.conf", directory));
	return policy_load(&(struct policy_paths){ shipped, directory }, ret, &error);
}

static char *normal_form(const struct policy *policy)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!policy)
		fail_msg("%s", error.text);
	policy_print(policy, out);
	fclose(out);
	return text;
}

TEST(files_are_read_in_order_and_values_know_their_origin)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;
	struct policy_match match;

	scratch_file("order/defaults.conf",
		     "[Rule r]\nUser=5\nPriority=low\nShare=1\nCPUWeight=1\nIOWeight=1\n");
	scratch_file("order/gpunice.conf", "[Rule r]\nShare=2\nCPUWeight=2\n[Scheduler]\nJobTimeout=3s\n");
	scratch_file("order/conf.d/9.conf", "[Rule r]\nIOWeight=4\n");
	scratch_file("order/conf.d/10.conf", "[Rule r]\nCPUWeight=3\nIOWeight=3\n");
	scratch_file("order/conf.d/9.conf.dpkg-old", "junk");
	scratch_file("order/conf.d/.#9.conf", "junk");
	assert_int_equal(load_tree("order", &policy), 0);

	assert_true(policy_match(policy, &(struct process_facts){ .uid = 5 }, &match));
	assert_int_equal(match.settings.origins[SETTING_PRIORITY].kind, ORIGIN_SHIPPED);
	assert_int_equal(match.settings.origins[SETTING_SHARE].kind, ORIGIN_ADMINISTRATOR);
	assert_string_equal(basename(match.settings.origins[SETTING_SHARE].text), "gpunice.conf:2");
	assert_int_equal(match.settings.values[SETTING_CPU_WEIGHT], 3);
	assert_int_equal(match.settings.values[SETTING_IO_WEIGHT], 4);
	assert_int_equal(policy_global(policy, GLOBAL_TIMEOUTS + GPU_TIMEOUT_JOB)->value, 3 * NS_PER_S);
	assert_int_equal(policy_global(policy, GLOBAL_TIMEOUTS + GPU_TIMEOUT_PREEMPT)->value, 0);
}

TEST(missing_files_make_a_policy_that_touches_nothing)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;

	assert_int_equal(load_tree("missing", &policy), 0);
	AUTO_FREE char *text = normal_form(policy);
	assert_string_equal(text, "");
	assert_int_equal(policy_global(policy, GLOBAL_COMPOSITOR_PRIORITY)->value, PRIORITY_NORMAL);
}

TEST(a_mistake_costs_only_its_own_file_and_the_leave_to_end_jobs)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;
	struct policy_match match;

	scratch_file("bad/gpunice.conf", "[Rule first]\nUser=5\nShare=20\nHangTimeout=1s\n");
	scratch_file("bad/conf.d/a.conf", "[Rule r]\nUser=5\nIOWeight=1\nShare=none\n");
	scratch_file("bad/conf.d/b.conf", "[Rule r]\nShare=1\n[Rule later]\nUser=5\nCPUWeight=7\n");
	scratch_file("bad/conf.d/c.conf", "[Watchdog]\nRebnd=never\n");
	assert_int_equal(load_tree("bad", &policy), -EINVAL);
	assert_non_null(strstr(error.text, "/bad/conf.d/a.conf:4: Share= 'none' is not a percentage"));
	assert_ptr_equal(error.text + error.place_length, strstr(error.text, ": Share="));

	assert_true(policy_match(policy, &(struct process_facts){ .uid = 5 }, &match));
	assert_string_equal(match.rules, "first, later");
	assert_int_equal(match.settings.values[SETTING_SHARE], 2000);
	assert_false(settings_has(&match.settings, SETTING_HANG_TIMEOUT));
	assert_int_equal(policy_global(policy, GLOBAL_RECOVERY)->value, RECOVERY_HOLD);
}

TEST(a_mistake_leaves_a_watchdog_that_only_logs_as_it_is)
{
	AUTO_FREE_POLICY struct policy *policy = load_text("[Watchdog]\nRecovery=log\n");

	policy_mark_flawed(policy);
	assert_int_equal(policy_global(policy, GLOBAL_RECOVERY)->value, RECOVERY_LOG);
}

TEST(a_drop_in_cannot_weaken_the_identity_behind_high)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;

	scratch_file("weak/gpunice.conf", "[Rule vr]\nExecutable=/usr/bin/vr\nPriority=high\n");
	scratch_file("weak/conf.d/a.conf", "\n[Rule vr]\nExecutable=vr\n");
	assert_int_equal(load_tree("weak", &policy), -EINVAL);
	assert_non_null(strstr(error.text, "a.conf:2: any user could match"));
}

TEST(a_pipe_among_the_drop_ins_does_not_block)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;
	const char *path = scratch_file("pipe/conf.d/a.conf", "");

	assert_int_equal(unlink(path), 0);
	assert_int_equal(mkfifo(path, 0600), 0);
	assert_int_equal(load_tree("pipe", &policy), 0);
}

static void write_random_rules(uint64_t *seed, char *end)
{
	static const char *const keys[] = { "Share", "CPUWeight", "IOWeight" };

	for (int section = 0; section < 8; section++) {
		const int rule = (int)random_below(seed, 4);

		end += sprintf(end, "[Rule r%d]\nUser=%d\n", rule, (int)random_below(seed, 4));
		for (uint64_t n = random_below(seed, 4); n > 0; n--) {
			const int value = (int)random_below(seed, 10);

			end += sprintf(end, "%s=%.0d\n", keys[random_below(seed, ARRAY_SIZE(keys))], value);
		}
	}
}

TEST(the_normal_form_is_the_same_policy)
{
	uint64_t seed = 1;

	for (int i = 0; i < 500; i++) {
		char text[2048];

		write_random_rules(&seed, text);
		AUTO_FREE_POLICY struct policy *first = load_text(text);
		AUTO_FREE char *printed = normal_form(first);
		AUTO_FREE_POLICY struct policy *second = load_text(printed);
		AUTO_FREE char *printed_again = normal_form(second);

		assert_string_equal(printed, printed_again);
		for (uid_t uid = 0; uid < 4; uid++) {
			struct policy_match a, b;

			policy_match(first, &(struct process_facts){ .uid = uid }, &a);
			policy_match(second, &(struct process_facts){ .uid = uid }, &b);
			assert_memory_equal(a.settings.values, b.settings.values, sizeof(a.settings.values));
			assert_string_equal(a.rules, b.rules);
		}
	}
}

TEST(odd_patterns_are_refused_or_survive_the_normal_form)
{
	static const char *const keys[] = { "Executable", "CommandLine", "User", "Unit", "Device" };
	static const char alphabet[] = "\"\"''  \taA0#;,\\/*[].:=";
	uint64_t seed = 1;
	int accepted = 0;

	for (int i = 0; i < 10000; i++) {
		char value[10] = "", text[64];

		for (uint64_t n = 1 + random_below(&seed, sizeof(value) - 1); n > 0; n--)
			value[n - 1] = alphabet[random_below(&seed, strlen(alphabet))];
		assert_true(FORMAT_INTO(text, "[Rule r]\n%s=%s\n", keys[i % ARRAY_SIZE(keys)], value));
		AUTO_FREE_POLICY struct policy *first = load_text(text);
		if (!first)
			continue;
		AUTO_FREE char *printed = normal_form(first);
		AUTO_FREE_POLICY struct policy *second = load_text(printed);
		AUTO_FREE char *printed_again = normal_form(second);

		assert_string_equal(printed, printed_again);
		accepted++;
	}
	assert_in_range(accepted, 1000, 9000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_are_read_in_order_and_values_know_their_origin),
		cmocka_unit_test(missing_files_make_a_policy_that_touches_nothing),
		cmocka_unit_test(a_mistake_costs_only_its_own_file_and_the_leave_to_end_jobs),
		cmocka_unit_test(a_mistake_leaves_a_watchdog_that_only_logs_as_it_is),
		cmocka_unit_test(a_drop_in_cannot_weaken_the_identity_behind_high),
		cmocka_unit_test(a_pipe_among_the_drop_ins_does_not_block),
		cmocka_unit_test(the_normal_form_is_the_same_policy),
		cmocka_unit_test(odd_patterns_are_refused_or_survive_the_normal_form),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
