/* Each process that has joined a job has a slot on its page, which shows whether its work makes progress. */
#pragma once

#include "kernels/control/page.h"
#include "lib/process/process.h"

#define NO_SLOT PAGE_PROCESSES

struct stall {
	int64_t running_since_ns;
	int64_t stalled_ns;
};

/* Slots are taken from the start, and reading further would make the kernel allocate the rest of the page. */
unsigned slots_used(const struct page *page);

/* These return NO_SLOT if there is none. */
unsigned slot_find(const struct page *page, pid_t pid);
unsigned slot_take(struct page *page, pid_t pid);

/*
 * Adds to the time for which the same work has been on the device. Time is counted in the supervisor's own
 * ticks, so that suspending the machine adds none. A process that is frozen or stopped cannot notice that its
 * work is done, so its count starts anew. Returns false if the process turns out to be gone.
 */
bool stall_observe(struct stall *stall, int64_t running_since_ns, const struct process *process, bool frozen,
		   int64_t tick_ns);
