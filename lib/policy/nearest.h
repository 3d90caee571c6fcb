#pragma once

#include <stddef.h>

/* The candidate that a misspelt word most likely stands for, in any letter case. NULL if none is near. */
const char *nearest_word(const char *word, const char *const *candidates, size_t count);
