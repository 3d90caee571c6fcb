/* What a misspelt word was meant to be. */
#pragma once

#include <stddef.h>

/* Of at least one candidate, the one that the fewest edits reach, ignoring letter case. */
const char *nearest_word(const char *word, const char *const *candidates, size_t count);
