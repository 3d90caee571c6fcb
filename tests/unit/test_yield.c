#include "kernels/control/share.h"
#include "lib/policy/yield.h"
#include "service/yield/battery.h"
#include "tests/unit/unit.h"

#include <limits.h>

#define NOW_NS (1000 * NS_PER_S)

static char cause[SETTING_CAUSE_SIZE];

/* From "Key=value Key=value". */
static struct settings parse(const char *text, enum origin_kind kind)
{
	AUTO_FREE char *copy = strdup(text);
	struct settings settings = settings_default();

	for (char *rest = copy, *value; (value = strsep(&rest, " ")) && *value;) {
		const int setting = setting_find(strsep(&value, "="));

		assert_true(setting >= 0);
		assert_true(settings_assign(&settings, setting, value, &(struct origin){ kind, "a.conf:1" },
					    cause));
	}
	return settings;
}

static struct presence idle_for(int64_t seconds)
{
	return (struct presence){ PRESENCE_IDLE, NOW_NS - seconds * NS_PER_S };
}

TEST(the_share_follows_the_facts)
{
	const struct presence active = { PRESENCE_ACTIVE, 0 }, away = idle_for(300);
	const struct {
		const char *settings;
		struct yield_facts facts;
		int percent;
		enum yield_cause cause;
	} cases[] = {
		{ "Priority=low Share=30",
		  { .presence = away, .has_rival = true, .is_on_battery = true },
		  30,
		  CAUSE_SETTING },
		{ "Priority=idle", { .presence = active }, 5, CAUSE_PRESENT },
		{ "Priority=idle", { .presence = { PRESENCE_UNKNOWN, 0 } }, 5, CAUSE_PRESENT },
		{ "Priority=idle", { .presence = { PRESENCE_INHIBITED, 0 } }, 5, CAUSE_PRESENT },
		{ "Priority=idle", { .presence = idle_for(299) }, 5, CAUSE_PRESENT },
		{ "Priority=idle", { .presence = away }, 100, CAUSE_AWAY },
		{ "Priority=idle AwayAfter=1h", { .presence = away }, 5, CAUSE_PRESENT },
		{ "Priority=idle AwayAfter=1d", { .presence = { PRESENCE_NOBODY, 0 } }, 100, CAUSE_AWAY },
		{ "Priority=idle", { .presence = away, .has_rival = true }, 5, CAUSE_RIVAL },
		{ "Priority=idle Share=2", { .presence = active }, 2, CAUSE_PRESENT },
		{ "Priority=idle Share=40", { .presence = away }, 40, CAUSE_AWAY },
		{ "Share=30 ShareWhenAway=90", { .presence = active }, 30, CAUSE_PRESENT },
		{ "Share=30 ShareWhenAway=90", { .presence = away }, 90, CAUSE_AWAY },
		{ "Share=30 ShareWhenAway=90", { .presence = away, .has_rival = true }, 30, CAUSE_RIVAL },
		{ "ShareWhenAway=10", { .presence = away, .has_rival = true }, 10, CAUSE_AWAY },
		{ "ShareWhenAway=90 ShareOnBattery=20",
		  { .presence = away, .is_on_battery = true },
		  20,
		  CAUSE_BATTERY },
		{ "Share=10 ShareOnBattery=20", { .is_on_battery = true }, 10, CAUSE_SETTING },
		{ "Hours=22-6 Share=30", { .is_off_hours = true }, 5, CAUSE_HOURS },
		{ "Hours=22-6 Share=30", { .is_off_hours = false }, 30, CAUSE_SETTING },
		{ "ShareOnBattery=20", { .is_on_battery = false }, 100, CAUSE_SETTING },
		{ "ShareWhenAway=90", { .presence = away, .caps = { 4000, 6000 } }, 40, CAUSE_TEMPERATURE },
		{ "ShareWhenAway=90", { .presence = away, .caps = { 6000, 4000 } }, 40, CAUSE_POWER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct settings settings = parse(cases[i].settings, ORIGIN_FLAG);
		struct yield_facts facts = cases[i].facts;

		facts.now_ns = NOW_NS;
		const struct yield yield = yield_decide(&settings, &facts);
		if (yield.share != cases[i].percent * 100 || yield.cause != cases[i].cause)
			fail_msg("case %zu gives %d for cause %d", i, yield.share, yield.cause);
	}
}

static struct settings random_settings(uint64_t *seed, enum origin_kind kind)
{
	static const char *const choices[][4] = {
		{ "", "", "Priority=idle ", "Priority=low " },
		{ "", "", "Share=10 ", "Share=50 " },
		{ "", "ShareWhenAway=2 ", "ShareWhenAway=100 ", "ShareWhenAway=off " },
		{ "", "", "AwayAfter=1min ", "AwayAfter=10min " },
		{ "", "ShareOnBattery=3 ", "ShareOnBattery=80 ", "ShareOnBattery=off " },
	};
	char text[256], *end = text;

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
		end = stpcpy(end, choices[i][random_below(seed, 4)]);
	return parse(text, kind);
}

TEST(whatever_a_user_asks_for_the_share_is_never_above_the_administrators)
{
	uint64_t seed = 1;

	for (int i = 0; i < 50000; i++) {
		const struct settings imposed = random_settings(&seed, ORIGIN_ADMINISTRATOR),
				      request = random_settings(&seed, ORIGIN_FLAG);
		const struct yield_facts facts = { NOW_NS, idle_for((int64_t)random_below(&seed, 800)),
						   .has_rival = random_below(&seed, 2),
						   .is_on_battery = random_below(&seed, 2) };
		struct settings mine = imposed;

		settings_tighten(&mine, &request, cause);
		if (yield_decide(&mine, &facts).share > yield_decide(&imposed, &facts).share)
			fail_msg("case %d", i);
	}
}

static bool user_may(const char *ruled, enum origin_kind kind, const char *wanted)
{
	const struct settings request = parse(wanted, ORIGIN_FLAG);
	struct settings settings = parse(ruled, kind);

	return settings_tighten(&settings, &request, cause);
}

TEST(a_user_may_still_tighten_and_choose_what_nobody_has_set)
{
	assert_true(user_may("", ORIGIN_ADMINISTRATOR, "Share=10 ShareWhenAway=100 AwayAfter=10s"));
	assert_true(user_may("Share=30 Priority=idle", ORIGIN_SHIPPED, "ShareWhenAway=100 AwayAfter=10s"));
	assert_true(user_may("Share=30", ORIGIN_ADMINISTRATOR, "Share=5 ShareWhenAway=30 AwayAfter=10s"));
	assert_true(user_may("Share=30 ShareWhenAway=80", ORIGIN_ADMINISTRATOR,
			     "ShareWhenAway=off AwayAfter=1h"));
	assert_true(user_may("Priority=low TemperatureMax=80", ORIGIN_ADMINISTRATOR,
			     "Priority=idle TemperatureMax=70"));
	assert_false(user_may("Share=30", ORIGIN_ADMINISTRATOR, "Share=5 ShareWhenAway=31"));
	assert_string_equal(cause, "ShareWhenAway=31% would loosen Share=30%, which is set in a.conf:1");
	assert_false(user_may("Priority=idle Demote=always", ORIGIN_ADMINISTRATOR, "Demote=sliced"));
	assert_false(user_may("PowerMax=100", ORIGIN_ADMINISTRATOR, "PowerMax=off"));
}

TEST(degrees_and_watts_are_read_as_people_write_them)
{
	static const char *const degrees[] = { "75", "75C", "75 c", "75°C", " 75.0 °C " },
				 *const watts[] = { "75", "75W", "75 w", "75 Watts" },
				 *const neither[] = { "",	"167F", "75K", "-75",  "75%",
						      "75 C W", "75mW", "0",   "75000" };
	int64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(degrees); i++)
		assert_true(setting_info_parse(&setting_table[SETTING_TEMPERATURE_MAX], degrees[i], &value,
					       cause) &&
			    value == 75000);
	for (size_t i = 0; i < ARRAY_SIZE(watts); i++)
		assert_true(setting_info_parse(&setting_table[SETTING_POWER_MAX], watts[i], &value, cause) &&
			    value == 75000000);
	for (size_t i = 0; i < ARRAY_SIZE(neither); i++)
		assert_false(
			setting_info_parse(&setting_table[SETTING_TEMPERATURE_MAX], neither[i], &value,
					   cause) ||
			setting_info_parse(&setting_table[SETTING_POWER_MAX], neither[i], &value, cause));
}

TEST(a_seat_is_in_use_unless_it_is_known_not_to_be)
{
	const struct presence none = { PRESENCE_NOBODY, 0 }, blind = { PRESENCE_UNKNOWN, 0 },
			      active = { PRESENCE_ACTIVE, 0 };

	assert_int_equal(presence_at_seat(SEAT_VACANT, none, false, 0).state, PRESENCE_NOBODY);
	assert_int_equal(presence_at_seat(SEAT_VACANT, none, true, 0).state, PRESENCE_UNKNOWN);
	assert_int_equal(presence_at_seat(SEAT_GREETER, active, true, 0).state, PRESENCE_NOBODY);
	assert_int_equal(presence_at_seat(SEAT_TEXT, none, false, 0).state, PRESENCE_NOBODY);
	assert_int_equal(presence_at_seat(SEAT_TEXT, blind, true, 0).state, PRESENCE_UNKNOWN);
	assert_int_equal(presence_at_seat(SEAT_TEXT, active, false, 0).state, PRESENCE_ACTIVE);
	assert_int_equal(presence_at_seat(SEAT_DESKTOP, none, false, 0).state, PRESENCE_UNKNOWN);
	assert_int_equal(presence_at_seat(SEAT_DESKTOP, idle_for(900), true, NOW_NS).since_ns, NOW_NS);
	assert_int_equal(presence_combine(idle_for(900), blind).state, PRESENCE_UNKNOWN);
	assert_int_equal(presence_combine(idle_for(900), idle_for(5)).since_ns, idle_for(5).since_ns);
	assert_int_equal(presence_combine(idle_for(5), none).since_ns, idle_for(5).since_ns);
}

/* Kernels of a second that cannot be cut, under a governor that moves the share ten times as often. */
TEST(a_share_that_keeps_changing_still_holds)
{
	_Atomic int64_t paid_until_ns = NOW_NS;
	int64_t busy_ns = 0;
	int share = 2000;

	for (int64_t now = NOW_NS; now < NOW_NS + 1000 * NS_PER_S; now += 100 * NS_PER_MS) {
		const int old_share = share;

		share = 4020 - share;
		paid_until_ns = yield_reprice(paid_until_ns, old_share, share, DEFAULT_SLICE_NS, now);
		if (paid_until_ns <= now + NS_PER_MS) {
			share_book(&paid_until_ns, share, NS_PER_S, now);
			busy_ns += NS_PER_S;
		}
	}
	assert_in_range(busy_ns / NS_PER_S, 190, 205);
}

TEST(a_debt_ends_at_full_speed_and_survives_any_clock)
{
	assert_int_equal(
		yield_reprice(NOW_NS + NS_PER_S, SHARE_TRICKLE, SHARE_FULL, DEFAULT_SLICE_NS, NOW_NS),
		NOW_NS);
	assert_int_equal(yield_reprice(INT64_MIN, SHARE_FULL, SHARE_TRICKLE, DEFAULT_SLICE_NS, NOW_NS),
			 NOW_NS + 76 * NS_PER_MS);
	assert_true(yield_reprice(INT64_MAX, SHARE_FULL, 100, 60 * NS_PER_S, NOW_NS) > NOW_NS);
}

/* From "SUPPLY/ATTRIBUTE=value ...". */
static bool is_on_battery(const char *text)
{
	static int trees;
	AUTO_FREE char *copy = strdup(text);
	char path[PATH_MAX];

	trees++;
	for (char *rest = copy, *value; (value = strsep(&rest, " ")) && *value;) {
		assert_true(FORMAT_INTO(path, "%d/%s", trees, strsep(&value, "=")));
		scratch_file(path, value);
	}
	assert_true(FORMAT_INTO(path, "%s/%d", scratch_directory(), trees));
	return battery_is_in_use(path);
}

#define DRAINING "BAT0/type=Battery\n BAT0/status=Discharging\n "

TEST(only_the_machines_own_battery_counts)
{
	assert_false(is_on_battery(""));
	assert_false(is_on_battery("AC/type=Mains AC/online=0"));
	assert_false(is_on_battery(DRAINING "BAT0/scope=Device"));
	assert_false(is_on_battery(DRAINING "AC/type=Mains AC/online=1\n"));
	assert_false(is_on_battery("BAT0/type=Battery BAT0/status=Charging"));
	assert_true(is_on_battery(DRAINING "AC/type=Mains AC/online=0 BAT1/type=Battery BAT1/status=Full"));
	assert_true(is_on_battery(DRAINING "usb/type=USB usb/online=1"));
	assert_true(is_on_battery("ups/type=UPS ups/status=Discharging AC/type=Mains AC/online=1"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_share_follows_the_facts),
		cmocka_unit_test(whatever_a_user_asks_for_the_share_is_never_above_the_administrators),
		cmocka_unit_test(a_user_may_still_tighten_and_choose_what_nobody_has_set),
		cmocka_unit_test(degrees_and_watts_are_read_as_people_write_them),
		cmocka_unit_test(a_seat_is_in_use_unless_it_is_known_not_to_be),
		cmocka_unit_test(a_share_that_keeps_changing_still_holds),
		cmocka_unit_test(a_debt_ends_at_full_speed_and_survives_any_clock),
		cmocka_unit_test(only_the_machines_own_battery_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
