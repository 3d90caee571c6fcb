#include "kernels/core/compile_watch.h"

#include "base/base.h"

#define QUIET_NS (3 * NS_PER_S)
#define FEWEST_FAULTS 16 /* in that time; a program that merely runs takes a few */
/* The program's other threads may fault for ever. */
#define LONGEST_COMPILE_NS (120 * NS_PER_S)

bool compile_watch_observe(struct compile_watch *watch, long faults, int64_t now_ns)
{
	watch->began_ns = watch->began_ns ?: now_ns;
	if (watch->last_fault_ns == 0 || faults - watch->faults >= FEWEST_FAULTS) {
		watch->last_fault_ns = now_ns;
		watch->faults = faults;
	}
	return now_ns - watch->last_fault_ns < QUIET_NS && now_ns - watch->began_ns < LONGEST_COMPILE_NS;
}
