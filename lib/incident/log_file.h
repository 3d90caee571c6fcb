/* The incidents in a log as people paste it, in linear time and constant memory. */
#pragma once

#include "lib/incident/grouping.h"
#include "lib/incident/log_suspects.h"

struct log_file_totals {
	uint64_t lines;
	uint64_t unreadable_lines; /* binary, or far longer than the kernel's */
	struct log_suspects suspects;
};

/* Oldest first, also where the log has the newest first. Negative errno. */
int log_file_read(FILE *file, grouping_callback *callback, void *context, struct log_file_totals *ret);
