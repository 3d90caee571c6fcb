/* The processes of a job that have loaded the layer: hands them the control page, and watches for hangs. */
#pragma once

#include "kernels/control/page.h"
#include "lib/process/process.h"

/* How long a job that is being ended gets after SIGTERM, and after SIGKILL. */
#define TERM_GRACE_NS (2 * NS_PER_S)
#define KILL_GRACE_NS (5 * NS_PER_S)

struct stall {
	int64_t running_since_ns;
	int64_t stalled_ns;
};

struct member {
	struct process process; /* pid 0: the slot is free */
	struct stall stall;
};

struct members {
	struct page *page;
	int page_fd, listen_fd;
	char socket_name[48];
	struct member slots[PAGE_PROCESSES];
};

/* Returns negative errno. members_close() is needed after a failure too. */
int members_open(struct members *members);
void members_close(struct members *members);

void members_accept(struct members *members);
void members_forget_dead(struct members *members);
bool members_include(const struct members *members, const struct process *process);

/*
 * Adds to the time for which the same work has been on the device. Time is counted in the supervisor's own
 * ticks, so that suspending the machine or stopping the job adds none.
 */
void stall_observe(struct stall *stall, int64_t running_since_ns, bool stopped, int64_t tick_ns);

void members_observe(struct members *members, int64_t tick_ns);

/* Returns the slot of a process whose work has stalled for the timeout, or -1. */
int members_find_hang(const struct members *members, int64_t timeout_ns);
