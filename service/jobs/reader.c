#include "service/jobs/reader.h"

#include "base/base.h"
#include "lib/process/process.h"

#include <mntent.h>

/* The service has a /proc of its own, which hides nothing. */
#define MACHINES_MOUNTS "/proc/1/mounts"

static bool lists_group(const char *groups, unsigned long wanted)
{
	for (char *end;; groups = end) {
		const unsigned long group = strtoul(groups, &end, 10);

		if (end == groups || group == wanted)
			return end != groups;
	}
}

static bool shows_others(const struct mntent *mount, const char *groups)
{
	const char *exempt = hasmntopt(mount, "gid");

	/* The kernel leaves the option out while it is off. */
	if (!hasmntopt(mount, "hidepid"))
		return true;
	return exempt && !hasmntopt(mount, "hidepid=ptraceable") &&
	       lists_group(groups, strtoul(exempt + strlen("gid="), NULL, 10));
}

static bool mounts_show_others(const char *path, const char *groups)
{
	AUTO_FCLOSE FILE *table = fopen(path, "re");
	bool shows = false;

	/* The last one lies on top. */
	for (const struct mntent *mount; table && (mount = getmntent(table));)
		if (strcmp(mount->mnt_dir, "/proc") == 0)
			shows = strcmp(mount->mnt_type, "proc") == 0 && shows_others(mount, groups);
	return shows;
}

bool processes_are_public(void)
{
	return mounts_show_others(MACHINES_MOUNTS, "");
}

/* To be freed. NULL unless the process is that user's, and in our pid namespace. */
static char *read_groups(pid_t pid, uid_t uid)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "status");
	AUTO_FREE char *line = NULL, *groups = NULL;
	bool is_users = false;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *value = line;
		const char *key = strsep(&value, "\t");

		if (value && strcmp(key, "Uid:") == 0)
			is_users = strtoul(value, NULL, 10) == uid;
		else if (value && !groups && strcmp(key, "Groups:") == 0)
			groups = strdup(value);
		else if (value && strcmp(key, "NSpid:") == 0 && strchr(value, '\t'))
			return NULL;
	}
	return is_users && groups ? strdup(groups) : NULL;
}

struct reader reader_of(uid_t uid, pid_t pid)
{
	AUTO_FREE char *groups = uid == 0 ? NULL : read_groups(pid, uid);
	char own_mounts[32];

	snprintf(own_mounts, sizeof(own_mounts), "/proc/%d/mounts", pid);
	return (struct reader){ uid, uid == 0 || (groups && mounts_show_others(MACHINES_MOUNTS, groups) &&
						  mounts_show_others(own_mounts, groups)) };
}
