#include "service/watchdog/log_time.h"

#include "kernels/common/base.h"

#include <string.h>

#define STAMP_FIELD "_SOURCE_MONOTONIC_TIMESTAMP"
/* Lines that journald read this much earlier were not held up together with ours. */
#define REFERENCE_AGE_NS (5 * NS_PER_S)
#define REFERENCE_LINES 4

/* From the kernel's stamp on the current entry to journald's. */
static bool read_delay(sd_journal *journal, int64_t *ret_ns)
{
	char text[sizeof(STAMP_FIELD) + 32];
	const void *data;
	uint64_t read_us;
	sd_id128_t boot;
	size_t size;

	if (sd_journal_get_monotonic_usec(journal, &read_us, &boot) < 0 ||
	    sd_journal_get_data(journal, STAMP_FIELD, &data, &size) < 0 ||
	    !FORMAT_INTO(text, "%.*s", (int)size, (const char *)data))
		return false;
	*ret_ns = ((int64_t)read_us - strtoll(text + strlen(STAMP_FIELD "="), NULL, 10)) * NS_PER_US;
	return true;
}

/* The kernel stamps its lines by a clock that drifts, so only earlier lines show what delay is usual. */
int64_t log_time_written_ns(sd_journal *journal, int64_t read_ns)
{
	AUTO_FREE char *cursor = NULL;
	int64_t delay_ns, other_ns;
	sd_id128_t boot;

	if (!read_delay(journal, &delay_ns) || sd_id128_get_boot(&boot) < 0 ||
	    sd_journal_get_cursor(journal, &cursor) < 0 ||
	    sd_journal_seek_monotonic_usec(journal, boot, MAX(read_ns - REFERENCE_AGE_NS, 0) / NS_PER_US) < 0)
		return read_ns;

	int64_t usual_ns = delay_ns;
	for (int i = 0; i < REFERENCE_LINES && sd_journal_previous(journal) > 0; i++)
		if (read_delay(journal, &other_ns))
			usual_ns = MIN(usual_ns, other_ns);
	sd_journal_seek_cursor(journal, cursor);
	sd_journal_next(journal);
	return read_ns - (delay_ns - usual_ns);
}
