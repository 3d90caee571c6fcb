#include "lib/policy/hours.h"

#include "base/base.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

/* Takes "6", "06" or "06:30" off the text. Returns the minute of the day, or -1. */
static int take_time(const char **text)
{
	const char *at = *text + strspn(*text, BLANKS);
	const size_t digits = strspn(at, DIGITS);
	const bool has_minutes = at[digits] == ':' && strspn(at + digits + 1, DIGITS) == 2;
	const long minutes = has_minutes ? strtol(at + digits + 1, NULL, 10) : 0;

	if (digits < 1 || digits > 2 || minutes > 59)
		return -1;
	const long minute = strtol(at, NULL, 10) * 60 + minutes;
	at += digits + (has_minutes ? strlen(":00") : 0);
	*text = at + strspn(at, BLANKS);
	return minute <= MINUTES_PER_DAY ? (int)minute : -1;
}

const char *parse_hours(const char *text, int64_t *ret)
{
	const int start = take_time(&text);
	const int end = start >= 0 && *text++ == '-' ? take_time(&text) : -1;

	if (end < 0 || *text)
		return "is not a window of hours; write it like 22:00-06:00";
	const int minutes = end >= start ? end - start : end + MINUTES_PER_DAY - start;
	if (minutes == 0)
		return "ends as it begins; for the whole day use off";
	*ret = HOURS(start % MINUTES_PER_DAY, minutes);
	return NULL;
}

struct value_text format_hours(int64_t hours)
{
	const int start = (int)(hours % MINUTES_PER_DAY);
	const int end = (int)((start + hours / MINUTES_PER_DAY - 1) % MINUTES_PER_DAY + 1);
	struct value_text ret;

	snprintf(ret.text, sizeof(ret.text), "%02d:%02d-%02d:%02d", start / 60, start % 60, end / 60,
		 end % 60);
	return ret;
}

bool hours_include(int64_t hours, int minute_of_day)
{
	return hours_lie_within(HOURS(minute_of_day, 1), hours);
}

bool hours_lie_within(int64_t inner, int64_t outer)
{
	const int64_t delay =
		(inner % MINUTES_PER_DAY - outer % MINUTES_PER_DAY + MINUTES_PER_DAY) % MINUTES_PER_DAY;

	if (outer == 0 || outer / MINUTES_PER_DAY == MINUTES_PER_DAY)
		return true;
	return inner != 0 && delay + inner / MINUTES_PER_DAY <= outer / MINUTES_PER_DAY;
}

int current_minute_of_day(void)
{
	struct tm local = { 0 };

	tzset();
	localtime_r(&(time_t){ time(NULL) }, &local);
	return local.tm_hour * 60 + local.tm_min;
}

int64_t next_minute_ns(void)
{
	return now_ns() + (60 - time(NULL) % 60) * NS_PER_S;
}
