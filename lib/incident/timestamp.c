#include "lib/incident/timestamp.h"

#include "base/base.h"
#include "lib/policy/value.h"

#define US_PER_S 1000000

/* The units of journalctl that no setting needs. */
static bool parse_long_duration(const char *text, int64_t *ret_ns)
{
	static const struct {
		const char *name;
		int64_t seconds;
	} units[] = {
		{ "w", 604800 },       { "week", 604800 }, { "weeks", 604800 },	 { "month", 2629800 },
		{ "months", 2629800 }, { "y", 31557600 },  { "year", 31557600 }, { "years", 31557600 },
	};
	char *unit;
	const unsigned long count = strtoul(text, &unit, 10);

	for (size_t i = 0; unit > text && count <= 200 && i < ARRAY_SIZE(units); i++) {
		*ret_ns = (int64_t)count * units[i].seconds * NS_PER_S;
		if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0)
			return true;
	}
	return false;
}

/* "-2h", "2 hours ago", "1d 12h ago". */
static bool parse_ago(char *text, time_t now, time_t *ret)
{
	char *last_word = strrchr(text, ' ');
	int64_t length_ns;

	if (last_word && strcasecmp(last_word, " ago") == 0)
		*last_word = '\0';
	else if (*text++ != '-')
		return false;
	/* A month to journalctl, but a minute here. */
	if (*text && text[strlen(text) - 1] == 'M')
		return false;
	if (parse_duration(text, &length_ns) && !parse_long_duration(text, &length_ns))
		return false;
	*ret = now - length_ns / NS_PER_S;
	return true;
}

static bool parse_date(const char *text, const struct tm *midnight, time_t *ret)
{
	static const char *const formats[] = { "%F %T", "%FT%T",    "%F %R", "%FT%R",
					       "%F",	"%a %F %T", "%T",    "%R" };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm date = *midnight;
		const char *rest = strptime(text, formats[i], &date);
		const int day = date.tm_mday;

		if (!rest)
			continue;
		if (*rest == '.' || *rest == ',')
			rest += 1 + strspn(rest + 1, "0123456789");
		rest += strspn(rest, " ");
		if (*rest == '\0') {
			*ret = mktime(&date);
		} else {
			const char *end = strptime(strcasecmp(rest, "UTC") == 0 ? "Z" : rest, "%z", &date);
			const long offset = date.tm_gmtoff;

			if (!end || *end)
				continue;
			*ret = timegm(&date) - offset;
		}
		/* February 30 has become a day in March. */
		return date.tm_mday == day;
	}
	return false;
}

static bool parse_seconds(char *text, time_t now, time_t *ret)
{
	struct tm midnight;
	char *end;

	localtime_r(&now, &midnight);
	midnight.tm_hour = midnight.tm_min = midnight.tm_sec = 0;
	midnight.tm_gmtoff = 0;
	midnight.tm_isdst = -1;
	if (strcasecmp(text, "now") == 0) {
		*ret = now;
	} else if (strcasecmp(text, "today") == 0 || strcasecmp(text, "yesterday") == 0) {
		midnight.tm_mday -= strcasecmp(text, "yesterday") == 0;
		*ret = mktime(&midnight);
	} else if (*text == '@') {
		*ret = strtoll(text + 1, &end, 10);
		return end > text + 1 && *end == '\0' && *ret < INT64_MAX / US_PER_S;
	} else {
		return parse_date(text, &midnight, ret) || parse_ago(text, now, ret);
	}
	return true;
}

bool timestamp_parse(const char *text, time_t now, int64_t *ret_us)
{
	char trimmed[64];
	time_t seconds;

	if (!FORMAT_INTO(trimmed, "%s", text + strspn(text, " ")))
		return false;
	for (size_t length = strlen(trimmed); length > 0 && trimmed[length - 1] == ' ';)
		trimmed[--length] = '\0';
	if (!parse_seconds(trimmed, now, &seconds))
		return false;
	*ret_us = (int64_t)MAX(seconds, 0) * US_PER_S;
	return true;
}
