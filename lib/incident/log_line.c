#include "lib/incident/log_line.h"

#include "drm/log.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define BLANKS " \t"
#define LONGEST_PREFIX 512
/* How far the search for a GPU's message goes past the last stamp, and past a word that ends in a colon. */
#define MOST_WORDS 24
#define MOST_WORDS_WITH_TAG 8

struct scan {
	struct log_line *line;
	bool is_past_stamps;	 /* what looks like a time from here on is part of the message */
	unsigned words, tags;	 /* since the last stamp */
	bool has_syslog_tag;	 /* a stamp, a host and a tag, which is then the sender */
	const char *previous[3]; /* words, the latest first */
};

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

/* strcspn() builds this table anew at each call. */
static size_t word_length(const char *text)
{
	static const bool ends_word[UCHAR_MAX + 1] = {
		['\0'] = 1, [' '] = 1, ['\t'] = 1, ['|'] = 1, [','] = 1, [';'] = 1, [':'] = 1,
		['='] = 1,  ['"'] = 1, ['\''] = 1, ['`'] = 1, ['['] = 1, [']'] = 1, ['('] = 1,
		[')'] = 1,  ['<'] = 1, ['>'] = 1,  ['{'] = 1, ['}'] = 1,
	};
	size_t length = 0;

	while (!ends_word[(unsigned char)text[length]])
		length++;
	return length;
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

static bool is_listed(const char *const *list, const char *word, size_t length)
{
	for (; *list; list++)
		if (tolower((unsigned char)*word) == **list && strlen(*list) == length &&
		    strncasecmp(*list, word, length) == 0)
			return true;
	return false;
}

static void note_stamp(struct scan *scan, struct log_stamp stamp, const char *start, const char *end)
{
	struct log_line *line = scan->line;

	if (line->sender == SENDER_OTHER && line->stamp[0])
		return;
	if (stamp.clock == STAMP_DAY || stamp.clock == STAMP_MINUTE)
		line->day = stamp;
	else
		line->seconds = stamp;
	if (!line->stamp[0])
		memcpy(line->stamp, start, MIN(end - start, LOG_STAMP_SIZE - 1));
}

/* The hour of "9:05" or "09:05" around this colon. A PCI address has too many digits. */
static const char *find_hour(const char *text, const char *colon)
{
	if (!colon || *colon != ':' || colon == text || !is_digit(colon[-1]) ||
	    strspn(colon + 1, DIGITS) != 2)
		return NULL;

	const char *hour = colon - 1 > text && is_digit(colon[-2]) ? colon - 2 : colon - 1;
	return hour == text || strchr(" \tT-_", hour[-1]) ? hour : NULL;
}

static const char *take_time_of_day(const char *date, const char *hour, struct log_stamp *ret)
{
	int64_t seconds_ns = 0;
	char *rest;
	const long hours = strtol(hour, &rest, 10);
	const long minutes = hours * 60 + strtol(rest + 1, &rest, 10);
	const char *end =
		*rest == ':' && strspn(rest + 1, DIGITS) == 2 ? take_seconds(rest + 1, &seconds_ns) : NULL;

	*ret = (struct log_stamp){ end ? STAMP_DAY : STAMP_MINUTE, minutes * 60 * NS_PER_S + seconds_ns,
				   hash_bytes(HASH_START, date, hour - date) };
	return end ?: rest;
}

/* Of the words before a time, "2026-01-31", "Jan 31" or "31 Jan" are its date, and so is a weekday before. */
static const char *find_date(const struct scan *scan, const char *word, const char *hour)
{
	const char *const *previous = scan->previous;
	size_t count;

	if (hour > word)
		return word;
	if (previous[0] && is_digit(*previous[0]) && strspn(previous[0], DIGITS "-/.") >= strlen("1/1/26") &&
	    strchr("-/.", previous[0][strspn(previous[0], DIGITS)]))
		count = 1;
	else if (previous[0] && previous[1] && (is_digit(*previous[0]) || is_digit(*previous[1])))
		count = 2;
	else
		return hour;
	if (scan->words == count + 1 &&
	    MIN(word_length(previous[count]), strcspn(previous[count], DIGITS)) == strlen("Mon"))
		count++;
	return previous[count - 1];
}

static const char *take_date_and_time(const char *word, struct scan *scan)
{
	const char *hour = find_hour(word, word + word_length(word));
	struct log_stamp stamp;

	if (!hour)
		return NULL;

	const char *date = find_date(scan, word, hour), *end = take_time_of_day(date, hour, &stamp);
	if (stamp.clock == STAMP_MINUTE ? date == hour || !strchr(BLANKS, *end)
					: !strchr(BLANKS "Z+-|,;:\"", *end))
		return NULL;
	/* What a line break has left of "0000:03:00.0: ". */
	if (end[0] == ':' && end[-2] == '.')
		return NULL;
	end += strspn(end, "Z+-:" DIGITS);
	note_stamp(scan, stamp, date, end - (end[-1] == ':'));
	return end;
}

/* "[ 12.345678]", "[  +0.000010]" or "[Thu Sep 10 19:36:15 2026]". */
static const char *take_bracket(const char *text, struct scan *scan)
{
	const char *end = *text == '[' ? memchr(text, ']', strnlen(text, 2 * LOG_STAMP_SIZE)) : NULL;
	struct log_stamp stamp = { 0 };

	if (!end)
		return NULL;

	const char *start = skip_blanks(text + 1), *digits = start + (*start == '+');
	const char *hour = find_hour(start, memchr(start, ':', end - start));
	const char *rest = take_seconds(digits, &stamp.time_ns);
	if (hour) {
		take_time_of_day(start, hour, &stamp);
		note_stamp(scan, stamp, start, end);
	} else if (rest && rest > digits + strspn(digits, DIGITS) && strchr(" ]", *rest)) {
		stamp.clock = *start == '+' ? STAMP_DELTA : STAMP_SECONDS;
		note_stamp(scan, stamp, start, rest);
	} else {
		return NULL;
	}
	scan->is_past_stamps = true;
	return end + 1;
}

/* The "3,512,12345678,-;" of /dev/kmsg, whose first number is below 8 for the kernel. */
static const char *take_record(const char *text, struct scan *scan)
{
	const char *start = text;

	for (int i = 0; i < 2; i++) {
		const size_t length = strspn(start, DIGITS);

		if (length == 0 || start[length] != ',')
			return NULL;
		start += length + 1;
	}

	const char *end = start + strcspn(start, BLANKS ";");
	if (*end != ';' || !is_digit(*start))
		return NULL;
	const int64_t time_us = (int64_t)MIN(strtoull(start, NULL, 10), UINT32_MAX * 1000000ull);
	note_stamp(scan, (struct log_stamp){ .clock = STAMP_SECONDS, .time_ns = time_us * NS_PER_US }, start,
		   start + strspn(start, DIGITS));
	scan->line->sender = strtoul(text, NULL, 10) < 8 ? scan->line->sender : SENDER_OTHER;
	scan->is_past_stamps = true;
	return end + 1;
}

/* "1700000000.123456 ", and a stamp whose first bracket the paste has missed. */
static const char *take_bare_seconds(const char *text, struct scan *scan)
{
	struct log_stamp stamp = { .clock = STAMP_SECONDS };
	const char *rest = take_seconds(text, &stamp.time_ns);
	const size_t fraction = rest ? (size_t)(rest - text) - strspn(text, DIGITS) : 0;

	if (!rest || (*rest == ']' ? fraction == 0 : *rest != ' ' || fraction < strlen(".123")))
		return NULL;
	note_stamp(scan, stamp, text, rest);
	return rest + 1;
}

/* What has no bearing on the words around it: the "<3>" of "dmesg -r", and the caller's "[ T1234]". */
static const char *take_mark(const char *text, struct scan *scan)
{
	const char *start = *text == '[' ? skip_blanks(text + 1) : text;
	const size_t digits = *start ? strspn(start + 1, DIGITS) : 0;

	if (digits == 0 || !(*text == '<' ? start[digits + 1] == '>'
					  : *text == '[' && strchr("TC", *start) && start[digits + 1] == ']'))
		return NULL;
	if (*text == '<' && strtoul(start + 1, NULL, 10) >= 8)
		scan->line->sender = SENDER_OTHER;
	return start + digits + 2;
}

static const char *take_stamp(const char *text, struct scan *scan)
{
	const char *rest = NULL;

	if (!scan->is_past_stamps || scan->words == 0 ||
	    (scan->tags == 0 && scan->line->seconds.clock == STAMP_NONE))
		rest = take_bracket(text, scan);
	if (!scan->is_past_stamps && !rest)
		rest = take_record(text, scan) ?: take_date_and_time(text, scan) ?: take_bare_seconds(text, scan);
	return rest;
}

static void begin_message(const char *text, struct scan *scan)
{
	scan->line->message = text + strspn(text, BLANKS ":");
	scan->line->has_tag = false;
	*scan = (struct scan){ .line = scan->line, .is_past_stamps = scan->is_past_stamps };
}

/* Returns what follows the word, if it names the kernel, another sender, a facility or a level. */
static const char *take_sender(const char *word, const char *end, struct scan *scan)
{
	static const char *const kernels[] = { "kernel", "kern", "kmsg", "dmesg", "klogd", "vmunix", NULL };
	static const char *const facilities[] = { "user", "daemon", "auth", "authpriv", "syslog", NULL };
	static const char *const levels[] = { "emerg",	 "alert",  "crit", "err",   "error", "warn",
					      "warning", "notice", "info", "debug", NULL };
	struct log_line *line = scan->line;
	const size_t digits = *end == '[' ? strspn(end + 1, DIGITS) : 0;
	const char *past_pid = digits > 0 ? after(end + 1 + digits, "]:") : NULL;
	const bool has_colon = *skip_blanks(end) == ':';

	if (is_listed(kernels, word, end - word) && (has_colon || after(end, "[0]:") || after(end, " - "))) {
		line->sender = line->sender == SENDER_OTHER ? SENDER_OTHER : SENDER_KERNEL;
		scan->is_past_stamps = line->stamp[0];
	} else if (past_pid ? scan->tags == 0
			    : has_colon && !line->stamp[0] && is_listed(facilities, word, end - word)) {
		line->sender = SENDER_OTHER;
	} else if (!has_colon || scan->words > 0 || !is_listed(levels, word, end - word)) {
		return NULL;
	}
	return past_pid ?: end;
}

static void note_word(const char *word, const char *end, struct scan *scan)
{
	if (end[0] == ':' && strchr(BLANKS, end[1])) {
		scan->tags++;
		scan->has_syslog_tag |= scan->line->stamp[0] && scan->words == 1;
		scan->line->has_tag |= scan->words <= 1;
	}
	scan->words++;
	memmove(scan->previous + 1, scan->previous, sizeof(scan->previous) - sizeof(*scan->previous));
	scan->previous[0] = word;
}

static bool take_gpu_message(const char *text, const struct scan *scan)
{
	struct log_line *line = scan->line;

	if (!gpu_log_is_drivers(text))
		return false;
	line->message = text;
	line->is_gpus = true;
	/* As in "usb 1-1: Product: ", where a device chooses the rest. */
	if (scan->has_syslog_tag || scan->tags > 1)
		line->sender = SENDER_OTHER;
	else if (line->sender == SENDER_UNNAMED && line->day.clock != STAMP_NONE && scan->words == 1 &&
		 text[word_length(text)] == ':')
		line->sender = SENDER_AMBIGUOUS;
	return true;
}

/* grep puts a dash after a file's name on the lines around a match. */
static const char *find_end_of_word(const char *word, const struct scan *scan)
{
	const char *end = word + word_length(word), *log = memmem(word, end - word, "log-", strlen("log-"));

	return log && !scan->line->stamp[0] ? log + strlen("log-") : end;
}

static bool may_be_in_prefix(const struct scan *scan)
{
	if (scan->has_syslog_tag && scan->line->sender == SENDER_KERNEL)
		return false;
	return scan->words < (scan->tags > 0 && scan->line->stamp[0] ? MOST_WORDS_WITH_TAG : MOST_WORDS);
}

/* No list of prefixes is complete, so this goes word by word until it meets a GPU's message. */
void log_line_split(const char *text, struct log_line *ret)
{
	const char *at = text + strspn(text, LOG_QUOTING);
	struct scan scan = { .line = ret };

	*ret = (struct log_line){ .message = at };
	while (*at && at - text < LONGEST_PREFIX && may_be_in_prefix(&scan)) {
		const char *end = find_end_of_word(at, &scan), *rest;

		if (end == at && *at != '[' && *at != '<') {
			at++;
			continue;
		}
		if ((rest = take_mark(at, &scan))) {
			ret->message = at == ret->message ? skip_blanks(rest) : ret->message;
			at = rest;
		} else if ((rest = take_stamp(at, &scan)) ||
			   (end > at && (rest = take_sender(at, end, &scan)))) {
			begin_message(at = rest, &scan);
		} else if (take_gpu_message(at, &scan)) {
			return;
		} else if (end == at) {
			at++;
		} else {
			note_word(at, end, &scan);
			at = end;
		}
	}
}

const char *log_line_find_next(const char *message)
{
	for (const char *at = message; (at = strstr(at, " [")); at++) {
		struct log_line line = { 0 };

		if (take_bracket(at + 1, &(struct scan){ .line = &line }) &&
		    (line.day.clock == STAMP_DAY || strlen(strchrnul(line.stamp, '.')) == strlen(".123456")))
			return at + 1;
	}
	return NULL;
}
