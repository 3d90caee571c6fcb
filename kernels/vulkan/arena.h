/* Memory for deep copies, which is freed all at once. An arena starts as all zeroes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct arena {
	struct chunk *chunks;
	size_t used;	    /* of the newest */
	bool is_incomplete; /* memory ran out, or a copy met a structure that it does not know */
	uint64_t extent;    /* the sum of the sizes, in bytes or texels, that the copied structures name */
};

/* Returns zeroes, or NULL. */
void *arena_allocate(struct arena *arena, size_t size);

/* NULL also if there is nothing to copy. */
void *arena_copy(struct arena *arena, const void *original, size_t size);

void arena_free(struct arena *arena);
