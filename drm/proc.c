#include "drm/proc.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

struct proc_walk proc_walk_processes(void)
{
	return (struct proc_walk){ .directory = opendir("/proc") };
}

struct proc_walk proc_walk_descriptors(const char *proc_root, pid_t pid)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%d/fd", proc_root, pid);
	return (struct proc_walk){ .directory = opendir(path) };
}

bool proc_walk_next(struct proc_walk *walk)
{
	for (const struct dirent *entry; walk->directory && (entry = readdir(walk->directory));)
		if (isdigit((unsigned char)entry->d_name[0])) {
			walk->name = entry->d_name;
			walk->number = (int)strtol(walk->name, NULL, 10);
			return true;
		}
	return false;
}

void proc_walk_end(struct proc_walk *walk)
{
	if (walk->directory)
		closedir(walk->directory);
}

/* Without DONT_SYNC, one file on a stalled FUSE or NFS mount would stall us too. */
bool proc_examine(int directory, const char *name, struct statx *ret)
{
	return statx(directory, name, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE | STATX_INO,
		     ret) == 0;
}
