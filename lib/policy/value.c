#include "lib/policy/value.h"

#include "base/base.h"

#include <ctype.h>
#include <strings.h>

#define LARGEST_VALUE 0x1p62

struct unit {
	const char *names; /* the first is the one that we print */
	int64_t factor;
};

/* Largest first, and ended by an entry without names. */
static const struct unit time_units[] = {
	{ "d day days", 86400 * NS_PER_S },
	{ "h hr hour hours", 3600 * NS_PER_S },
	{ "min m minute minutes", 60 * NS_PER_S },
	{ "s sec second seconds", NS_PER_S },
	{ "ms msec", NS_PER_MS },
	{ "us usec µs μs", NS_PER_US },
	{ "ns nsec", 1 },
	{ 0 },
};

static const struct unit size_units[] = {
	{ "T TB TiB", INT64_C(1) << 40 },
	{ "G GB GiB", 1 << 30 },
	{ "M MB MiB", 1 << 20 },
	{ "K KB KiB", 1 << 10 },
	{ "B", 1 },
	{ 0 },
};

static const struct unit temperature_units[] = { { "C °C ºC", 1000 }, { 0 } };
static const struct unit rate_units[] = { { "Hz", 100 }, { 0 } };
static const struct unit power_units[] = { { "W watt watts", 1000000 }, { 0 } };

static const char *skip_space(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/*
 * Digits with an optional fraction. strtold() alone would also take signs, exponents, "inf" and hex. A plain
 * double would lose nanoseconds from 104 days on.
 */
static bool take_number(const char **text, long double *ret)
{
	const char *start = skip_space(*text);
	char *end;

	*ret = strtold(start, &end);
	*text = skip_space(end);
	return end > start && (size_t)(end - start) <= strspn(start, "0123456789.");
}

/* Returns the factor, or 0 if the text does not start with one of the units. */
static int64_t take_unit(const char **text, const struct unit *units)
{
	const size_t length = strcspn(*text, "0123456789. \t\r\n");

	for (; units->names; units++)
		for (const char *name = units->names; *name; name = skip_space(name + strcspn(name, " ")))
			if (length == strcspn(name, " ") && strncasecmp(name, *text, length) == 0) {
				*text = skip_space(*text + length);
				return units->factor;
			}
	return 0;
}

static const char *round_into(long double value, int64_t *ret)
{
	if (value >= LARGEST_VALUE)
		return "is too large";
	*ret = (int64_t)(value + 0.5); /* NOLINT(bugprone-incorrect-roundings): never negative */
	return NULL;
}

const char *parse_percent(const char *text, int64_t *ret_hundredths)
{
	long double number;

	if (!take_number(&text, &number) || *skip_space(text + (*text == '%')) != '\0')
		return "is not a percentage; write it like 30 or 30%";
	return round_into(number * 100, ret_hundredths);
}

const char *parse_duration(const char *text, int64_t *ret_ns)
{
	long double number, total = 0;

	do {
		if (!take_number(&text, &number))
			return "is not a time; write it like 4ms, 1.5s or 2min";
		/* systemd would read 4 as seconds, where a time slice is surely meant in milliseconds. */
		if (*text == '\0' && number > 0)
			return "has no unit; add us, ms, s, min or h";
		const int64_t factor = *text ? take_unit(&text, time_units) : 1;
		if (factor == 0)
			return "has an unknown unit; use us, ms, s, min or h";
		total += number * (long double)factor;
	} while (*text);
	return round_into(total, ret_ns);
}

const char *parse_size(const char *text, int64_t *ret_bytes)
{
	long double number;

	if (!take_number(&text, &number))
		return "is not a size; write it like 500M or 2G";
	const int64_t factor = *text ? take_unit(&text, size_units) : 1;
	if (factor == 0 || *text)
		return "has an unknown unit; use K, M, G or T";
	return round_into(number * (long double)factor, ret_bytes);
}

/* For a value that has one unit, which may be left out. */
static const char *parse_measure(const char *text, const struct unit *unit, const char *refusal, int64_t *ret)
{
	long double number;

	if (!take_number(&text, &number) || (*text && (!take_unit(&text, unit) || *text)))
		return refusal;
	return round_into(number * (long double)unit->factor, ret);
}

const char *parse_temperature(const char *text, int64_t *ret_millidegrees)
{
	return parse_measure(text, temperature_units, "is not in degrees Celsius; write it like 75 or 75C",
			     ret_millidegrees);
}

const char *parse_power(const char *text, int64_t *ret_microwatts)
{
	return parse_measure(text, power_units, "is not in watts; write it like 150 or 150W", ret_microwatts);
}

const char *parse_refresh_rate(const char *text, int64_t *ret_period_ns)
{
	static const char refusal[] =
		"is not a refresh rate; use 10 to 1000, as in 144 or 59.94Hz, or off or auto";
	int64_t hundredths = 0;

	if (strcasecmp(text, "off") == 0) {
		*ret_period_ns = REFRESH_OFF;
		return NULL;
	}
	if (parse_measure(text, rate_units, refusal, &hundredths) || hundredths < 1000 || hundredths > 100000)
		return refusal;
	*ret_period_ns = 100 * NS_PER_S / hundredths;
	return NULL;
}

const char *parse_whole_number(const char *text, int64_t *ret)
{
	const bool has_fraction = strchr(text, '.');
	long double number;

	if (has_fraction || !take_number(&text, &number) || *text)
		return "is not a whole number; write it like 20";
	return round_into(number, ret);
}

bool parse_name(const char *text, const char *const *names, size_t count, int64_t *ret_index)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && strcasecmp(text, names[i]) == 0) {
			*ret_index = (int64_t)i;
			return true;
		}
	return false;
}

static struct value_text format_exactly(int64_t value, const struct unit *units)
{
	struct value_text ret;

	while (value % units->factor != 0)
		units++;
	snprintf(ret.text, sizeof(ret.text), "%" PRId64 "%.*s", value / units->factor,
		 value ? (int)strcspn(units->names, " ") : 0, units->names);
	return ret;
}

static struct value_text format_decimal(int64_t value, double factor, const char *unit)
{
	struct value_text ret;

	snprintf(ret.text, sizeof(ret.text), "%.10g%s", (double)value / factor, unit);
	return ret;
}

struct value_text format_percent(int64_t hundredths)
{
	return format_decimal(hundredths, 100, "%");
}

struct value_text format_temperature(int64_t millidegrees)
{
	return format_decimal(millidegrees, 1e3, "C");
}

struct value_text format_power(int64_t microwatts)
{
	return format_decimal(microwatts, 1e6, "W");
}

struct value_text format_refresh_rate(int64_t period_ns)
{
	/* The period was rounded down, so this gives the same hundredths back. */
	return period_ns == REFRESH_OFF ? format_name("off")
					: format_decimal(100 * NS_PER_S / period_ns, 100, "Hz");
}

struct value_text format_duration(int64_t ns)
{
	return format_exactly(ns, time_units);
}

struct value_text format_size(int64_t bytes)
{
	return format_exactly(bytes, size_units);
}

struct value_text format_whole_number(int64_t number)
{
	struct value_text ret;

	snprintf(ret.text, sizeof(ret.text), "%" PRId64, number);
	return ret;
}

struct value_text format_name(const char *name)
{
	struct value_text ret;

	snprintf(ret.text, sizeof(ret.text), "%s", name);
	return ret;
}

struct value_text format_rough_duration(int64_t ns)
{
	const bool seconds = ns >= NS_PER_S;
	const double value = (double)ns / (double)(seconds ? NS_PER_S : NS_PER_MS);
	struct value_text ret;

	snprintf(ret.text, sizeof(ret.text), "%.*f %s", value < 10 ? 2 : value < 100, value,
		 seconds ? "s" : "ms");
	return ret;
}
