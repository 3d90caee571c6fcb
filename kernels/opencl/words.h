/* Identifiers in a source's text. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline size_t identifier_length(const char *text)
{
	size_t length = 0;

	/* Not isalnum(), which follows the program's locale. */
	for (unsigned c; (c = (unsigned char)text[length]) == '_' || c - '0' < 10 || (c | 0x20) - 'a' < 26;)
		length++;
	return length;
}

static inline bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && memcmp(text, word, length) == 0;
}

static inline bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (*text == *prefixes[i] && strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}
