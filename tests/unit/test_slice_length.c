/* How long slices are, given the displays, the user and the settings. */
#include "lib/supervision/slice_length.h"
#include "tests/unit/unit.h"

#define PANEL "0000:00:02.0"
#define DISCRETE "0000:01:00.0"

static struct settings settings;
static struct desktop desktop;
static struct slice_facts facts;

/* A laptop whose panel can do 144 Hz, and whose second GPU has no monitor. */
static int set_up(void **state __attribute__((unused)))
{
	settings = settings_default();
	desktop = (struct desktop){ .gpu_count = 2,
				    .gpus = { { PANEL, .display = { true, 144 } }, { .name = DISCRETE } } };
	facts = (struct slice_facts){ .desktop = &desktop };
	return 0;
}

static bool set(struct settings *target, enum setting setting, const char *text, enum origin_kind kind)
{
	char cause[SETTING_CAUSE_SIZE];

	return settings_assign(target, setting, text, &(struct origin){ kind, "a.conf:7" }, cause);
}

#define assert_slice(address, expected_us, expected_origin)                                                  \
	do {                                                                                                 \
		const struct slice slice = slice_choose(&settings, &facts, address);                         \
		assert_int_equal(slice.ns, (expected_us)*NS_PER_US);                                         \
		assert_string_equal(slice_describe(slice).text, expected_origin);                            \
	} while (0)

TEST(a_slice_is_never_more_than_a_seventh_of_a_frame_up_to_500_hz_nor_longer_at_a_higher_rate)
{
	for (unsigned hz = 10; hz <= 1000; hz++) {
		assert_in_range(slice_ns_at_rate(hz), SHORTEST_SLICE_NS, slice_ns_at_rate(hz - 1));
		assert_true(hz > 500 || slice_ns_at_rate(hz) <= NS_PER_S / hz / 7);
	}
	assert_int_equal(slice_ns_at_rate(1), LONG_SLICE_NS);
}

TEST(the_mode_that_is_set_counts_before_what_the_monitor_could_do)
{
	assert_slice(PANEL, 860, "the monitor's fastest mode of 144 Hz");
	desktop.session_hz = 60;
	assert_slice(PANEL, 2000, "the display's mode of 60 Hz");
	desktop.session_hz = desktop.gpus[0].display.highest_hz = 0;
	assert_slice(PANEL, 2000, "an assumed refresh rate of 60 Hz");
}

TEST(a_gpu_without_a_monitor_follows_the_display_only_while_it_may_render)
{
	assert_slice(DISCRETE, 30000, "the lack of a display");
	desktop.gpus[1].may_render = true;
	assert_slice(DISCRETE, 860, "the monitor's fastest mode of 144 Hz");
	desktop.gpus[0].display = (struct gpu_display){ 0 };
	assert_slice(DISCRETE, 30000, "the lack of a display");
}

TEST(a_gpu_with_a_slow_monitor_may_draw_for_a_fast_one)
{
	desktop.gpus[1].display = (struct gpu_display){ true, 60 };
	assert_slice(DISCRETE, 860, "the monitor's fastest mode of 144 Hz");
}

TEST(an_unknown_gpu_could_be_any_and_a_cpu_is_none)
{
	assert_slice("", 860, "the monitor's fastest mode of 144 Hz");
	assert_slice("0000:09:00.0", 860, "the monitor's fastest mode of 144 Hz");
	assert_slice("cpu", 2000, "an assumed refresh rate of 60 Hz");
	desktop = (struct desktop){ 0 };
	assert_slice("", 2000, "an assumed refresh rate of 60 Hz");
}

TEST(empty_seats_say_nothing_of_a_display_that_may_be_remote)
{
	facts.user = USER_NOT_AT_SEAT;
	assert_slice(PANEL, 30000, "the user being away");
	assert_slice("cpu", 2000, "an assumed refresh rate of 60 Hz");
	assert_true(set(&settings, SETTING_REFRESH_RATE, "59.94Hz", ORIGIN_FLAG));
	assert_slice(PANEL, 2000, "a stated refresh rate of 60 Hz");
	facts.user = USER_AWAY;
	assert_slice(PANEL, 30000, "the user being away");
}

TEST(a_length_that_is_set_holds_for_all_but_the_watchdog)
{
	facts.user = USER_AWAY;
	assert_true(set(&settings, SETTING_TIME_SLICE, "8ms", ORIGIN_FLAG));
	assert_slice(DISCRETE, 8000, "TimeSlice=");
	facts.longest_ns = 2 * NS_PER_MS;
	assert_slice(PANEL, 2000, "the watchdog, after a hang");
	assert_true(set(&settings, SETTING_TIME_SLICE, "Auto", ORIGIN_FLAG));
	facts.user = USER_PRESENT;
	assert_slice(PANEL, 860, "the monitor's fastest mode of 144 Hz");
	assert_false(set(&settings, SETTING_TIME_SLICE, "off", ORIGIN_FLAG));
	assert_false(set(&settings, SETTING_TIME_SLICE, "0", ORIGIN_FLAG));
}

TEST(each_device_gets_its_own_length_and_a_new_one_the_shortest)
{
	static struct page page;
	struct page_device *discrete = page_device(&page, 2, 0, DISCRETE, "");

	slices_write(&page, &settings, &facts);
	assert_int_equal(discrete->slice_ns, LONG_SLICE_NS);
	assert_int_equal(slice_of_device(&page, page_device(&page, 4, 1, "cpu", "")).ns, 860 * NS_PER_US);

	memset(page.devices, 0xee, sizeof(page.devices));
	assert_true(*slice_describe(slice_of_device(&page, discrete)).text);
	slices_write(&page, &settings, &facts);
	assert_int_equal(discrete->slice_ns, 860 * NS_PER_US);
}

static bool user_may(enum setting ruled, const char *rule, enum setting wanted, const char *text)
{
	struct settings bounds = settings_default(), request = settings_default();
	char cause[SETTING_CAUSE_SIZE];

	assert_true(set(&bounds, ruled, rule, ORIGIN_ADMINISTRATOR) &&
		    set(&request, wanted, text, ORIGIN_FLAG));
	return settings_tighten(&bounds, &request, cause);
}

TEST(a_user_cannot_get_longer_slices_than_the_administrator_gives)
{
	assert_true(user_may(SETTING_REFRESH_RATE, "144", SETTING_REFRESH_RATE, "240"));
	assert_false(user_may(SETTING_REFRESH_RATE, "144", SETTING_REFRESH_RATE, "60"));
	assert_false(user_may(SETTING_REFRESH_RATE, "144", SETTING_REFRESH_RATE, "auto"));
	assert_false(user_may(SETTING_REFRESH_RATE, "144", SETTING_TIME_SLICE, "1s"));
	assert_true(user_may(SETTING_REFRESH_RATE, "144", SETTING_TIME_SLICE, "500us"));
	assert_true(user_may(SETTING_REFRESH_RATE, "off", SETTING_TIME_SLICE, "20ms"));
	assert_false(user_may(SETTING_TIME_SLICE, "4ms", SETTING_TIME_SLICE, "auto"));
	assert_false(user_may(SETTING_TIME_SLICE, "auto", SETTING_TIME_SLICE, "1s"));
	assert_false(user_may(SETTING_TIME_SLICE, "auto", SETTING_REFRESH_RATE, "off"));
}

TEST(every_rate_is_written_as_it_was_read)
{
	for (int hundredths = 1000; hundredths <= 100000; hundredths++) {
		char text[32];
		int64_t period_ns;

		snprintf(text, sizeof(text), "%.10gHz", hundredths / 100.0);
		assert_null(parse_refresh_rate(text, &period_ns));
		assert_string_equal(format_refresh_rate(period_ns).text, text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(
			a_slice_is_never_more_than_a_seventh_of_a_frame_up_to_500_hz_nor_longer_at_a_higher_rate,
			set_up),
		cmocka_unit_test_setup(the_mode_that_is_set_counts_before_what_the_monitor_could_do, set_up),
		cmocka_unit_test_setup(a_gpu_without_a_monitor_follows_the_display_only_while_it_may_render,
				       set_up),
		cmocka_unit_test_setup(a_gpu_with_a_slow_monitor_may_draw_for_a_fast_one, set_up),
		cmocka_unit_test_setup(an_unknown_gpu_could_be_any_and_a_cpu_is_none, set_up),
		cmocka_unit_test_setup(empty_seats_say_nothing_of_a_display_that_may_be_remote, set_up),
		cmocka_unit_test_setup(a_length_that_is_set_holds_for_all_but_the_watchdog, set_up),
		cmocka_unit_test_setup(each_device_gets_its_own_length_and_a_new_one_the_shortest, set_up),
		cmocka_unit_test_setup(a_user_cannot_get_longer_slices_than_the_administrator_gives, set_up),
		cmocka_unit_test_setup(every_rate_is_written_as_it_was_read, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
