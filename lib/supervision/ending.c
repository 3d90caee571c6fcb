#include "lib/supervision/ending.h"

#include <signal.h>

void ending_declare(struct page *page, unsigned slot, enum ending ending)
{
	page->ending_slot = slot;
	page->ending = ending;
}

bool termination_advance(struct termination *termination, bool (*signal_job)(void *job, int signal),
			 void *job, int64_t now_ns)
{
	if (termination->step == TERMINATION_NONE) {
		*termination = (struct termination){ TERMINATION_ASKED, now_ns + TERM_GRACE_NS };
		signal_job(job, SIGTERM);
		/* A process that is stopped would not get to clean up. */
		return signal_job(job, SIGCONT);
	}

	const bool is_due = now_ns >= termination->due_ns;
	if (!signal_job(job, termination->step == TERMINATION_ASKED && !is_due ? 0 : SIGKILL))
		return false;
	if (is_due && termination->step != TERMINATION_STUCK)
		*termination = (struct termination){ termination->step + 1, now_ns + KILL_GRACE_NS };
	return true;
}
