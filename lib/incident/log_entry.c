#include "lib/incident/log_entry.h"

#include "lib/text/json.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LARGEST_OBJECT (1 << 20)

static const char *const field_names[ENTRY_FIELD_COUNT] = {
	[ENTRY_MESSAGE] = "MESSAGE",
	[ENTRY_CURSOR] = "__CURSOR",
	[ENTRY_TIME] = "__REALTIME_TIMESTAMP",
	[ENTRY_BOOT] = "_BOOT_ID",
	[ENTRY_TRANSPORT] = "_TRANSPORT",
	[ENTRY_FACILITY] = "SYSLOG_FACILITY",
	[ENTRY_IDENTIFIER] = "SYSLOG_IDENTIFIER",
};

static const char *value_of(const struct log_entries *entries, enum entry_field field)
{
	return entries->fields & 1u << field ? entries->values[field] : NULL;
}

/* People leave fields out, so only those that are there can speak against it. */
static bool is_kernels(const struct log_entries *entries)
{
	const char *sender = value_of(entries, ENTRY_TRANSPORT) ?: value_of(entries, ENTRY_IDENTIFIER);

	return (!sender || strncmp(sender, "kernel", strlen("kernel")) == 0) &&
	       strtol(value_of(entries, ENTRY_FACILITY) ?: "0", NULL, 10) == 0;
}

static void format_time(const struct log_entries *entries, char ret[LOG_STAMP_SIZE])
{
	const unsigned long long time_us = strtoull(value_of(entries, ENTRY_TIME) ?: "0", NULL, 10);
	const time_t seconds = (time_t)(time_us / 1000000);
	struct tm date;

	memcpy(ret, entries->heading, LOG_STAMP_SIZE);
	if (time_us > 0 && gmtime_r(&seconds, &date))
		sprintf(ret + strftime(ret, LOG_STAMP_SIZE / 2, "%FT%T", &date), ".%06lluZ",
			time_us % 1000000);
}

static void note_boot(struct log_entries *entries)
{
	const char *id = value_of(entries, ENTRY_BOOT);
	const uint64_t boot = id ? hash_bytes(HASH_START, id, strlen(id)) : entries->boot;

	if (entries->boot && boot != entries->boot) {
		log_wrap_flush(entries->wrap);
		log_wrap_add(entries->wrap, "-- Reboot --", entries->number);
	}
	entries->boot = boot;
}

static void close_entry(struct log_entries *entries)
{
	char *message = entries->values[ENTRY_MESSAGE], time[LOG_STAMP_SIZE], line[LOG_PIECE_SIZE];

	if (value_of(entries, ENTRY_MESSAGE)) {
		note_boot(entries);
		format_time(entries, time);
		for (char *at = message; (at = strchr(at, '\n'));)
			*at = ' ';
		snprintf(line, sizeof(line), "%s %s: %s", time, is_kernels(entries) ? "kernel" : "other[1]",
			 message);
		log_wrap_flush(entries->wrap);
		log_wrap_add(entries->wrap, line, entries->number);
		log_wrap_flush(entries->wrap);
	}
	entries->fields = 0;
	entries->is_in_message = false;
}

static enum entry_field field_named(const char *name, size_t length)
{
	enum entry_field field = 0;

	while (field < ENTRY_FIELD_COUNT &&
	       (strlen(field_names[field]) != length || memcmp(field_names[field], name, length) != 0))
		field++;
	return field;
}

/* A blank line cannot be trusted to end an entry: pastes gain and lose them. */
static void set_field(struct log_entries *entries, enum entry_field field, const char *value, uint64_t number)
{
	if (field < ENTRY_FIELD_COUNT && (field == ENTRY_CURSOR || value_of(entries, field)))
		close_entry(entries);
	entries->is_in_message = field == ENTRY_MESSAGE;
	if (field >= ENTRY_FIELD_COUNT)
		return;
	snprintf(entries->values[field], sizeof(entries->values[field]), "%s", value);
	entries->fields |= 1u << field;
	if (field == ENTRY_MESSAGE)
		entries->number = number;
}

/* A value that is not printable is an array of its bytes. */
static void set_json_field(struct log_entries *entries, enum entry_field field, json_object *value,
			   uint64_t number)
{
	char bytes[GPU_LOG_LINE_SIZE] = "";

	for (size_t i = 0; i < MIN(json_length(value), sizeof(bytes) - 1); i++)
		bytes[i] = (char)json_object_get_int(json_object_array_get_idx(value, i));
	if (value)
		set_field(entries, field, json_length(value) ? bytes : json_object_get_string(value), number);
}

/* False for an object that is no entry. */
static bool add_object(struct log_entries *entries, const json_object *object, uint64_t number)
{
	if (!json_object_object_get_ex(object, field_names[ENTRY_MESSAGE], NULL))
		return false;
	close_entry(entries);
	for (enum entry_field field = 0; field < ENTRY_FIELD_COUNT; field++)
		if (field != ENTRY_CURSOR)
			set_json_field(entries, field, json_object_object_get(object, field_names[field]),
				       number);
	close_entry(entries);
	return true;
}

static void end_json(struct log_entries *entries)
{
	if (entries->tokener)
		json_tokener_free(entries->tokener);
	entries->tokener = NULL;
	entries->json_size = 0;
}

/* Returns what is left of the line to be read as text. An object that is cut short or wrapped is left too. */
static const char *take_json(struct log_entries *entries, const char *text, uint64_t number)
{
	/* Around objects are the "data: " of json-sse, the separator of json-seq and the marks of an array.
	 */
	const char *start = text + strspn(text, " \t>`|[,\x1e");

	start += strncmp(start, "data: ", strlen("data: ")) == 0 ? strlen("data: ") : 0;
	if (!entries->tokener && (*start != '{' || !(entries->tokener = json_tokener_new())))
		return text;
	if (entries->json_size > 0)
		start = text + strspn(text, " \t>`|");

	const bool may_go_on = entries->json_size > 0 || strcmp(start, "{") == 0;
	AUTO_PUT_JSON json_object *object =
		json_tokener_parse_ex(entries->tokener, start, (int)strlen(start));
	const char *rest = start + json_tokener_get_parse_end(entries->tokener);

	entries->json_size += strlen(start);
	if (json_tokener_get_error(entries->tokener) == json_tokener_continue && may_go_on &&
	    entries->json_size < LARGEST_OBJECT)
		return NULL;
	end_json(entries);
	return add_object(entries, object, number) ? rest : text;
}

static bool take_field(struct log_entries *entries, const char *text, uint64_t number)
{
	const size_t indent = strspn(text, LOG_QUOTING), length = strspn(text + indent, NAME_CHARACTERS);
	const enum entry_field field = field_named(text + indent, length);

	if (length == 0 || text[indent + length] != '=' ||
	    (entries->fields ? indent > entries->indent : field == ENTRY_FIELD_COUNT))
		return false;
	set_field(entries, field, text + indent + length + 1, number);
	entries->indent = indent;
	return true;
}

/* A line that is no field: the heading of a verbose entry, more of the value before it, or plain text. */
static void add_text(struct log_entries *entries, const char *text, uint64_t number)
{
	const size_t indent = strspn(text, LOG_QUOTING);
	char *message = entries->values[ENTRY_MESSAGE];
	struct log_line line = { 0 };

	if (entries->fields ? indent <= entries->indent : strstr(text, " [s=") != NULL)
		log_line_split(text, &line);
	if (line.stamp[0]) {
		close_entry(entries);
		memcpy(entries->heading, line.stamp, sizeof(entries->heading));
	}
	entries->is_in_message &=
		text[indent] && !(line.is_gpus && gpu_log_wording(line.message) && message[0]);
	if (entries->is_in_message)
		snprintf(message + strlen(message), GPU_LOG_LINE_SIZE - strlen(message), " %s",
			 text + indent);
	else if (!entries->fields || indent <= entries->indent)
		log_wrap_add(entries->wrap, text, number);
}

void log_entries_add(struct log_entries *entries, const char *text, uint64_t number)
{
	const char *rest = take_json(entries, text, number);

	while (rest && rest != text)
		rest = take_json(entries, text = rest, number);
	if (rest && !take_field(entries, rest, number))
		add_text(entries, rest, number);
}

bool log_entries_is_binary_field(const struct log_entries *entries, const char *text)
{
	return entries->fields && entries->indent == 0 && text[0] && !text[strspn(text, NAME_CHARACTERS)];
}

void log_entries_add_binary(struct log_entries *entries, const char *name, const char *value, uint64_t number)
{
	set_field(entries, field_named(name, strlen(name)), value, number);
}

void log_entries_finish(struct log_entries *entries)
{
	end_json(entries);
	close_entry(entries);
	log_wrap_flush(entries->wrap);
}
