#include "drm/log_signature.h"
#include "drm/private.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

static void copy_span(char *to, size_t size, const char *text, size_t length)
{
	*(char *)mempcpy(to, text, MIN(length, size - 1)) = '\0';
}

static const char *take_number(const char *text, const char *digits, int *ret)
{
	const char *start = text + (*text == '-');
	const size_t length = strspn(start, digits);

	*ret = start == text && length <= 9 ? (int)strtol(text, NULL, 10) : 0;
	return length > 0 ? start + length : NULL;
}

static const char *take_word(const char *text, char stop, char *ret, size_t size)
{
	const size_t length = strcspn(text, (char[]){ ' ', stop, '\0' });

	if (size > 0)
		copy_span(ret, size, text, length);
	return length > 0 ? text + length : NULL;
}

static const char *take_address(const char *text, char ret[GPU_NAME_SIZE])
{
	const size_t domain = strspn(text, HEX_DIGITS);
	const char *bus = text + domain;

	if (domain < 4 || domain > 8 || bus[0] != ':' || strspn(bus + 1, HEX_DIGITS) != 2 || bus[3] != ':' ||
	    strspn(bus + 4, HEX_DIGITS) != 2)
		return NULL;

	const bool has_function = bus[6] == '.' && strspn(bus + 7, DIGITS) == 1;
	snprintf(ret, GPU_NAME_SIZE, "%04lx:%02lx:%02lx.%c", strtoul(text, NULL, 16),
		 strtoul(bus + 1, NULL, 16), strtoul(bus + 4, NULL, 16), has_function ? bus[7] : '0');
	return bus + (has_function ? 8 : 6);
}

static bool match_name_of_length(const char *rest, const char *text, size_t length, struct gpu_event *event)
{
	/* A paste may have lost one of the two spaces around an empty name. */
	rest += length == 0 && *rest == ' ' && *text != ' ';
	if (!log_pattern_match(rest, text + length, event))
		return false;
	copy_span(event->process, sizeof(event->process), text, length);
	return true;
}

/*
 * The kernel's names are too short to reach from one pid to the next, so the last fit among those is the true
 * one, whatever a thread further on calls itself. Longer ones come from escapes and from edited logs.
 */
static bool match_name(const char *rest, const char *text, bool is_longest, struct gpu_event *event)
{
	const size_t limit = strnlen(text, sizeof(event->process) - 1);
	const size_t tried = is_longest ? MIN(limit, LOG_KERNEL_NAME_LENGTH) + 1 : 0;

	for (size_t length = tried; length-- > 0;)
		if (match_name_of_length(rest, text, length, event))
			return true;
	for (size_t length = tried; length <= limit; length++)
		if (match_name_of_length(rest, text, length, event))
			return true;
	return false;
}

static bool match_anything(const char *rest, const char *text, struct gpu_event *event)
{
	for (; (text = strchr(text, *rest)) && *text; text++)
		if (log_pattern_match(rest, text, event))
			return true;
	return false;
}

static bool match_optional(const char *rest, const char *text, struct gpu_event *event)
{
	struct gpu_event more = *event;

	if (log_pattern_match(rest, text, &more))
		*event = more;
	return true;
}

static const char *take_field(const char *directive, const char *text, struct gpu_event *event)
{
	int unused;

	switch (*directive) {
	case 'd':
		return take_number(text, DIGITS, &unused);
	case 'x':
		return take_number(text, HEX_DIGITS, &unused);
	case 'p':
		return take_number(text, DIGITS, &event->pid);
	case 'X':
		return take_number(text, DIGITS, (int *)&event->xid);
	case 'w':
		return take_word(text, directive[1], NULL, 0);
	case 'e':
		return take_word(text, directive[1], event->engine, sizeof(event->engine));
	case 'D':
		return take_address(text, event->device);
	case '$':
		return *text ? NULL : text;
	default:
		return NULL;
	}
}

bool log_pattern_match(const char *pattern, const char *text, struct gpu_event *event)
{
	for (; *pattern; pattern++) {
		if (*pattern == '|')
			return match_optional(pattern + 1, text, event);
		if (*pattern != '%') {
			if (*text++ != *pattern)
				return false;
			continue;
		}
		pattern++;
		if (*pattern == 's')
			return match_anything(pattern + 1, text, event);
		if (*pattern == 'n' || *pattern == 'N')
			return match_name(pattern + 1, text, *pattern == 'n', event);
		text = take_field(pattern, text, event);
		if (!text)
			return false;
	}
	return true;
}
