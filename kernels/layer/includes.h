/* Finds the files that a source may include, also where a macro gives the name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct text_list {
	char **texts;
	size_t count;
};

struct includes {
	/* Called once for each file. */
	void (*read)(void *context, const char *text, const char *directory);
	void *context;
	bool incomplete; /* a file that the compiler may read was not read */

	struct text_list directories, definitions, visited;
	unsigned expansions;
};

size_t identifier_length(const char *text);

void includes_add_directory(struct includes *includes, const char *directory);

/* These take what follows #define and #include. `directory` is that of the including file. */
void includes_define(struct includes *includes, const char *definition);
void includes_follow(struct includes *includes, const char *operand, const char *directory);

void includes_free(struct includes *includes);
