#include "lib/incident/history.h"

#include "lib/incident/fields.h"
#include "lib/incident/grouping.h"
#include "lib/incident/kernel_log.h"

#define AUTO_CLOSE_JOURNAL __attribute__((cleanup(sd_journal_closep)))

/* A uevent can reach the service before journald has read the lines of the same event. */
#define SLACK_NS (2 * NS_PER_S)

struct record {
	struct incident incident; /* with an id if it is the service's */
	sd_id128_t boot;
	int64_t time_us;
	bool is_closed;
};

struct history {
	const struct history_query *query;
	struct record *records;
	size_t count;
	int error;
	sd_id128_t boot; /* of the lines that are being grouped */
	struct grouping grouping;
};

static int open_journal(const char *directory, sd_journal **ret)
{
	uint64_t oldest;
	int result = directory ? sd_journal_open_directory(ret, directory, 0)
			       : sd_journal_open(ret, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM);

	/* Files that may not be read are left out in silence. */
	if (result >= 0)
		result = sd_journal_get_cutoff_realtime_usec(*ret, &oldest, NULL);
	if (result == 0)
		return !directory && geteuid() != 0 && access("/run/systemd/journal", F_OK) == 0 ? -EACCES
												 : -ENODATA;
	return result;
}

static int add_matches(sd_journal *journal, sd_id128_t boot)
{
	/* journald sets the fields that begin with "_"; no client can. */
	static const char *const service[] = { "_UID=0", "_SYSTEMD_UNIT=gpunice.service",
					       "MESSAGE_ID=" MESSAGE_ID_INCIDENT,
					       "MESSAGE_ID=" MESSAGE_ID_INCIDENT_CLOSED };
	int result = kernel_log_add_matches(journal);

	if (result >= 0)
		result = sd_journal_add_disjunction(journal);
	for (size_t i = 0; result >= 0 && i < ARRAY_SIZE(service); i++)
		result = sd_journal_add_match(journal, service[i], 0);
	if (result >= 0)
		result = sd_journal_add_conjunction(journal);
	return result < 0 || sd_id128_is_null(boot) ? result : kernel_log_match_boot(journal, boot);
}

static void append(struct history *history, const struct record *record)
{
	struct record *records = reallocarray(history->records, history->count + 1, sizeof(*records));

	if (!records) {
		history->error = -ENOMEM;
		return;
	}
	history->records = records;
	records[history->count++] = *record;
}

static void add_kernel_incident(const struct incident *incident, const struct log_place *place, void *context)
{
	struct history *history = context;

	append(history, &(struct record){ .incident = *incident,
					  .boot = history->boot,
					  .time_us = place->realtime_us });
}

static void add_service_entry(struct history *history, sd_journal *journal, int64_t time_ns,
			      int64_t realtime_us)
{
	static const char closed[] = "MESSAGE_ID=" MESSAGE_ID_INCIDENT_CLOSED;
	struct record record = { .incident = { .first_ns = time_ns, .last_ns = time_ns },
				 .boot = history->boot };
	const void *data;
	size_t size;

	for (sd_journal_restart_data(journal);
	     sd_journal_enumerate_available_data(journal, &data, &size) > 0;) {
		incident_read_field(&record.incident, data, size);
		record.is_closed |= size == strlen(closed) && memcmp(data, closed, size) == 0;
	}
	record.time_us = realtime_us - (time_ns - record.incident.first_ns) / NS_PER_US;
	for (size_t i = history->count; i-- > 0 && sd_id128_equal(history->records[i].boot, record.boot);) {
		if (strcmp(history->records[i].incident.id, record.incident.id) == 0) {
			/* The clock may have been set, or the machine suspended, since the first entry. */
			record.time_us = history->records[i].time_us;
			if (record.incident.id[0])
				history->records[i] = record;
			return;
		}
	}
	if (record.incident.id[0])
		append(history, &record);
}

static void add_kernel_line(struct history *history, sd_journal *journal, int64_t time_ns,
			    int64_t realtime_us)
{
	char message[GPU_LOG_LINE_SIZE];
	struct gpu_event event;

	if (!kernel_log_read(journal, message))
		return;

	const enum gpu_log_verdict verdict = gpu_log_judge(message, &event);
	if (history->query->suspects && realtime_us >= history->query->since_us)
		log_suspects_note(history->query->suspects, verdict, &event, message, 0);
	if (verdict != GPU_LOG_EVENT)
		return;
	kernel_log_read_stamps(journal, &(int64_t){ 0 }, &event.delay_ns);
	grouping_add(&history->grouping, &event, time_ns, &(struct log_place){ .realtime_us = realtime_us });
}

static void read_entry(struct history *history, sd_journal *journal)
{
	static const char kernel[] = "_TRANSPORT=kernel";
	uint64_t monotonic_us, realtime_us;
	sd_id128_t boot;
	const void *data;
	size_t size;

	if (sd_journal_get_monotonic_usec(journal, &monotonic_us, &boot) < 0 ||
	    sd_journal_get_realtime_usec(journal, &realtime_us) < 0 ||
	    sd_journal_get_data(journal, "_TRANSPORT", &data, &size) < 0)
		return;
	if (!sd_id128_equal(boot, history->boot)) {
		grouping_flush(&history->grouping);
		history->boot = boot;
	}

	const int64_t time_ns = (int64_t)MIN(monotonic_us, INT64_MAX / 2 / NS_PER_US) * NS_PER_US;
	if (size != strlen(kernel) || memcmp(data, kernel, size) != 0)
		add_service_entry(history, journal, time_ns, (int64_t)realtime_us);
	else
		add_kernel_line(history, journal, time_ns, (int64_t)realtime_us);
}

/* An incident that the service never closed, as in a freeze, takes its end from the kernel's lines. */
static bool absorb(struct record *service, const struct record *kernel)
{
	struct incident *known = &service->incident;
	const struct incident *seen = &kernel->incident;
	const int64_t end_ns = known->last_ns + (service->is_closed ? SLACK_NS : INCIDENT_QUIET_NS);

	if (!sd_id128_equal(service->boot, kernel->boot) || seen->first_ns > end_ns ||
	    seen->last_ns < known->first_ns - SLACK_NS || !incident_is_on(known, seen->driver, seen->device))
		return false;
	if (service->is_closed || seen->last_ns <= known->last_ns)
		return true;
	known->resets = seen->first_ns > known->last_ns ? known->resets + seen->resets
							: MAX(known->resets, seen->resets);
	known->outcome = seen->outcome;
	known->reach = MAX(known->reach, seen->reach);
	known->last_ns = seen->last_ns;
	if (!known->pid && !known->process[0]) {
		known->pid = seen->pid;
		memcpy(known->process, seen->process, sizeof(known->process));
	}
	return true;
}

static int compare_times(const void *a, const void *b)
{
	const struct record *left = a, *right = b;

	return (left->time_us > right->time_us) - (left->time_us < right->time_us);
}

/* Drops the kernel's incidents that the service has recorded too. */
static void merge_sources(struct history *history)
{
	struct record *const first = history->records, *const end = first + history->count;

	for (size_t i = history->count; i-- > 0;)
		for (struct record *kernel = first; first[i].incident.id[0] && kernel < end; kernel++)
			if (!kernel->incident.id[0] && kernel->time_us >= 0 && absorb(&first[i], kernel))
				kernel->time_us = -1;
	qsort(first, history->count, sizeof(*first), compare_times);
}

int history_list(const struct history_query *query, history_callback *callback, void *context)
{
	AUTO_CLOSE_JOURNAL sd_journal *journal = NULL;
	AUTO_FREE struct history *history = calloc(1, sizeof(*history));
	int result = history ? open_journal(query->directory, &journal) : -ENOMEM;

	if (result >= 0)
		result = add_matches(journal, query->boot);
	/* Early enough to see the beginning of an incident that was still going on. */
	if (result >= 0)
		result = sd_journal_seek_realtime_usec(
			journal, MAX(query->since_us - INCIDENT_PATIENCE_NS / NS_PER_US, 0));
	if (result < 0)
		return result;

	history->query = query;
	history->grouping.callback = add_kernel_incident;
	history->grouping.context = history;
	while (!history->error && (result = sd_journal_next(journal)) > 0)
		read_entry(history, journal);
	grouping_flush(&history->grouping);
	if (history->records)
		merge_sources(history);
	result = history->error ?: MIN(result, 0);
	for (size_t i = 0; history->records && i < history->count; i++) {
		const struct record *record = &history->records[i];
		const int64_t length_us = (record->incident.last_ns - record->incident.first_ns) / NS_PER_US;

		if (record->time_us >= 0 && record->time_us + length_us >= query->since_us)
			callback(&record->incident, record->time_us, context);
	}
	free(history->records);
	return result;
}

/* Moves to the nearest entry of the boot before or after this one. Returns 0 if there is none. */
static int leave_boot(sd_journal *journal, sd_id128_t boot, bool is_forward)
{
	int result = kernel_log_match_boot(journal, boot);

	if (result >= 0)
		result = is_forward ? sd_journal_seek_tail(journal) : sd_journal_seek_head(journal);
	if (result >= 0)
		result = is_forward ? sd_journal_previous(journal) : sd_journal_next(journal);
	sd_journal_flush_matches(journal);
	if (result <= 0)
		return result;
	return is_forward ? sd_journal_next(journal) : sd_journal_previous(journal);
}

static int find_boot_by_number(const char *directory, int number, sd_id128_t *ret)
{
	AUTO_CLOSE_JOURNAL sd_journal *journal = NULL;
	const bool is_forward = number > 0;
	int result = open_journal(directory, &journal);

	if (result >= 0)
		result = is_forward ? sd_journal_seek_head(journal) : sd_journal_seek_tail(journal);
	if (result >= 0)
		result = is_forward ? sd_journal_next(journal) : sd_journal_previous(journal);
	for (int64_t left = is_forward ? number - 1 : -(int64_t)number; result > 0; left--) {
		result = sd_journal_get_monotonic_usec(journal, NULL, ret);
		if (result < 0 || left == 0)
			return result;
		result = leave_boot(journal, *ret, is_forward);
	}
	return result < 0 ? result : -ESRCH;
}

int history_find_boot(const char *directory, const char *text, sd_id128_t *ret)
{
	char *end;
	const long number = strtol(text, &end, 10);

	if (sd_id128_from_string(text, ret) >= 0)
		return 0;
	if (end == text || *end || number != (int)number)
		return -EDOM;
	return find_boot_by_number(directory, (int)number, ret);
}
