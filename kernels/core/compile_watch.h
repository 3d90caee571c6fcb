/*
 * Some runtimes compile a kernel during its first launch and give no sign of it, and that is no hang. A
 * compiler keeps taking new memory and a kernel that spins does not, so the process's page faults tell them
 * apart.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct compile_watch {
	int64_t began_ns, last_fault_ns;
	long faults;
};

/* Returns whether a compiler may still be at work. The watch starts as all zeroes. */
bool compile_watch_observe(struct compile_watch *watch, long faults, int64_t now_ns);
