/* The syntax of an INI file, with no knowledge of its sections and keys. */
#pragma once

#include "lib/policy/policy.h"

#define INI_LINE_MAX (64 << 10)
#define INI_FILE_MAX (2 << 20)

struct ini_entry {
	const char *key;
	char *value; /* trimmed and without its comment, but with its quotes, which are known to be closed */
	bool had_comment;
};

/* The handlers return 0, or what ini_file_refuse() returns. */
struct ini_file {
	const char *path;
	unsigned line;
	struct policy_error *error;
	int (*on_section)(struct ini_file *file, char *name);
	int (*on_entry)(struct ini_file *file, const struct ini_entry *entry);
	void *context;
};

int ini_file_read(struct ini_file *file, FILE *stream);

/* Writes "FILE:LINE: cause" and returns -EINVAL. */
__attribute__((format(printf, 2, 3))) int ini_file_refuse(struct ini_file *file, const char *format, ...);

/* Writes "FILE: cause" for a negative errno, and returns it. */
int ini_file_fail(struct ini_file *file, int error);

static inline bool ini_is_quote(char character)
{
	return character == '"' || character == '\'';
}

/* Removes, in place, one pair of quotes that encloses all of the text. */
char *ini_unquote(char *text);
