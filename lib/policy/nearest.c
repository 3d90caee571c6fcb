#include "lib/policy/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define LONGEST_WORD 64
/* Of the letters of both words, the most that may differ. A far guess is worse than none. */
#define FARTHEST 0.3
#define SHORTEST_ABBREVIATION 3

/* Levenshtein's distance, with a replacement counted as two edits so that "Exe" finds "Executable". */
static unsigned distance(const char *from, const char *to)
{
	const size_t from_length = strnlen(from, LONGEST_WORD), to_length = strnlen(to, LONGEST_WORD);
	unsigned row[LONGEST_WORD + 1];

	for (size_t j = 0; j <= to_length; j++)
		row[j] = j;
	for (size_t i = 0; i < from_length; i++) {
		unsigned diagonal = row[0]++;

		for (size_t j = 0; j < to_length; j++) {
			const unsigned above = row[j + 1];

			if (tolower((unsigned char)from[i]) == tolower((unsigned char)to[j]))
				row[j + 1] = diagonal;
			else
				row[j + 1] = MIN(above, row[j]) + 1;
			diagonal = above;
		}
	}
	return row[to_length];
}

const char *nearest_word(const char *word, const char *const *candidates, size_t count)
{
	const char *nearest = NULL;
	double least = 1;

	for (size_t i = 0; i < count; i++) {
		/* In relation to the lengths, or a short candidate would be near to everything. */
		const double part =
			distance(word, candidates[i]) / (double)(strlen(word) + strlen(candidates[i]));
		const bool abbreviates = strlen(word) >= SHORTEST_ABBREVIATION &&
					 strncasecmp(word, candidates[i], strlen(word)) == 0;

		if (part < least && (part <= FARTHEST || abbreviates)) {
			least = part;
			nearest = candidates[i];
		}
	}
	return nearest;
}
