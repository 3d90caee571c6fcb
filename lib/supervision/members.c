#include "lib/supervision/members.h"

#include "kernels/control/handover.h"

#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>

int members_open(struct members *members)
{
	uint64_t random;

	*members = (struct members){ .page_fd = -1, .listen_fd = -1, .path_fd = -1 };
	if (getrandom(&random, sizeof(random), 0) < 0)
		return -errno;
	snprintf(members->socket_name, sizeof(members->socket_name), "gpunice/%016" PRIx64, random);
	members->page_fd = handover_create_page("gpunice", &members->page);
	if (members->page_fd < 0)
		return members->page_fd;
	members->listen_fd = handover_listen(members->socket_name);
	return MIN(members->listen_fd, 0);
}

int members_listen_in(struct members *members, const char *directory, const char *name)
{
	if (!FORMAT_INTO(members->path, "%s/%s", directory, name))
		return -ENAMETOOLONG;
	members->path_fd = handover_listen(members->path);
	if (members->path_fd < 0)
		return members->path_fd;
	return chmod(members->path, 0666) < 0 ? -errno : 0;
}

void members_listen_in_runtime_directory(struct members *members)
{
	const char *directory = getenv("XDG_RUNTIME_DIR");
	char path[PATH_MAX];
	struct stat status;

	/* sudo may keep the variable. */
	if (!directory || *directory != '/' || stat(directory, &status) < 0 || status.st_uid != geteuid() ||
	    !FORMAT_INTO(path, "%s/gpunice", directory))
		return;
	mkdir(path, 0700);
	members->path_is_shared = true;
	members_listen_in(members, directory, members->socket_name);
}

void members_close(struct members *members)
{
	if (members->path_fd >= 0)
		unlink(members->path);
	close_indirect(&members->path_fd);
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

void members_forget_dead(struct members *members)
{
	/* The service may have ended one, and we have yet to say so. */
	for (unsigned slot = 0; slot < PAGE_PROCESSES && members->page->ending == ENDING_NONE; slot++) {
		const struct process *known = &members->slots[slot].process;
		struct process now;

		if (known->pid != 0 &&
		    !(process_read(known->pid, &now) && now.start_ticks == known->start_ticks))
			forget(members, slot);
	}
}

static unsigned take_slot(struct members *members, pid_t pid)
{
	struct process process;

	members_forget_dead(members);
	/* The same pid again is a process that has replaced its program. */
	for (unsigned slot = 0; slot < PAGE_PROCESSES; slot++)
		if (members->slots[slot].process.pid == pid)
			forget(members, slot);

	const unsigned slot = process_read(pid, &process) ? slot_take(members->page, pid) : NO_SLOT;
	if (slot != NO_SLOT)
		members->slots[slot] = (struct member){ .process = process };
	return slot;
}

static void answer(struct members *members, int listen_fd)
{
	AUTO_CLOSE const int connection = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (connection < 0 || getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return;
	/* Anyone can connect to an abstract socket. A child that changed its user is still the job's. */
	const bool is_trusted =
		listen_fd == members->listen_fd ? peer.uid == geteuid() : !members->path_is_shared;
	if (is_trusted || process_descends_from(peer.pid, getpid()))
		handover_send(connection, members->page_fd, take_slot(members, peer.pid));
}

void members_accept(struct members *members)
{
	answer(members, members->listen_fd);
}

void members_accept_at_path(struct members *members)
{
	answer(members, members->path_fd);
}

bool members_include(const struct members *members, const struct process *process)
{
	for (unsigned slot = 0; slot < PAGE_PROCESSES; slot++)
		if (members->slots[slot].process.pid == process->pid)
			return true;
	return false;
}

void members_observe(struct members *members, bool frozen, int64_t tick_ns)
{
	for (unsigned slot = 0; slot < PAGE_PROCESSES; slot++) {
		struct member *member = &members->slots[slot];

		if (member->process.pid != 0 &&
		    !stall_observe(&member->stall, members->page->processes[slot].running_since_ns,
				   &member->process, frozen, tick_ns))
			members_forget_dead(members);
	}
}

unsigned members_find_hang(const struct members *members, int64_t timeout_ns)
{
	unsigned slot = 0;

	while (slot < NO_SLOT && members->slots[slot].stall.stalled_ns < timeout_ns)
		slot++;
	return slot;
}
