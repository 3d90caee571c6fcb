#include "lib/supervision/members.h"

#include "kernels/control/handover.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>

int members_open(struct members *members)
{
	uint64_t random;

	*members = (struct members){ .page_fd = -1, .listen_fd = -1 };
	if (getrandom(&random, sizeof(random), 0) < 0)
		return -errno;
	snprintf(members->socket_name, sizeof(members->socket_name), "gpunice/%016" PRIx64, random);
	members->page_fd = handover_create_page("gpunice", &members->page);
	if (members->page_fd < 0)
		return members->page_fd;
	members->listen_fd = handover_listen(members->socket_name);
	return MIN(members->listen_fd, 0);
}

void members_close(struct members *members)
{
	close_indirect(&members->listen_fd);
	close_indirect(&members->page_fd);
	if (members->page) {
		members->page->settings.heartbeat_ns = 0;
		munmap(members->page, sizeof(*members->page));
	}
}

static void forget(struct members *members, unsigned slot)
{
	page_forget_process(members->page, slot);
	members->slots[slot] = (struct member){ 0 };
}

/* Returns whether it is still there. */
static bool refresh(struct members *members, unsigned slot)
{
	struct process *known = &members->slots[slot].process;
	struct process now;
	const bool is_there = process_read(known->pid, &now) && now.start_ticks == known->start_ticks;

	if (is_there)
		*known = now;
	else if (members->page->ending ==
		 ENDING_NONE) /* or the service has ended it, and we have yet to say so */
		forget(members, slot);
	return is_there;
}

void members_forget_dead(struct members *members)
{
	for (unsigned slot = 0; slot < PAGE_PROCESSES; slot++)
		if (members->slots[slot].process.pid != 0)
			refresh(members, slot);
}

static unsigned take_slot(struct members *members, pid_t pid)
{
	unsigned slot = PAGE_PROCESSES;

	members_forget_dead(members);
	for (unsigned i = PAGE_PROCESSES; i-- > 0;) {
		/* The same pid again is a process that has replaced its program. */
		if (members->slots[i].process.pid == pid)
			forget(members, i);
		if (members->slots[i].process.pid == 0)
			slot = i;
	}
	if (slot == PAGE_PROCESSES || !process_read(pid, &members->slots[slot].process))
		return PAGE_PROCESSES;
	members->page->processes[slot].pid = pid;
	return slot;
}

void members_accept(struct members *members)
{
	AUTO_CLOSE const int connection = accept4(members->listen_fd, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	/* Anyone can connect to an abstract socket. A child that changed its user is still the job's. */
	if (connection < 0 || getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	    (peer.uid != geteuid() && !process_descends_from(peer.pid, getpid())))
		return;
	handover_send(connection, members->page_fd, take_slot(members, peer.pid));
}

bool members_include(const struct members *members, const struct process *process)
{
	for (unsigned slot = 0; slot < PAGE_PROCESSES; slot++)
		if (members->slots[slot].process.pid == process->pid)
			return true;
	return false;
}

void stall_observe(struct stall *stall, int64_t running_since_ns, bool stopped, int64_t tick_ns)
{
	if (running_since_ns == 0 || running_since_ns != stall->running_since_ns || stopped)
		stall->stalled_ns = 0;
	else
		stall->stalled_ns += MIN(tick_ns, 2 * HEARTBEAT_NS);
	stall->running_since_ns = running_since_ns;
}

void members_observe(struct members *members, int64_t tick_ns)
{
	for (int slot = 0; slot < PAGE_PROCESSES; slot++) {
		struct member *member = &members->slots[slot];

		if (member->process.pid == 0)
			continue;
		const int64_t running_since_ns = members->page->processes[slot].running_since_ns;
		/* Only a stall is worth a look at /proc. */
		if (running_since_ns != 0 && running_since_ns == member->stall.running_since_ns &&
		    !refresh(members, slot))
			continue;
		stall_observe(&member->stall, running_since_ns, member->process.stopped, tick_ns);
	}
}

int members_find_hang(const struct members *members, int64_t timeout_ns)
{
	for (int slot = 0; slot < PAGE_PROCESSES; slot++)
		if (members->slots[slot].stall.stalled_ns >= timeout_ns)
			return slot;
	return -1;
}
