/* What a Gen9 batch buffer does, as far as a runtime can tell from outside: it takes time, and writes fences.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define TIMER_MHZ 12
#define WAVE_ITEMS (24 * 7 * 32) /* execution units, their threads, and the widest SIMD */

struct mapping {
	uint64_t address;
	char *memory;
	size_t size;
};

struct batch {
	struct step *steps; /* to be freed */
	size_t step_count;
	uint64_t waves, items;
};

uint64_t timer_at(int64_t time_ns);

/* The batch starts at `offset` in the last mapping. */
struct batch batch_decode(const struct mapping *mappings, unsigned count, size_t offset);

/* Returns at the batch's end. */
void batch_run(const struct batch *batch, int64_t start_ns, int64_t wave_ns);
