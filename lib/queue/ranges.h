/* Lists of an array's parts, written as for sbatch: "1-100", "1,3,7-9" or "0-15:4". */
#pragma once

#include "base/base.h"

#define PARTS_PER_JOB 10000
#define LARGEST_PART 999999

struct range {
	int64_t first, last, step;
};

/* Returns NULL, or the cause of the refusal as a phrase that can follow the text. */
const char *ranges_check(const char *text);

/* Takes the next range off a text that has been checked. */
bool ranges_next(const char **text, struct range *ret);
bool ranges_include(const char *text, int64_t part);

static inline int64_t range_count(const struct range *range)
{
	return (range->last - range->first) / range->step + 1;
}

/* Collects rising numbers. Starts as all zeroes. */
struct range_writer {
	FILE *stream;
	char *text;
	size_t size;
	int64_t first, last, count;
};

void range_writer_add(struct range_writer *writer, int64_t part);

/* Returns the text, to be freed, or NULL if nothing was added. */
char *range_writer_finish(struct range_writer *writer);
