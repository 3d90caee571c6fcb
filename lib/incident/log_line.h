/* What dmesg, journalctl, syslog, collectors and people put before a kernel message. No I/O here. */
#pragma once

#include "base/base.h"

#define LOG_STAMP_SIZE 48
#define LOG_QUOTING " \t>`\"|"

enum stamp_clock {
	STAMP_NONE,
	STAMP_SECONDS, /* since the boot, or since 1970 */
	STAMP_DAY,     /* a time of day */
	STAMP_MINUTE,  /* the same, with no seconds, as in "dmesg -H" */
	STAMP_DELTA,   /* since the line before */
};

struct log_stamp {
	enum stamp_clock clock;
	int64_t time_ns;
	uint64_t date; /* a hash, since months are named in any language; HASH_START if there is none */
};

enum log_sender {
	SENDER_UNNAMED,
	SENDER_KERNEL,
	SENDER_AMBIGUOUS, /* a driver's name stands where syslog has the sender's */
	SENDER_OTHER,
};

struct log_line {
	const char *message;
	bool is_gpus; /* the message begins with a GPU driver's prefix or wording */
	bool has_tag; /* a word such as "usb1:" is among its first two */
	enum log_sender sender;
	struct log_stamp seconds, day; /* the innermost of each kind */
	char stamp[LOG_STAMP_SIZE];    /* the first, as it is spelt; may be empty */
};

void log_line_split(const char *text, struct log_line *ret);

/* Where another line begins within this one, as when a web page has run them together; else NULL. */
const char *log_line_find_next(const char *message);
