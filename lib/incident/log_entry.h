/* Turns the entries of "journalctl -o json", "verbose" and "export" into lines as "-o short" has them. */
#pragma once

#include "lib/incident/log_wrap.h"

enum entry_field {
	ENTRY_MESSAGE,
	ENTRY_CURSOR,
	ENTRY_TIME,
	ENTRY_BOOT,
	ENTRY_TRANSPORT,
	ENTRY_FACILITY,
	ENTRY_IDENTIFIER,
	ENTRY_FIELD_COUNT,
};

/* Set `wrap`, which gets all lines, and leave the rest zero. */
struct log_entries {
	struct log_wrap *wrap;

	struct json_tokener *tokener; /* while within an object that has several lines */
	size_t json_size;

	unsigned fields; /* a bit for each that the open entry has */
	char values[ENTRY_FIELD_COUNT][GPU_LOG_LINE_SIZE];
	uint64_t number; /* of the line with its message */
	size_t indent;	 /* of its fields */
	bool is_in_message;

	char heading[LOG_STAMP_SIZE]; /* the time above a verbose entry */
	uint64_t boot;		      /* a hash; 0: none yet */
};

/* Takes any line of a log. */
void log_entries_add(struct log_entries *entries, const char *text, uint64_t number);

/* Whether the line is the bare name of a field, after which the export format has a length and raw bytes. */
bool log_entries_is_binary_field(const struct log_entries *entries, const char *text);
void log_entries_add_binary(struct log_entries *entries, const char *name, const char *value,
			    uint64_t number);

void log_entries_finish(struct log_entries *entries);
