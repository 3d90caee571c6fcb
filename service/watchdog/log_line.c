#include "service/watchdog/log_line.h"

#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"
#define LONGEST_STAMP 47
/* "Mon 2026-01-05 10:00:00 CET host kern.err kernel:" has as many as any after its time. */
#define WORDS_BEFORE_SENDER 4

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* "12.345678", with a comma in some locales. */
static const char *take_seconds(const char *text, int64_t *ret_ns)
{
	const size_t length = strspn(text, DIGITS);
	int64_t unit = NS_PER_S;

	if (length == 0 || length > 10)
		return NULL;
	*ret_ns = MIN(strtoll(text, NULL, 10), UINT32_MAX) * NS_PER_S;
	text += length;
	if ((*text == '.' || *text == ',') && is_digit(text[1]))
		for (text++; is_digit(*text); text++)
			*ret_ns += (*text - '0') * (unit /= 10);
	return text;
}

/* The first stamp of a line counts. */
static void note_stamp(struct log_line *line, enum stamp_clock clock, int64_t time_ns, const char *start,
		       const char *end)
{
	if (line->clock != STAMP_NONE)
		return;
	line->clock = clock;
	line->time_ns = time_ns;
	line->stamp = start;
	line->stamp_length = MIN(end - start, LONGEST_STAMP);
}

/*
 * Finds "9:05" or "09:05" in the words of a date. A word that ends in a colon is past them, and a PCI address
 * has too many digits.
 */
static const char *find_time_of_day(const char *text)
{
	const char *colon = memchr(text, ':', strnlen(text, LONGEST_STAMP));

	if (!colon || colon == text || !is_digit(colon[-1]) || strspn(colon + 1, DIGITS) != 2)
		return NULL;

	const char *hour = colon - 1 > text && is_digit(colon[-2]) ? colon - 2 : colon - 1;
	return hour == text || strchr(" \tT-_", hour[-1]) ? hour : NULL;
}

static const char *take_date_and_time(const char *text, const char *stops, struct log_line *line)
{
	const char *hour = find_time_of_day(text);
	int64_t seconds_ns = 0;
	char *rest;

	if (!hour)
		return NULL;

	const long hours = strtol(hour, &rest, 10);
	const long minutes = hours * 60 + strtol(rest + 1, &rest, 10);
	const bool has_seconds = *rest == ':' && take_seconds(rest + 1, &seconds_ns);
	const char *end = rest + strcspn(rest, stops);

	if (line->clock == STAMP_NONE)
		line->date = hash_bytes(HASH_START, text, hour - text);
	note_stamp(line, has_seconds ? STAMP_DAY : STAMP_MINUTE, minutes * 60 * NS_PER_S + seconds_ns, text,
		   end);
	return end;
}

/* "[ 12.345678]", "[  +0.000010]", "[Thu Sep 10 19:36:15 2026]", or the caller's "[ T1234]". */
static const char *take_bracket(const char *text, struct log_line *line)
{
	const char *end = *text == '[' ? memchr(text, ']', strnlen(text, 2 * LONGEST_STAMP)) : NULL;
	const char *start = end ? skip_blanks(text + 1) : NULL;
	int64_t time_ns;

	if (!end)
		return NULL;

	const char *hour = find_time_of_day(start);
	const char *rest = take_seconds(start + (*start == '+'), &time_ns);
	if (hour && hour < end)
		take_date_and_time(start, "]", line);
	else if (rest)
		note_stamp(line, *start == '+' ? STAMP_DELTA : STAMP_SECONDS, time_ns, start, rest);
	else if (*start != '<' && !(strchr("TC", *start) && is_digit(start[1])))
		return NULL;
	return skip_blanks(end + 1);
}

/*
 * "1700000000.123456 ", or the "3,512,12345678,-;" of /dev/kmsg, whose first number is below 8 for the
 * kernel.
 */
static const char *take_bare_seconds(const char *text, struct log_line *line)
{
	const char *record = text[0] >= '0' && text[0] < '8' && text[1] == ',' ? strchr(text, ';') : NULL;
	int64_t time_ns;

	if (record) {
		const char *start = text + 2 + strspn(text + 2, DIGITS) + 1;

		if (start > record)
			return NULL;
		time_ns = (int64_t)MIN(strtoull(start, NULL, 10), UINT32_MAX * 1000000ull) * NS_PER_US;
		note_stamp(line, STAMP_SECONDS, time_ns, start, start + strspn(start, DIGITS));
		return record + 1;
	}

	/* A paste often misses the first bracket. */
	const char *rest = take_seconds(text, &time_ns);
	if (!rest || (*rest != ' ' && *rest != ']') || text + strspn(text, DIGITS) == rest)
		return NULL;
	note_stamp(line, STAMP_SECONDS, time_ns, text, rest);
	return rest + 1;
}

/* "<3>" from "dmesg -r" and "kern  :err   : " from "dmesg -x". Other facilities stay, and match nothing. */
static const char *skip_level(const char *text)
{
	const char *rest = after(text, "kern");

	if (text[0] == '<' && text[1] >= '0' && text[1] < '8' && text[2] == '>')
		return text + 3;
	rest = rest ? after(skip_blanks(rest), ":") : NULL;
	rest = rest ? strchr(rest, ':') : NULL;
	return rest ? skip_blanks(rest + 1) : text;
}

/* Only the first word that ends in a colon is the sender; a later "kernel:" is part of someone's message. */
static const char *skip_sender(const char *text)
{
	for (int words = 0; words <= WORDS_BEFORE_SENDER && *text; words++) {
		const size_t length = strcspn(text, BLANKS);

		if (length > 0 && text[length - 1] == ':')
			return after(text, "kernel:") ?: after(text, "kernel[0]:");
		text = skip_blanks(text + length);
	}
	return NULL;
}

/* What grep adds: "kern.log:", "/var/log/syslog.1:" or a line number. */
static const char *skip_grep_prefix(const char *text)
{
	const size_t length = strcspn(text, BLANKS ":[");
	const size_t digits = strspn(text, DIGITS);

	if (length == 0 || text[length] != ':' || strchr(BLANKS, text[length + 1]))
		return text;
	if (digits == length ? find_time_of_day(text) != text
			     : digits == 0 && (memchr(text, '.', length) || memchr(text, '/', length)))
		return text + length + 1;
	return text;
}

void log_line_split(const char *text, struct log_line *ret)
{
	*ret = (struct log_line){ .indent = strspn(text, BLANKS ">`\"|") };
	text = skip_level(skip_grep_prefix(skip_grep_prefix(text + ret->indent)));
	text = skip_blanks(take_bracket(text, ret) ?: take_date_and_time(text, BLANKS, ret) ?: take_bare_seconds(text, ret) ?: text);
	text = skip_level(skip_blanks(skip_sender(text) ?: text));
	for (const char *rest = text; rest; rest = take_bracket(text, ret))
		text = rest;
	ret->message = text;
}
