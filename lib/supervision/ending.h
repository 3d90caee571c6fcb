/* Ends a job: first with SIGTERM, then with SIGKILL. */
#pragma once

#include "kernels/control/page.h"

#define TERM_GRACE_NS (2 * NS_PER_S)
#define KILL_GRACE_NS (5 * NS_PER_S)

/* Starts as all zeroes. */
struct termination {
	enum {
		TERMINATION_NONE,
		TERMINATION_ASKED,
		TERMINATION_KILLED,
		TERMINATION_STUCK
	} step;
	int64_t due_ns; /* of the next step */
};

/* Leaves the cause on the page, as gpunice run and the service each report the other's decision. */
void ending_declare(struct page *page, unsigned slot, enum ending ending);

/* Takes the step that is due. Like `signal_job`, it returns whether any process was left. */
bool termination_advance(struct termination *termination, bool (*signal_job)(void *job, int signal),
			 void *job, int64_t now_ns);
