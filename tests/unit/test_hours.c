#include "lib/policy/hours.h"
#include "lib/policy/settings.h"
#include "tests/unit/unit.h"

static int64_t hours_of(const char *text)
{
	char cause[SETTING_CAUSE_SIZE];
	int64_t hours;

	return setting_info_parse(&setting_table[SETTING_HOURS], text, &hours, cause) ? hours : -1;
}

TEST(test_windows_are_read_as_people_write_them)
{
	static const char *const good[][2] = {
		{ "22:00-06:00", "22:00-06:00" },
		{ "22-6", "22:00-06:00" },
		{ " 9:30 - 17 \r\n", "09:30-17:00" },
		{ "18-0", "18:00-24:00" },
		{ "24-8", "00:00-08:00" },
		{ "0-24", "00:00-24:00" },
		{ "OFF", "off" },
	};
	static const char *const bad[] = { "",	      "22",	 "22-",	     "-6",	  "25-6",
					   "24:01-6", "22:60-6", "22:0-6",   "2200-0600", "6-6",
					   "24-0",    "22-6-7",	 "10pm-6am", "+1-2",	  "1:000-2" };

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		assert_string_equal(setting_format(SETTING_HOURS, hours_of(good[i][0])).text, good[i][1]);
		assert_int_equal(hours_of(good[i][1]), hours_of(good[i][0]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (hours_of(bad[i]) >= 0)
			fail_msg("\"%s\" was taken", bad[i]);
}

TEST(test_a_window_has_its_first_minute_and_not_its_last)
{
	for (int minute = 0; minute < MINUTES_PER_DAY; minute++) {
		assert_int_equal(hours_include(hours_of("22-6"), minute),
				 minute >= 22 * 60 || minute < 6 * 60);
		assert_int_equal(hours_include(hours_of("9:30-17"), minute),
				 minute >= 570 && minute < 17 * 60);
		assert_true(hours_include(hours_of("0-24"), minute) && hours_include(0, minute));
	}
}

static bool user_may(const char *imposed, const char *wanted)
{
	struct settings settings = settings_default(), request = settings_default();
	char cause[SETTING_CAUSE_SIZE];

	assert_true(settings_assign(&settings, SETTING_HOURS, imposed,
				    &(struct origin){ ORIGIN_ADMINISTRATOR, "" }, cause));
	assert_true(
		settings_assign(&request, SETTING_HOURS, wanted, &(struct origin){ ORIGIN_FLAG, "" }, cause));
	return settings_tighten(&settings, &request, cause);
}

TEST(test_a_user_stays_within_the_administrators_hours)
{
	assert_true(user_may("22-6", "22-6") && user_may("22-6", "23-1") && user_may("22-6", "1-6"));
	assert_true(user_may("0-24", "22-6") && user_may("off", "1-2"));
	assert_false(user_may("22-6", "12-13") || user_may("22-6", "5-7") || user_may("22-6", "5-23"));
	assert_false(user_may("22-6", "off"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_windows_are_read_as_people_write_them),
		cmocka_unit_test(test_a_window_has_its_first_minute_and_not_its_last),
		cmocka_unit_test(test_a_user_stays_within_the_administrators_hours),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
