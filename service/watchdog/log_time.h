/* When the kernel wrote a line, which can be seconds before journald read it. */
#pragma once

#include <stdint.h>
#include <systemd/sd-journal.h>

/* Of the current entry, which journald read at read_ns. Both times are those of now_ns(). */
int64_t log_time_written_ns(sd_journal *journal, int64_t read_ns);
