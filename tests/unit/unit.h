/* cmocka, with the headers that it needs first. */
#pragma once

#include "base/base.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* A seeded xorshift: the same cases on every run. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return *seed % limit;
}

/* A directory that is removed when the test program ends. */
const char *scratch_directory(void);

/* Returns the path, which stays valid until the next call. */
const char *scratch_file(const char *name, const char *text);
