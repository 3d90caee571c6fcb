#include "lib/incident/kernel_log.h"

#include "base/base.h"

#include <string.h>

#define MESSAGE_FIELD "MESSAGE="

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

	/* Only files that change after this call wake the caller. */
	if (result >= 0)
		result = sd_journal_get_fd(journal);
	if (result >= 0)
		result = kernel_log_add_matches(journal);
	if (result >= 0)
		result = sd_id128_get_boot(&boot);
	if (result >= 0)
		result = kernel_log_match_boot(journal, boot);
	if (result >= 0)
		result = seek(journal, cursor);
	if (result < 0) {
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

/* The time is that at which journald read the line. The kernel's own stamp is on a clock that drifts. */
int kernel_log_next(sd_journal *journal, struct gpu_event *ret, int64_t *ret_time_ns)
{
	int result;

	while ((result = sd_journal_next(journal)) > 0) {
		char message[GPU_LOG_LINE_SIZE];
		sd_id128_t boot;
		uint64_t time_us;

		if (kernel_log_read(journal, message) && gpu_log_parse(message, ret) &&
		    sd_journal_get_monotonic_usec(journal, &time_us, &boot) >= 0) {
			*ret_time_ns = (int64_t)time_us * NS_PER_US;
			return 1;
		}
	}
	return result;
}
