#include "lib/incident/log_file.h"

#include "lib/incident/log_entry.h"

#include <endian.h>

/* So many events wait until the log's direction is known. A longer log is turned round batch by batch. */
#define BATCH_SIZE 4096
#define LINE_SIZE 65536

#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_DAY (24 * 60 * NS_PER_MINUTE)
#define LONG_GAP_NS (10 * NS_PER_MINUTE) /* longer ones are all alike */

struct item {
	struct gpu_event event;
	struct log_place place;
	int64_t step_ns; /* since the item before it in the file */
};

struct reader {
	struct log_file_totals totals;

	FILE *file;
	char line[LINE_SIZE];
	size_t length; /* can be more than was kept */
	bool is_binary;
	unsigned char last_byte;
	struct log_entries entries;
	struct log_wrap wrap;

	struct log_stamp last_seconds, last_day;
	int64_t seconds_step_ns, day_step_ns; /* since the last event */
	bool has_gap;			      /* of unknown length and direction */
	int64_t forward_steps;		      /* less those backward */

	struct item batch[BATCH_SIZE];
	size_t count;
	int64_t clock_ns;
	struct grouping grouping;
};

static bool is_follow_up(enum gpu_event_type first, enum gpu_event_type then)
{
	if (then == GPU_EVENT_CULPRIT)
		return first == GPU_EVENT_HANG || first == GPU_EVENT_FAULT;
	return first == GPU_EVENT_RESET_BEGUN && (then == GPU_EVENT_RECOVERED || then == GPU_EVENT_FAILED);
}

/* Where the stamps do not tell, the order of causes and effects does. */
static bool is_newest_first(const struct reader *reader)
{
	int64_t forward = reader->forward_steps;

	for (size_t i = 1; reader->forward_steps == 0 && i < reader->count; i++) {
		const enum gpu_event_type a = reader->batch[i - 1].event.type,
					  b = reader->batch[i].event.type;

		forward += is_follow_up(a, b) - is_follow_up(b, a);
	}
	if (forward == 0 && reader->forward_steps == 0 && reader->count > 1)
		return is_follow_up(reader->batch[reader->count - 1].event.type, reader->batch[0].event.type);
	return forward < 0;
}

/* A small step against the log's direction is jitter, and a large one a reboot or another paste. */
static void replay(struct reader *reader, const struct item *item, int64_t step_ns)
{
	reader->clock_ns += step_ns < -INCIDENT_QUIET_NS ? LONG_GAP_NS : MAX(step_ns, 0);
	grouping_add(&reader->grouping, &item->event, reader->clock_ns, &item->place);
}

static void replay_backward(struct reader *reader, bool is_last)
{
	size_t count = reader->count;

	/* Keeps back an incident whose beginning is still to come. */
	for (size_t i = reader->count; !is_last && count == reader->count && i-- > BATCH_SIZE / 2;)
		if (llabs(reader->batch[i].step_ns) > INCIDENT_QUIET_NS)
			count = i;
	for (size_t i = count; i-- > 0;)
		replay(reader, &reader->batch[i], i + 1 < count ? -reader->batch[i + 1].step_ns : 0);
	grouping_flush(&reader->grouping);
	reader->count -= count;
	memmove(reader->batch, reader->batch + count, reader->count * sizeof(struct item));
}

static void replay_batch(struct reader *reader, bool is_last)
{
	if (is_newest_first(reader)) {
		replay_backward(reader, is_last);
		return;
	}
	for (size_t i = 0; i < reader->count; i++)
		replay(reader, &reader->batch[i], reader->batch[i].step_ns);
	reader->count = 0;
}

static int64_t step_of_day(struct reader *reader, const struct log_stamp *stamp)
{
	const struct log_stamp *last = &reader->last_day;
	const int64_t step = stamp->time_ns - last->time_ns;
	const int64_t over_midnight = step < 0 ? step + NS_PER_DAY : step - NS_PER_DAY;
	const bool is_dated = stamp->date != HASH_START;

	if (stamp->date == last->date && (is_dated || llabs(over_midnight) > LONG_GAP_NS))
		return stamp->clock == STAMP_MINUTE && llabs(step) <= NS_PER_MINUTE ? 0 : step;
	if (llabs(over_midnight) <= LONG_GAP_NS)
		return over_midnight;
	reader->has_gap = true;
	return 0;
}

static void add_step(struct reader *reader, int64_t *sum_ns, int64_t step_ns)
{
	reader->forward_steps += (step_ns > 0) - (step_ns < 0);
	*sum_ns = MAX(MIN(*sum_ns + step_ns, NS_PER_DAY), -NS_PER_DAY);
}

static void follow_time(struct reader *reader, const struct log_line *line)
{
	if (line->seconds.clock == STAMP_DELTA)
		add_step(reader, &reader->seconds_step_ns, line->seconds.time_ns);
	if (line->seconds.clock == STAMP_SECONDS) {
		if (reader->last_seconds.clock != STAMP_NONE)
			add_step(reader, &reader->seconds_step_ns,
				 line->seconds.time_ns - reader->last_seconds.time_ns);
		reader->last_seconds = line->seconds;
	}
	if (line->day.clock != STAMP_NONE) {
		if (reader->last_day.clock != STAMP_NONE)
			add_step(reader, &reader->day_step_ns, step_of_day(reader, &line->day));
		reader->last_day = line->day;
	}
}

/* The kernel's clock stands still in a suspend, and a collector stamps a whole dump with one moment. */
static int64_t take_step(struct reader *reader)
{
	const int64_t step_ns = llabs(reader->day_step_ns) > llabs(reader->seconds_step_ns)
					? reader->day_step_ns
					: reader->seconds_step_ns;
	const bool has_gap = reader->has_gap;

	reader->seconds_step_ns = reader->day_step_ns = 0;
	reader->has_gap = false;
	return has_gap ? LONG_GAP_NS : MAX(MIN(step_ns, LONG_GAP_NS), -LONG_GAP_NS);
}

static bool is_new_boot(const char *message)
{
	static const char *const marks[] = { "-- Boot ", "-- Reboot ", "Linux version " };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strncmp(message, marks[i], strlen(marks[i])) == 0)
			return true;
	return false;
}

static void read_message(const struct log_message *message, void *context)
{
	struct reader *reader = context;
	struct item *item = &reader->batch[reader->count];
	const struct log_line *line = &message->line;

	/* A collector stamps the further lines of a message too, and by a clock of its own. */
	if (line->is_gpus || line->sender != SENDER_UNNAMED || !reader->wrap.names_kernel)
		follow_time(reader, line);
	reader->has_gap |= line->sender != SENDER_OTHER && is_new_boot(line->message);
	log_suspects_note(&reader->totals.suspects, message->verdict, &message->event, line->message,
			  message->number);
	if (message->verdict != GPU_LOG_EVENT)
		return;

	*item = (struct item){ message->event, { .line = message->number }, take_step(reader) };
	memcpy(item->place.time, line->stamp, sizeof(line->stamp));
	if (++reader->count == BATCH_SIZE)
		replay_batch(reader, false);
}

/* Removes, in place, what terminals, editors and web pages add: colours, byte order marks, hard spaces,
 * escapes. */
static const char *tidy(char *text)
{
	char *out = text;

	for (const char *in = text; *in;) {
		if (in[0] == '\033' && in[1] == '[') {
			in += 2 + strspn(in + 2, "0123456789;:?");
			in += *in != '\0';
		} else if (in[0] == '\xef' && in[1] == '\xbb' && in[2] == '\xbf') {
			in += 3;
		} else if (in[0] == '\xc2' && in[1] == '\xa0') {
			*out++ = ' ';
			in += 2;
		} else if (in[0] == '\\' && in[1] && strchr("[]*_<>", in[1]) &&
			   (in == text || in[-1] != '\\')) {
			in++;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
	return text + strspn(text, "\xff\xfe");
}

/* In the journal's export format. Where a paste has spoilt the length, what follows is read as text. */
static void read_binary_field(struct reader *reader, const char *name)
{
	char value[GPU_LOG_LINE_SIZE];
	uint64_t size;
	size_t kept = 0;

	if (fread(&size, sizeof(size), 1, reader->file) != 1)
		return;
	if (le64toh(size) > UINT32_MAX) {
		for (const char *byte = (const char *)&size; byte < (const char *)(&size + 1); byte++)
			if (*byte >= ' ')
				reader->line[reader->length++] = *byte;
		return;
	}

	const uint64_t number = reader->totals.lines + 1;
	size = le64toh(size);
	for (int byte; size > 0 && (byte = getc_unlocked(reader->file)) != EOF; size--) {
		reader->totals.lines += byte == '\n';
		if (kept < sizeof(value) - 1)
			value[kept++] = (char)byte;
	}
	value[kept] = '\0';
	log_entries_add_binary(&reader->entries, name, value, number);
}

static void end_line(struct reader *reader)
{
	reader->line[MIN(reader->length, LINE_SIZE - 1)] = '\0';
	reader->totals.unreadable_lines += reader->is_binary || reader->length >= LINE_SIZE;
	reader->length = 0;

	/* A process can have such bytes in its name, but then they follow a driver's prefix. */
	const bool is_junk = reader->is_binary && !strstr(reader->line, ": ");
	reader->is_binary = false;
	if (is_junk)
		return;

	const char *text = tidy(reader->line);
	if (log_entries_is_binary_field(&reader->entries, text))
		read_binary_field(reader, text);
	else
		log_entries_add(&reader->entries, text, reader->totals.lines + 1);
}

/* Zeros are dropped: a crash leaves runs of them in a syslog, and UTF-16 has one beside each letter. */
static void read_byte(struct reader *reader, unsigned char byte)
{
	if (byte == '\n' || byte == '\r') {
		const bool is_end_of_crlf = byte == '\n' && reader->last_byte == '\r';

		if (reader->length > 0)
			end_line(reader);
		reader->totals.lines += !is_end_of_crlf;
	} else if (byte != '\0') {
		reader->is_binary |= byte < '\a';
		if (reader->length < LINE_SIZE)
			reader->line[reader->length] = (char)byte;
		reader->length++;
	}
	reader->last_byte = byte ?: reader->last_byte;
}

int log_file_read(FILE *file, grouping_callback *callback, void *context, struct log_file_totals *ret)
{
	AUTO_FREE struct reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	reader->file = file;
	reader->entries.wrap = &reader->wrap;
	reader->wrap.callback = read_message;
	reader->wrap.context = reader;
	reader->grouping.callback = callback;
	reader->grouping.context = context;
	for (int byte; (byte = getc_unlocked(file)) != EOF;)
		read_byte(reader, (unsigned char)byte);

	const int error = ferror(file) ? -errno : 0;
	if (reader->length > 0)
		read_byte(reader, '\n');
	log_entries_finish(&reader->entries);
	replay_batch(reader, true);
	grouping_flush(&reader->grouping);
	*ret = reader->totals;
	return error;
}
