/* The lines of a log that look like a GPU's errors, and are part of no incident. No I/O here. */
#pragma once

#include "drm/log.h"

#include <stdint.h>

#define SUSPECTS_KEPT 8

struct suspect_list {
	uint64_t count;
	size_t kept; /* the first that differ in more than their numbers */
	struct {
		uint64_t line; /* in a file; else 0 */
		char text[240];
	} samples[SUSPECTS_KEPT];
};

/* Begins as all zeros. */
struct log_suspects {
	struct suspect_list unknown;
	struct suspect_list all; /* with the lines that are understood, but start no incident */
};

void log_suspects_note(struct log_suspects *suspects, enum gpu_log_verdict verdict,
		       const struct gpu_event *event, const char *message, uint64_t line);

/* What only adds to an incident is a sign of trouble too, if the log has none. */
const struct suspect_list *log_suspects_to_show(const struct log_suspects *suspects, bool has_incidents);
