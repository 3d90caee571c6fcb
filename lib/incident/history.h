/* Past incidents, from the journal: those that the service recorded, and those that only the kernel did. */
#pragma once

#include "lib/incident/incident.h"
#include "lib/incident/log_suspects.h"

#include <systemd/sd-id128.h>

struct history_query {
	int64_t since_us;	       /* on CLOCK_REALTIME; 0: from the beginning */
	sd_id128_t boot;	       /* all zero: every boot */
	const char *directory;	       /* of journal files; NULL: this machine's */
	struct log_suspects *suspects; /* to note the lines in that are not understood; may be NULL */
};

/* time_us is when the incident began, on CLOCK_REALTIME. */
typedef void history_callback(const struct incident *incident, int64_t time_us, void *context);

/* Oldest first. Negative errno: -EACCES if the caller may not read the journal, -ENODATA if there is none. */
int history_list(const struct history_query *query, history_callback *callback, void *context);

/*
 * By its id, or as journalctl counts: 0 is the latest boot, -1 the one before, 1 the first. -ESRCH if there
 * is none, and -EDOM if the text is neither.
 */
int history_find_boot(const char *directory, const char *text, sd_id128_t *ret);
