/* The processes of a job that have loaded the layer: hands them the control page, and watches for hangs. */
#pragma once

#include "lib/supervision/slots.h"

struct member {
	struct process process; /* pid 0: the slot is free */
	struct stall stall;
};

struct members {
	struct page *page;
	int page_fd, listen_fd;
	char socket_name[48];
	/* A second socket, for a sandbox with a network namespace of its own. */
	int path_fd;
	char path[108];
	bool path_is_shared; /* the sandboxes of other jobs see it too */
	struct member slots[PAGE_PROCESSES];
};

/* Returns negative errno. members_close() is needed after a failure too. */
int members_open(struct members *members);
void members_close(struct members *members);

/* For whoever can reach the directory, as the program in a container may be any user and no descendant. */
int members_listen_in(struct members *members, const char *directory, const char *name);

/* For descendants, where handover_connect() looks next. Without XDG_RUNTIME_DIR they go without. */
void members_listen_in_runtime_directory(struct members *members);

void members_accept(struct members *members);
void members_accept_at_path(struct members *members);
void members_forget_dead(struct members *members);
bool members_include(const struct members *members, const struct process *process);

void members_observe(struct members *members, bool frozen, int64_t tick_ns);

/* Returns the slot of a process whose work has stalled for the timeout, or NO_SLOT. */
unsigned members_find_hang(const struct members *members, int64_t timeout_ns);
