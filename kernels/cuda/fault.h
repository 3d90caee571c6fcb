/* Tells the user of a fault, which ends a context for good. */
#pragma once

#include "kernels/cuda/context.h"

struct wait_call {
	struct context *context;
	const void *stream_key;
	int64_t began_ns;
};

/* Takes any result of a call in the context, and returns whether it is a fault. Needs front_end_lock. */
bool fault_check(struct context *context, int result);

/* Around the program's waits: one that succeeds clears launches of suspicion, and after another it may abort.
 */
int fault_begin_wait(struct wait_call *call, void *stream, bool is_for_all_streams);
int fault_end_wait(const struct wait_call *call, int result);
