/* Who and what a process is, from /proc. Strings are NULL where that cannot be read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Of a process that runs set-user-ID: it speaks for nobody, and only an administrator may change it. */
#define NO_OWNER ((uid_t)-1)
#define PID_LEVELS 33 /* as deep as the kernel nests pid namespaces */

struct identity {
	uid_t uid, effective_uid;
	uid_t owner;		/* who may change it, and in whose name it asks */
	pid_t pids[PID_LEVELS]; /* in our pid namespace, and so on down to its own; then 0 */
	unsigned own_level;
	bool has_mixed_uids;
	bool may_raise;	     /* it has CAP_SYS_NICE */
	bool is_set_user_id; /* so that its user may have started it with any descriptors */
	bool executable_is_trusted;
	char *executable, *command_line, *directory, *search_path, *user, *unit, *user_unit;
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
