#include "kernels/vulkan/arena.h"

#include "base/base.h"

#include <string.h>

#define FIRST_CHUNK_BYTES 1000
#define LARGEST_CHUNK_BYTES (1 << 16)

struct chunk {
	struct chunk *next;
	size_t size;
	uint64_t words[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
	struct chunk *chunk = arena->chunks;

	size = roundup(size, sizeof(*chunk->words));
	if (!chunk || size > chunk->size - arena->used) {
		const size_t usual = chunk ? MIN(2 * chunk->size, LARGEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;

		chunk = malloc(sizeof(*chunk) + MAX(size, usual));
		if (!chunk) {
			arena->is_incomplete = true;
			return NULL;
		}
		*chunk = (struct chunk){ arena->chunks, MAX(size, usual) };
		arena->chunks = chunk;
		arena->used = 0;
	}
	arena->used += size;
	return memset((char *)chunk->words + arena->used - size, 0, size);
}

void *arena_copy(struct arena *arena, const void *original, size_t size)
{
	void *copy = original && size > 0 ? arena_allocate(arena, size) : NULL;

	return copy ? memcpy(copy, original, size) : NULL;
}

void arena_free(struct arena *arena)
{
	for (struct chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
		next = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
