/* The one walk of /proc: over its processes, or over the descriptors of one. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

struct proc_walk {
	DIR *directory; /* NULL, with errno set, if it cannot be opened; the walk is then empty */
	const char *name;
	int number; /* a pid or a descriptor; they come in ascending order */
};

#define AUTO_END_WALK __attribute__((cleanup(proc_walk_end)))

struct proc_walk proc_walk_processes(void);
struct proc_walk proc_walk_descriptors(const char *proc_root, pid_t pid);
bool proc_walk_next(struct proc_walk *walk);
void proc_walk_end(struct proc_walk *walk);

/* Reads the type, device, size and inode of a file. An empty name stands for the descriptor itself. */
bool proc_examine(int directory, const char *name, struct statx *ret);
