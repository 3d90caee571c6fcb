#include "lib/incident/kernel_log.h"

#include "base/base.h"

#define MESSAGE_FIELD "MESSAGE="
#define STAMP_FIELD "_SOURCE_MONOTONIC_TIMESTAMP"
/* The kernel stamps its lines by a clock that drifts, so only lines that are near in time can be compared. */
#define MEASURE_LIFETIME_NS (10 * NS_PER_S)
#define REFERENCE_SPAN_NS (600 * NS_PER_S)
#define REFERENCE_LINES 32
/* Lines that journald read this much earlier were not held up together with ours. */
#define REFERENCE_AGE_NS (5 * NS_PER_S)

/*
 * What is written to /dev/kmsg has this transport but never this facility; any client can send the facility.
 */
int kernel_log_add_matches(sd_journal *journal)
{
	const int error = sd_journal_add_match(journal, "_TRANSPORT=kernel", 0);

	return error < 0 ? error : sd_journal_add_match(journal, "SYSLOG_FACILITY=0", 0);
}

int kernel_log_match_boot(sd_journal *journal, sd_id128_t boot)
{
	char match[sizeof("_BOOT_ID=") + SD_ID128_STRING_MAX];

	snprintf(match, sizeof(match), "_BOOT_ID=%s", SD_ID128_TO_STRING(boot));
	return sd_journal_add_match(journal, match, 0);
}

/* Leaves the journal so that the next entry is the first that is wanted. */
static int seek(sd_journal *journal, const char *cursor)
{
	int result = cursor ? sd_journal_seek_cursor(journal, cursor) : sd_journal_seek_tail(journal);

	/* This steps onto the entry that was sought or, if that is gone, onto the one before. */
	if (result >= 0)
		result = sd_journal_previous(journal);
	return result == 0 ? sd_journal_seek_head(journal) : result;
}

int kernel_log_open(const char *cursor, sd_journal **ret)
{
	sd_journal *journal = NULL;
	sd_id128_t boot;
	int result = sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM);

	/* Only files that change after sd_journal_get_fd() wake the caller. */
	if (result < 0 || (result = sd_journal_get_fd(journal)) < 0 ||
	    (result = kernel_log_add_matches(journal)) < 0 || (result = sd_id128_get_boot(&boot)) < 0 ||
	    (result = kernel_log_match_boot(journal, boot)) < 0 || (result = seek(journal, cursor)) < 0) {
		sd_journal_close(journal);
		return result;
	}
	*ret = journal;
	return 0;
}

/* An entry is read as one text: what follows a newline in it may be part of a process name. */
bool kernel_log_read(sd_journal *journal, char ret[GPU_LOG_LINE_SIZE])
{
	const void *data;
	size_t size;

	if (sd_journal_get_data(journal, "MESSAGE", &data, &size) < 0)
		return false;
	size = MIN(size - strlen(MESSAGE_FIELD), GPU_LOG_LINE_SIZE - 1);
	*(char *)mempcpy(ret, (const char *)data + strlen(MESSAGE_FIELD), size) = '\0';
	return true;
}

bool kernel_log_read_stamps(sd_journal *journal, int64_t *ret_read_ns, int64_t *ret_delay_ns)
{
	char text[sizeof(STAMP_FIELD) + 32];
	const void *data;
	uint64_t read_us;
	sd_id128_t boot;
	size_t size;

	if (sd_journal_get_monotonic_usec(journal, &read_us, &boot) < 0)
		return false;
	*ret_read_ns = (int64_t)read_us * NS_PER_US;
	if (sd_journal_get_data(journal, STAMP_FIELD, &data, &size) < 0 ||
	    !FORMAT_INTO(text, "%.*s", (int)size, (const char *)data))
		return false;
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
		if (!kernel_log_read_stamps(journal, &read_ns, &delay_ns))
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

/* The time is that at which journald read the line, which can be seconds after the kernel wrote it. */
int kernel_log_next(sd_journal *journal, struct log_clock *clock, struct gpu_event *ret, int64_t *ret_time_ns)
{
	char message[GPU_LOG_LINE_SIZE];
	int64_t delay_ns;
	int result;

	do
		if ((result = sd_journal_next(journal)) <= 0)
			return result;
	while (!kernel_log_read(journal, message) || !gpu_log_parse(message, ret));

	*ret_time_ns = now_ns();
	if (!kernel_log_read_stamps(journal, ret_time_ns, &delay_ns))
		return 1;
	if (clock->measured_ns == 0 || *ret_time_ns - clock->measured_ns > MEASURE_LIFETIME_NS)
		*clock = (struct log_clock){ find_least_delay_ns(journal, *ret_time_ns - REFERENCE_AGE_NS),
					     *ret_time_ns };
	clock->usual_delay_ns = MIN(clock->usual_delay_ns, delay_ns);
	ret->delay_ns = delay_ns - clock->usual_delay_ns;
	return 1;
}
