/* How a driver's file describes its lines in the kernel's log. For drm/ alone. */
#pragma once

#include "drm/log.h"

#define LOG_KERNEL_NAME_LENGTH 15 /* of a process */
#define LOG_UNIQUE_MAX 64

enum log_signature_flag {
	/*
	 * The wording tells the driver, so it counts after any prefix or none. It must be longer than a
	 * process name, with which many other lines begin, and must not begin with a field.
	 */
	LOG_UNIQUE = 1 << 0,
	LOG_RECOVERED = 1 << 1, /* the line also says that it is over */
	LOG_NO_DEVICE = 1 << 2, /* the prefix names another device than the one with the DRM nodes */
	LOG_SYMPTOM = 1 << 3,	/* see struct gpu_event */
	LOG_FOLLOW_UP = 1 << 4,

	/* The cause, where it is not the program. A GPU that is lost or given up needs none of these. */
	LOG_DRIVER = 1 << 5,
	LOG_HARDWARE = 1 << 6,
	LOG_REQUEST_LIMIT = 1 << 7,

	/* No event, and kept from later patterns. */
	LOG_HARMLESS = 1 << 8,
	LOG_DETAIL = 1 << 9,
	LOG_UNKNOWN = 1 << 10, /* judged by its words, as if no pattern had matched */
};

/* clang-format off */
#define HARMLESS_LINE(pattern) { pattern, GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_HARMLESS }
#define DETAIL_LINE(pattern) { pattern, GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_DETAIL }
#define UNKNOWN_LINE(pattern) { pattern, GPU_EVENT_CULPRIT, GPU_RESET_NONE, LOG_UNKNOWN }
/* clang-format on */

/*
 * A pattern matches the beginning of a line, after its prefix and tags such as "[drm] *ERROR* GT0: ".
 *   %d %x  a number                      %w  a word                %s  any text, up to a literal
 *   %n     the process name, to the last place that fits, so that a name cannot supply what follows it
 *   %N     the process name, to the first place that fits, for lines where the pid does not follow
 *   %p     the pid                       %e  the engine            %X  an Xid, which sets the type
 *   %D     a PCI address, with or without its function             |   the rest may be missing
 *   %$     the end of the line
 */
struct log_signature {
	const char *pattern; /* NULL ends a list, in which the first match wins */
	enum gpu_event_type type;
	enum gpu_reset_reach reach;
	unsigned flags;
};

/* Fills in the fields that the pattern names; leaves rubbish in them if it does not match. */
bool log_pattern_match(const char *pattern, const char *text, struct gpu_event *event);

/* Whether a text has a word such as "hang" or "failed". */
bool log_words_tell_of_trouble(const char *text);

/* Whether a line of a driver that is not known seems to be about a GPU. */
bool log_words_name_a_gpu(const char *message);
