/* What dmesg, journalctl, syslog and people put before a kernel message. No I/O here. */
#pragma once

#include "kernels/common/base.h"

enum stamp_clock {
	STAMP_NONE,
	STAMP_SECONDS, /* since the boot, or since 1970 */
	STAMP_DAY,     /* a time of day */
	STAMP_MINUTE,  /* the same, with no seconds, as in "dmesg -H" */
	STAMP_DELTA,   /* since the line before */
};

struct log_line {
	const char
		*message; /* what is left; for a line that is not the kernel's, it starts with the sender */
	size_t indent;
	enum stamp_clock clock;
	int64_t time_ns;
	uint64_t date; /* a hash, since months are named in any language */
	const char *stamp;
	size_t stamp_length;
};

void log_line_split(const char *text, struct log_line *ret);
