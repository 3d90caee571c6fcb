#include "lib/supervision/slots.h"

unsigned slots_used(const struct page *page)
{
	const unsigned joined = page->joined;

	return MIN(joined, PAGE_PROCESSES);
}

unsigned slot_find(const struct page *page, pid_t pid)
{
	for (unsigned slot = 0; pid != 0 && slot < slots_used(page); slot++)
		if (page->processes[slot].pid == pid)
			return slot;
	return NO_SLOT;
}

unsigned slot_take(struct page *page, pid_t pid)
{
	for (unsigned slot = 0; slot < NO_SLOT; slot++)
		if (page->processes[slot].pid == 0) {
			page->processes[slot].pid = pid;
			return slot;
		}
	return NO_SLOT;
}

bool stall_observe(struct stall *stall, int64_t running_since_ns, const struct process *process, bool frozen,
		   int64_t tick_ns)
{
	const bool is_same_work = running_since_ns != 0 && running_since_ns == stall->running_since_ns;
	struct process now = *process;
	/* Only a stall is worth a look at /proc. */
	const bool is_there = !is_same_work ||
			      (process_read(process->pid, &now) && now.start_ticks == process->start_ticks);

	if (is_same_work && is_there && !frozen && !now.stopped)
		stall->stalled_ns += MIN(tick_ns, 2 * HEARTBEAT_NS);
	else
		stall->stalled_ns = 0;
	stall->running_since_ns = running_since_ns;
	return is_there;
}
