#include "lib/policy/settings.h"
#include "tests/unit/unit.h"

#include <errno.h>

static char cause[SETTING_CAUSE_SIZE];

static struct settings with(enum setting setting, const char *text, enum origin_kind kind)
{
	const struct origin origin = { kind, "a.conf:7" };
	struct settings settings = settings_default();

	assert_true(settings_assign(&settings, setting, text, &origin, cause));
	return settings;
}

static bool user_may(enum setting setting, const char *ruled, enum origin_kind kind, const char *wanted)
{
	const struct settings before = with(setting, ruled, kind),
			      request = with(setting, wanted, ORIGIN_FLAG);
	struct settings after = before;
	const bool taken = settings_tighten(&after, &request, cause);

	assert_int_equal(after.values[setting], (taken ? &request : &before)->values[setting]);
	assert_int_equal(after.origins[setting].kind, taken ? ORIGIN_FLAG : kind);
	return taken;
}

TEST(every_setting_takes_its_bounds_and_its_default)
{
	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		const struct setting_info *info = &setting_table[i];
		const int64_t values[] = { info->min, info->max, info->default_value };

		assert_int_equal(setting_find(info->key), i);
		for (size_t j = 0; j < ARRAY_SIZE(values); j++)
			assert_int_equal(with(i, setting_format(i, values[j]).text, ORIGIN_FLAG).values[i],
					 values[j]);
	}
	assert_int_equal(setting_find("timeslice"), SETTING_TIME_SLICE);
	assert_int_equal(setting_find("time-slice"), -ENOENT);
}

TEST(a_refused_value_changes_nothing)
{
	static const struct {
		enum setting setting;
		const char *text, *cause;
	} cases[] = {
		{ SETTING_SHARE, "0", "is out of range; use 1% to 100%" },
		{ SETTING_SHARE, "101", "is out of range; use 1% to 100%" },
		{ SETTING_CPU_WEIGHT, "10001", "is out of range; use 1 to 10000, or off" },
		{ SETTING_MEMORY_MAX, "0", "is out of range; use 1M to 1024T, or off" },
		{ SETTING_MEMORY_MAX, "512", "is out of range; use 1M to 1024T, or off" },
		{ SETTING_PRIORITY, "off", "is not a priority; use idle, low, normal or high" },
		{ SETTING_DEMOTE, "yes", "is not known; use sliced or always" },
	};
	const struct origin origin = { ORIGIN_FLAG, "--flag" };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const enum setting setting = cases[i].setting;
		struct settings settings = settings_default();

		assert_false(settings_assign(&settings, setting, cases[i].text, &origin, cause));
		assert_string_equal(cause, cases[i].cause);
		assert_false(settings_has(&settings, setting));
		assert_int_equal(settings.values[setting], setting_table[setting].default_value);
	}
}

TEST(a_user_only_tightens_what_the_administrator_set)
{
	assert_true(user_may(SETTING_SHARE, "30", ORIGIN_ADMINISTRATOR, "20"));
	assert_true(user_may(SETTING_SHARE, "30", ORIGIN_ADMINISTRATOR, "30"));
	assert_false(user_may(SETTING_SHARE, "30", ORIGIN_ADMINISTRATOR, "31"));
	assert_string_equal(cause, "Share=31% would loosen Share=30%, which is set in a.conf:7");
	assert_false(user_may(SETTING_MEMORY_MAX, "1G", ORIGIN_ADMINISTRATOR, "off"));
	assert_true(user_may(SETTING_MEMORY_MAX, "off", ORIGIN_ADMINISTRATOR, "1G"));
	assert_false(user_may(SETTING_PRIORITY, "low", ORIGIN_ADMINISTRATOR, "normal"));
}

TEST(a_user_may_loosen_a_shipped_default_but_never_to_high)
{
	assert_true(user_may(SETTING_SHARE, "30", ORIGIN_SHIPPED, "100"));
	assert_true(user_may(SETTING_PRIORITY, "low", ORIGIN_SHIPPED, "normal"));
	assert_false(user_may(SETTING_PRIORITY, "low", ORIGIN_SHIPPED, "high"));
	assert_false(user_may(SETTING_PRIORITY, "normal", ORIGIN_NONE, "high"));
	assert_non_null(strstr(cause, "for the administrator"));
	assert_true(user_may(SETTING_PRIORITY, "high", ORIGIN_ADMINISTRATOR, "high"));
}

TEST(the_rest_of_a_refused_request_is_taken)
{
	const struct settings weight = with(SETTING_CPU_WEIGHT, "5", ORIGIN_COMMAND);
	struct settings settings = with(SETTING_SHARE, "30", ORIGIN_ADMINISTRATOR);
	struct settings request = with(SETTING_SHARE, "90", ORIGIN_COMMAND);

	settings_override(&request, &weight);
	assert_false(settings_tighten(&settings, &request, cause));
	assert_int_equal(settings.values[SETTING_SHARE], 3000);
	assert_int_equal(settings.values[SETTING_CPU_WEIGHT], 5);

	settings_override(&settings, &request);
	assert_int_equal(settings.values[SETTING_SHARE], 9000);
	assert_false(settings_has(&settings, SETTING_TIME_SLICE));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_setting_takes_its_bounds_and_its_default),
		cmocka_unit_test(a_refused_value_changes_nothing),
		cmocka_unit_test(a_user_only_tightens_what_the_administrator_set),
		cmocka_unit_test(a_user_may_loosen_a_shipped_default_but_never_to_high),
		cmocka_unit_test(the_rest_of_a_refused_request_is_taken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
