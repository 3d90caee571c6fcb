/* Tells whether stalled work was lost in a GPU reset, where the user may read the kernel's log. */
#pragma once

#include "lib/supervision/members.h"

#include <systemd/sd-journal.h>

/* Starts as all zeroes. The log is opened at the first stall, so a healthy job pays nothing. */
struct resets {
	sd_journal *journal;
	int64_t next_look_ns;
	int64_t doubted_work_ns[PAGE_PROCESSES]; /* the start of work that a reset may have taken */
};

/*
 * Returns the slot of a process whose work was lost at least grace_ns ago, or -1. If work only may be lost,
 * it tells the user, and holds the job for as long as it is called at each heartbeat and that work is in
 * flight.
 */
int resets_find_stuck(struct resets *resets, const struct members *members, int64_t grace_ns, int64_t now_ns);
void resets_close(struct resets *resets);
