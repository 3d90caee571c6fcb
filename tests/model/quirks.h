/* How quirks.so makes the driver misbehave, or look like another. It lives in QUIRKS_FILE. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct quirks {
	/* Each counts launches down, and hits the one that takes it to 0. */
	_Atomic int refuse_launch, fail_launch, refuse_fill;

	_Atomic bool lists_hints, refuses_hints;
	_Atomic uint64_t last_priority_hint, last_throttle_hint;
	_Atomic unsigned probe_launches;
};
