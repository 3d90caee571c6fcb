#include "lib/policy/policy.h"
#include "tests/unit/unit.h"

#include <sys/stat.h>

#define SHIPPED_FILE "conf/defaults.conf" /* the tests run at the top of the source tree */
#define FACTS(...) (&(struct process_facts){ __VA_ARGS__ })

static struct policy_match match_file(const char *path, const struct process_facts *facts)
{
	AUTO_FREE_POLICY struct policy *policy = NULL;
	struct policy_error error;
	struct policy_match result;

	if (policy_load_file(path, &policy, &error) < 0)
		fail_msg("%s", error.text);
	const bool matched = policy_match(policy, facts, &result);
	assert_int_equal(matched, result.rules[0] != '\0');
	return result;
}

static struct policy_match match(const char *text, const struct process_facts *facts)
{
	return match_file(scratch_file("rules.conf", text), facts);
}

static struct policy_match match_rule(const char *conditions, const char *settings,
				      const struct process_facts *facts)
{
	char text[256];

	assert_true(FORMAT_INTO(text, "[Rule r]\n%s\n%s\n", conditions, settings));
	return match(text, facts);
}

static bool matches(const char *conditions, const struct process_facts *facts)
{
	return match_rule(conditions, "Share=30", facts).settings.values[SETTING_SHARE] == 3000;
}

static bool is_raised(const char *conditions, const struct process_facts *facts)
{
	return match_rule(conditions, "Priority=high", facts).settings.values[SETTING_PRIORITY] ==
	       PRIORITY_HIGH;
}

TEST(an_executable_matches_by_name_path_or_glob)
{
	const struct process_facts *facts = FACTS(.executable = "/opt/My App/bin/crunch");

	assert_true(matches("Executable=crunch", facts));
	assert_true(matches("Executable=other cr?n*", facts));
	assert_true(matches("Executable=\"/opt/My App/bin/crunch\"", facts));
	assert_true(matches("Executable=/opt/*", facts));
	assert_false(matches("Executable=runch Crunch bin *App*", facts));
	assert_false(matches("Executable=/usr/bin/crunch", facts));
	assert_true(matches("Executable=crunch", FACTS(.executable = "/usr/bin/crunch (deleted)")));
	assert_true(matches("Executable=* !firefox", FACTS(.executable = "/usr/bin/crunch")));
	assert_false(matches("Executable=* !firefox", FACTS(.executable = "/usr/lib/firefox")));
	assert_true(matches("Executable=* !/usr/bin/firefox",
			    FACTS(.executable = "/opt/crunch", .command_line = "/usr/bin/firefox")));
	assert_false(matches("Executable=!/opt/* crunch", FACTS(.executable = "/opt/crunch")));
	assert_false(matches("Executable=!firefox", FACTS(.executable = "/usr/bin/crunch")));
	assert_true(matches("Executable=a", FACTS(.executable = "a")));
}

TEST(a_command_line_matches_anywhere)
{
	const struct process_facts *facts = FACTS(.command_line = "python3 /home/a/train.py --epochs 3 #1");

	assert_true(matches("CommandLine=train.py", facts));
	assert_true(matches("CommandLine=python* --epochs", facts));
	assert_true(matches("CommandLine='3 #1' # a comment", facts));
	assert_false(matches("CommandLine=python3 train.py", facts));
}

TEST(users_units_and_devices_match)
{
	const struct gpu gpus[] = { { .name = "0000:00:02.0", .driver = "i915" },
				    { .name = "0000:0a:00.0", .driver = "amdgpu" } };
	const struct process_facts *facts =
		FACTS(.uid = 1000, .user = "ann", .unit = "user@1000.service",
		      .user_unit = "app-a\\x2db.service", .gpus = gpus, .gpu_count = 2);

	assert_true(matches("User=bob ann", facts));
	assert_true(matches("User=1000", facts));
	assert_false(matches("User=100 an 0", facts));
	assert_true(matches("Unit=user@*", facts));
	assert_true(matches("Unit=app-a\\x2db", facts));
	assert_false(matches("Unit=app", facts));
	assert_true(matches("Device=0A:00.0", facts));
	assert_true(matches("Device=00000000:0A:00.0", facts));
	assert_true(matches("Device=i915", facts));
	assert_false(matches("Device=0000:03:00.0 xe", facts));
}

TEST(every_key_must_match_and_an_unknown_fact_never_does)
{
	assert_true(matches("Executable=a\nUser=5", FACTS(.executable = "/a", .uid = 5)));
	assert_false(matches("Executable=a\nUser=5", FACTS(.executable = "/a", .uid = 6)));
	assert_false(matches("Executable=a\nUser=5", FACTS(.executable = "/b", .uid = 5)));
	assert_false(matches("Executable=*", FACTS(.uid = 5)));
	assert_false(matches("CommandLine=*", FACTS(.uid = 5)));
	assert_false(matches("User=ann", FACTS(.uid = 5)));
	assert_false(matches("Unit=*", FACTS(.uid = 5)));
	assert_false(matches("Device=*", FACTS(.uid = 5)));
}

TEST(high_needs_a_fact_that_a_user_cannot_fake)
{
	assert_true(is_raised("Executable=/bin/vr",
			      FACTS(.executable = "/bin/vr", .executable_is_trusted = true)));
	assert_false(is_raised("Executable=/bin/vr", FACTS(.executable = "/bin/vr")));
	assert_false(is_raised("User=0", FACTS(.uid = 0, .runs_set_user_id = true)));
	assert_true(is_raised("Unit=kiosk", FACTS(.unit = "kiosk.service")));
	assert_false(is_raised("Unit=kiosk", FACTS(.unit = "user@5.service", .user_unit = "kiosk.service")));
	assert_true(is_raised("Executable=vr\nUser=5", FACTS(.executable = "/tmp/vr", .uid = 5)));
	assert_false(is_raised(
		"Executable=vr\nUnit=kiosk",
		FACTS(.executable = "/bin/vr", .executable_is_trusted = true, .user_unit = "kiosk.service")));
}

/* Returns a fixed buffer. */
static const char *in_scratch(const char *start, const char *name)
{
	static char texts[2][PATH_MAX];
	AUTO_FREE char *directory = realpath(scratch_directory(), NULL);

	assert_true(FORMAT_INTO(texts[!*start], "%s%s/%s", start, directory, name));
	return texts[!*start];
}

TEST(a_link_is_followed_unless_others_can_change_it)
{
	static const char *const links[][2] = {
		{ "tool3", "opt[1]/tool" }, { "opt[1]", "current" },	    { "../real/tool3", "bin/tool" },
		{ "tool", "bin/chain" },    { "../bin/tool", "open/tool" }, { "../open/tool", "bin/detour" },
		{ "loop", "bin/loop" },
	};
	char real[PATH_MAX];

	scratch_file("opt[1]/tool3", "");
	scratch_file("bin/file", "");
	scratch_file("open/file", "");
	assert_int_equal(chmod(in_scratch("", "open"), 0777), 0);
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		assert_int_equal(symlink(links[i][0], in_scratch("", links[i][1])), 0);

	const struct process_facts *facts = FACTS(.executable = real, .executable_is_trusted = true);
	assert_true(FORMAT_INTO(real, "%s", in_scratch("", "opt[1]/tool3")));
	assert_true(matches(in_scratch("Executable=", "current/tool"), facts));
	assert_true(matches(in_scratch("Executable=", "/current/./t*"), facts));

	assert_true(FORMAT_INTO(real, "%s", in_scratch("", "real/tool3")));
	assert_true(is_raised(in_scratch("Executable=", "bin/chain"), facts));
	assert_false(matches(in_scratch("Executable=", "open/tool"), facts));
	assert_false(matches(in_scratch("Executable=", "bin/detour"), facts));
	assert_false(matches(in_scratch("Executable=", "bin/loop"), facts));
}

static bool matches_start(const char *conditions, const char *command_line, const char *search_path)
{
	const struct process_facts *facts =
		FACTS(.executable = "/usr/bin/python3.11", .executable_is_trusted = true,
		      .command_line = command_line, .directory = "/home/a", .search_path = search_path);

	if (strchr(conditions, '/') && !strchr(conditions, '*'))
		assert_false(is_raised(conditions, facts));
	return matches(conditions, facts);
}

TEST(a_program_also_matches_by_the_link_that_it_was_started_as)
{
	static const char rule[] = "Executable=/home/a/env/bin/python";

	assert_true(matches_start("Executable=python3", "python3 train.py", NULL));
	assert_true(matches_start("Executable=python3", "/opt/conda/bin/python3", NULL));
	assert_false(matches_start("Executable=python3", "python /bin/python3", NULL));
	assert_true(matches_start(rule, "/home/a/env/bin/python train.py", NULL));
	assert_true(matches_start(rule, "./env/bin/python train.py", NULL));
	assert_true(matches_start(rule, "python train.py", "/home/a/env/bin/:/usr/bin"));
	assert_false(matches_start(rule, "python train.py", "/usr/bin:/home/a/env/bin"));
	assert_false(matches_start(rule, "python3 train.py", "/home/a/env/bin"));
	assert_false(matches_start(rule, "other/env/bin/python", NULL));
	assert_false(matches_start("Executable=/home/a/env/bin/*", "ffmpeg", "/home/a/env/bin"));
}

TEST(the_later_value_wins_key_by_key)
{
	const struct policy_match result = match("[Rule a]\nExecutable=x\nShare=10\nCPUWeight=1\nIOWeight=1\n"
						 "[Rule b]\nExecutable=*\nShare=20\nCPUWeight=2\n"
						 "[Rule other]\nExecutable=y\nIOWeight=9\n"
						 "[Rule A]\nShare=30\n",
						 FACTS(.executable = "/x"));

	assert_string_equal(result.rules, "a, b");
	assert_int_equal(result.settings.values[SETTING_SHARE], 3000);
	assert_int_equal(result.settings.values[SETTING_CPU_WEIGHT], 2);
	assert_int_equal(result.settings.values[SETTING_IO_WEIGHT], 1);
	assert_string_equal(basename(result.settings.origins[SETTING_SHARE].text), "rules.conf:14");
	assert_false(settings_has(&result.settings, SETTING_PRIORITY));
}

TEST(an_empty_value_takes_back_an_earlier_one)
{
	assert_false(matches("Executable=a\nExecutable=\nExecutable=b", FACTS(.executable = "/a")));
	assert_true(matches("Executable=\nExecutable=b", FACTS(.executable = "/b")));
	assert_string_equal(match_rule("User=5", "Share=30\nShare=", FACTS(.uid = 5)).rules, "");
}

TEST(a_long_list_of_names_ends_in_dots)
{
	char text[8192], *end = text;

	for (int i = 1; i <= 100; i++)
		end += sprintf(end, "[Rule number %d]\nUser=5\nShare=%d\n", i, i);
	const struct policy_match result = match(text, FACTS(.uid = 5));

	assert_string_equal(strstr(result.rules, "..."), "...");
	assert_int_equal(result.settings.values[SETTING_SHARE], SHARE_FULL);
}

TEST(the_shipped_rules_lower_crunchers_and_nothing_else)
{
	static const char *const crunchers[] = {
		"/var/lib/boinc-client/projects/einstein.phys.uwm.edu/einsteinbinary_BRP7_0.17_x86_64",
		"/var/lib/boinc/slots/3/worker",
		"/home/ann/BOINC/projects/www.primegrid.com/genefer22g_linux64",
		"/var/lib/fah-client/cores/fahcore-22-lin-64bit/FahCore_22",
		"/usr/bin/hashcat",
		"/home/ann/xmrig-6.21/xmrig",
	};
	static const char *const others[] = {
		"/usr/bin/boinc",      "/usr/bin/boincmgr",  "/home/ann/BOINC/boinc",
		"/usr/bin/fah-client", "/usr/bin/darktable", "/home/ann/projects/hashcat/editor",
	};

	for (size_t i = 0; i < ARRAY_SIZE(crunchers); i++) {
		const struct policy_match result =
			match_file(SHIPPED_FILE, FACTS(.executable = crunchers[i]));

		assert_int_equal(result.settings.values[SETTING_PRIORITY], PRIORITY_LOW);
		assert_int_equal(result.settings.values[SETTING_DEMOTE], DEMOTE_SLICED);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_string_equal(match_file(SHIPPED_FILE, FACTS(.executable = others[i], .user = "boinc",
								   .unit = "boinc-client.service"))
					    .rules,
				    "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_executable_matches_by_name_path_or_glob),
		cmocka_unit_test(a_command_line_matches_anywhere),
		cmocka_unit_test(users_units_and_devices_match),
		cmocka_unit_test(every_key_must_match_and_an_unknown_fact_never_does),
		cmocka_unit_test(high_needs_a_fact_that_a_user_cannot_fake),
		cmocka_unit_test(a_link_is_followed_unless_others_can_change_it),
		cmocka_unit_test(a_program_also_matches_by_the_link_that_it_was_started_as),
		cmocka_unit_test(the_later_value_wins_key_by_key),
		cmocka_unit_test(an_empty_value_takes_back_an_earlier_one),
		cmocka_unit_test(a_long_list_of_names_ends_in_dots),
		cmocka_unit_test(the_shipped_rules_lower_crunchers_and_nothing_else),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
