/* The kernel's own lines about GPUs, from the journal. Forged lines never pass. Negative errno. */
#pragma once

#include "drm/log.h"

#include <systemd/sd-journal.h>

/* Starts as all zeroes. */
struct log_clock {
	int64_t usual_delay_ns; /* from the kernel's stamp to journald's, when journald is quick */
	int64_t measured_ns;
};

/* Follows this boot: from after the cursor, or from now on if that is NULL. */
int kernel_log_open(const char *cursor, sd_journal **ret);

/* Returns 1 for an event, with its time on CLOCK_MONOTONIC, and 0 at the end. Other lines are passed over. */
int kernel_log_next(sd_journal *journal, struct log_clock *clock, struct gpu_event *ret,
		    int64_t *ret_time_ns);

/* Narrows a journal that is open to the kernel's lines or to a boot, and reads the one at which it stands. */
int kernel_log_add_matches(sd_journal *journal);
int kernel_log_match_boot(sd_journal *journal, sd_id128_t boot);
bool kernel_log_read(sd_journal *journal, char ret[GPU_LOG_LINE_SIZE]);

/* journald's stamp on it, and how far that is from the kernel's, whose clock is another. */
bool kernel_log_read_stamps(sd_journal *journal, int64_t *ret_read_ns, int64_t *ret_delay_ns);
