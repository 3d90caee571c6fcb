/* What spy.so writes to SPY_FILE: each launch that reached the driver, with the driver's own times. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define SPY_LAUNCHES (1 << 20)

struct spy_log {
	_Atomic uint32_t enqueued, started_entries, finished_entries;
	struct spy_entry {
		uint64_t submit_ns, start_ns, end_ns;
		uint64_t items;
		int64_t priority; /* of its context, where the stand-in for i915 writes the log */
	} entries[SPY_LAUNCHES];
};

static inline void spy_append(struct spy_log *log, struct spy_entry entry)
{
	const uint32_t index = log->started_entries++;

	if (index < SPY_LAUNCHES)
		log->entries[index] = entry;
	log->finished_entries++;
}
