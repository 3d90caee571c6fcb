/*
 * Reads the top level of a source, with all its conditional branches: which functions can reach an atomic or
 * a volatile, and whether it has variables outside its kernels. Where the call graph is not plain, as with
 * pasted names or in C++, what one function can reach counts for all.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A line that follows the text of each file. */
#define OUTLINE_FILE_END "#end_of_file\n"

/* By hash, so it may hold a name too many, and never one too few. */
struct name_set {
	uint64_t bits[32];
};

struct outline {
	struct name_set waiting;
	bool may_have_variables;
};

/* The code has no comments and no continued lines. */
struct outline outline_read(const char *code, bool is_cplusplus);

bool name_set_has(const struct name_set *set, const char *name);
bool name_set_is_empty(const struct name_set *set);
void name_set_fill(struct name_set *set);
