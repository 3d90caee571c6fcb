#include "lib/policy/value.h"
#include "tests/unit/unit.h"

typedef const char *parser(const char *text, int64_t *ret);

static int64_t parsed(parser *parse, const char *text)
{
	int64_t value = -1;
	const char *cause = parse(text, &value);

	if (cause)
		fail_msg("'%s' %s", text, cause);
	return value;
}

static void assert_refused(parser *parse, const char *text, const char *expected)
{
	int64_t value = -1;
	const char *cause = parse(text, &value);

	if (!cause || !strstr(cause, expected))
		fail_msg("'%s' gave '%s', not '%s'", text, cause ?: "no refusal", expected);
	assert_int_equal(value, -1);
}

TEST(values_are_read_as_people_spell_them)
{
	assert_int_equal(parsed(parse_percent, "30"), 3000);
	assert_int_equal(parsed(parse_percent, " 12.5 % "), 1250);
	assert_int_equal(parsed(parse_duration, "1.5s"), 1500 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration, "4 MS"), 4 * NS_PER_MS);
	assert_int_equal(parsed(parse_duration, "1min 30s"), 90 * NS_PER_S);
	assert_int_equal(parsed(parse_duration, "250µs"), 250 * NS_PER_US);
	assert_int_equal(parsed(parse_duration, "0"), 0);
	assert_int_equal(parsed(parse_size, "1.5G"), 3 << 29);
	assert_int_equal(parsed(parse_size, "500 mib"), 500 << 20);
	assert_int_equal(parsed(parse_size, "4096"), 4096);
	assert_int_equal(parsed(parse_whole_number, "020"), 20);
}

TEST(what_strtold_alone_would_take_is_refused)
{
	static const char *const texts[] = { "", "-1", "+1", "1e3", "0x10", "inf", "nan", "." };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		assert_refused(parse_percent, texts[i], "not a percentage");
		assert_refused(parse_duration, texts[i], "not a time");
		assert_refused(parse_size, texts[i], "not a size");
		assert_refused(parse_whole_number, texts[i], "not a whole number");
	}
}

TEST(a_refusal_names_its_cause)
{
	assert_refused(parse_percent, "30%%", "not a percentage");
	assert_refused(parse_percent, "12,5", "not a percentage");
	assert_refused(parse_duration, "4", "no unit");
	assert_refused(parse_duration, "1min 30", "no unit");
	assert_refused(parse_duration, "4 weeks", "unknown unit");
	assert_refused(parse_duration, "99999999999d", "too large");
	assert_refused(parse_size, "1G 5M", "unknown unit");
	assert_refused(parse_size, "99999999T", "too large");
	assert_refused(parse_whole_number, "1.000", "not a whole number");
	assert_refused(parse_whole_number, "20%", "not a whole number");
}

TEST(names_are_found_in_any_case_and_past_gaps)
{
	static const char *const names[] = { NULL, "low", NULL, "high" };
	int64_t index = 0;

	assert_true(parse_name("HIGH", names, ARRAY_SIZE(names), &index));
	assert_int_equal(index, 3);
	assert_false(parse_name("lo", names, ARRAY_SIZE(names), &index));
}

TEST(values_are_written_in_the_largest_whole_unit)
{
	assert_string_equal(format_percent(1250).text, "12.5%");
	assert_string_equal(format_duration(120 * NS_PER_S).text, "2min");
	assert_string_equal(format_duration(1500 * NS_PER_MS).text, "1500ms");
	assert_string_equal(format_size(INT64_C(2) << 30).text, "2G");
	assert_string_equal(format_size(1025).text, "1025B");
	assert_string_equal(format_rough_duration(12345678).text, "12.3 ms");
	assert_string_equal(format_rough_duration(1234567890).text, "1.23 s");
}

TEST(what_is_written_reads_back_the_same)
{
	static const int64_t factors[] = { 1, 1000, 1 << 10, 1 << 20, NS_PER_MS, NS_PER_S, 60 * NS_PER_S };
	uint64_t seed = 1;

	for (int i = 0; i < 100000; i++) {
		const int64_t factor = factors[random_below(&seed, ARRAY_SIZE(factors))];
		const int64_t limit = INT64_C(1) << (1 + random_below(&seed, 61));
		const int64_t value = (int64_t)random_below(&seed, limit) / factor * factor;
		const int64_t hundredths = value % 100000000;

		assert_int_equal(parsed(parse_duration, format_duration(value).text), value);
		assert_int_equal(parsed(parse_size, format_size(value).text), value);
		assert_int_equal(parsed(parse_whole_number, format_whole_number(value).text), value);
		assert_int_equal(parsed(parse_percent, format_percent(hundredths).text), hundredths);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_are_read_as_people_spell_them),
		cmocka_unit_test(what_strtold_alone_would_take_is_refused),
		cmocka_unit_test(a_refusal_names_its_cause),
		cmocka_unit_test(names_are_found_in_any_case_and_past_gaps),
		cmocka_unit_test(values_are_written_in_the_largest_whole_unit),
		cmocka_unit_test(what_is_written_reads_back_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
