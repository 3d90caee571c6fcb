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

	struct text_list directories, definitions;
	struct text_list files, file_directories;	 /* found so far */
	struct text_list computed, computed_directories; /* operands that are macros */
	unsigned expansions;
};

void includes_add_directory(struct includes *includes, const char *directory);

/* These take what follows #define and #include. `directory` is that of the including file. */
void includes_define(struct includes *includes, const char *definition);
void includes_follow(struct includes *includes, const char *operand, const char *directory);

/* Reads the files that were found, and those that they include. It takes no stack for their depth. */
void includes_read_all(struct includes *includes);

void includes_free(struct includes *includes);
