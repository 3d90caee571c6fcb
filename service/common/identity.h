/* Who and what a process is, from /proc. Strings are NULL where that cannot be read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct identity {
	uid_t uid;	     /* the real one */
	uid_t owner;	     /* who may change it: its user, or root if it runs set-user-ID */
	pid_t own_pid;	     /* in its own pid namespace */
	bool may_raise;	     /* it has CAP_SYS_NICE */
	bool is_set_user_id; /* so that its user may have started it with any descriptors */
	bool executable_is_trusted;
	char *executable, *command_line, *user, *unit, *user_unit;
};

/* Replaces what *identity holds, which starts as all zeroes. False if the process is gone. */
bool identity_read(pid_t pid, struct identity *identity);
void identity_clear(struct identity *identity);

/* Whether the process has started another program since. */
bool identity_is_outdated(const struct identity *identity, pid_t pid);

/* Whether it now runs as another user. */
bool identity_has_changed_hands(const struct identity *identity, pid_t pid);

/* Whether it opens cards on behalf of compositors, and so holds their files too. */
bool identity_manages_seats(const struct identity *identity, pid_t pid);
