/* What a caller may learn of other users' programs: no more than ps would show them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct reader {
	uid_t uid;
	bool sees_others; /* their pids, names and users */
};

/* The pid is that of the process that connected, which may have gone since. */
struct reader reader_of(uid_t uid, pid_t pid);

/* Whether the machine's /proc shows every process to every user. */
bool processes_are_public(void);

static inline bool reader_owns(const struct reader *reader, uid_t owner)
{
	return reader->uid == 0 || reader->uid == owner;
}

static inline bool reader_sees(const struct reader *reader, uid_t owner)
{
	return reader->sees_others || reader_owns(reader, owner);
}
