#include "lib/incident/log_time.h"

#include "base/base.h"

#include <string.h>

#define STAMP_FIELD "_SOURCE_MONOTONIC_TIMESTAMP"
/* The kernel stamps its lines by a clock that drifts, so only lines that are near in time can be compared. */
#define MEASURE_LIFETIME_NS (10 * NS_PER_S)
#define REFERENCE_SPAN_NS (600 * NS_PER_S)
#define REFERENCE_LINES 32
/* Lines that journald read this much earlier were not held up together with ours. */
#define REFERENCE_AGE_NS (5 * NS_PER_S)

bool log_time_read_stamps(sd_journal *journal, int64_t *ret_read_ns, int64_t *ret_delay_ns)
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
	*ret_read_ns = (int64_t)read_us * NS_PER_US;
	*ret_delay_ns = *ret_read_ns - strtoll(text + strlen(STAMP_FIELD "="), NULL, 10) * NS_PER_US;
	return true;
}

/* Of the lines before that time. It leaves the journal at its entry. */
static int64_t find_least_delay_ns(sd_journal *journal, int64_t before_ns)
{
	AUTO_FREE char *cursor = NULL;
	int64_t least_ns = INT64_MAX, newest_ns = 0, read_ns, delay_ns;
	sd_id128_t boot;

	if (sd_id128_get_boot(&boot) < 0 || sd_journal_get_cursor(journal, &cursor) < 0 ||
	    sd_journal_seek_monotonic_usec(journal, boot, MAX(before_ns, 0) / NS_PER_US) < 0)
		return least_ns;
	for (int i = 0; i < REFERENCE_LINES && sd_journal_previous(journal) > 0; i++) {
		if (!log_time_read_stamps(journal, &read_ns, &delay_ns))
			continue;
		newest_ns = newest_ns ?: read_ns;
		if (newest_ns - read_ns > REFERENCE_SPAN_NS)
			break;
		least_ns = MIN(least_ns, delay_ns);
	}
	sd_journal_seek_cursor(journal, cursor);
	sd_journal_next(journal);
	return least_ns;
}

int64_t log_time_written_ns(struct log_clock *clock, sd_journal *journal, int64_t read_ns)
{
	int64_t delay_ns;

	if (!log_time_read_stamps(journal, &read_ns, &delay_ns))
		return read_ns;
	if (clock->measured_ns == 0 || read_ns - clock->measured_ns > MEASURE_LIFETIME_NS)
		*clock = (struct log_clock){ find_least_delay_ns(journal, read_ns - REFERENCE_AGE_NS),
					     read_ns };
	clock->usual_delay_ns = MIN(clock->usual_delay_ns, delay_ns);
	return read_ns - (delay_ns - clock->usual_delay_ns);
}
