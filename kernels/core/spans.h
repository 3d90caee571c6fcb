/* The times at which a device was busy lately, so that launches that overlap are paid for once. */
#pragma once

#include <stdint.h>

#define SPANS_KEPT 16

struct spans {
	struct span {
		uint64_t start_ns, end_ns;
	} kept[SPANS_KEPT]; /* disjoint, oldest first */
	unsigned count;
};

/* Returns how much of the span was not yet covered. */
int64_t spans_add(struct spans *spans, struct span span);
