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
	} entries[SPY_LAUNCHES];
};
