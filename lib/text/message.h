/* Messages for the terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The exit status after a mistake on the command line. */
#define EXIT_USAGE 2

/* Prints "gpunice: " and one line on stderr. Control characters in it are shown, not obeyed. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Returns a copy, to be freed, with \xNN for each byte that is not printable in the locale, or reorders text.
 */
char *printable(const char *text);

bool locale_is_utf8(void);

/* For a caller that places each character itself, and replaces those that have no width. */
char *printable_in_cells(const char *text);
