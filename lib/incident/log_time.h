/* When the kernel wrote a line, which can be seconds before journald read it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-journal.h>

/* Starts as all zeroes. */
struct log_clock {
	int64_t usual_delay_ns; /* from the kernel's stamp to journald's, when journald is quick */
	int64_t measured_ns;
};

/* journald's stamp on the current entry, and how far that is from the kernel's, whose clock is another. */
bool log_time_read_stamps(sd_journal *journal, int64_t *ret_read_ns, int64_t *ret_delay_ns);

/* Of the current entry, which journald read at read_ns. Both times are those of now_ns(). */
int64_t log_time_written_ns(struct log_clock *clock, sd_journal *journal, int64_t read_ns);
