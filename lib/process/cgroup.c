#include "lib/process/cgroup.h"

#include "lib/process/process.h"

#include <fcntl.h>
#include <fnmatch.h>

char *cgroup_of_process(pid_t pid)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "cgroup");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0)
		if (strncmp(line, "0::/", strlen("0::/")) == 0)
			return strndup(line + strlen("0::"), strcspn(line, "\n") - strlen("0::"));
	return NULL;
}

FILE *cgroup_open(const char *root, const char *cgroup, const char *file)
{
	char path[PATH_MAX];

	return FORMAT_INTO(path, "%s%s/%s", root, cgroup, file) ? fopen(path, "re") : NULL;
}

static bool any_line_matches(const char *root, const char *cgroup, const char *file, const char *pattern)
{
	AUTO_FCLOSE FILE *stream = cgroup_open(root, cgroup, file);
	char line[256];

	while (stream && fgets(line, sizeof(line), stream))
		if (fnmatch(pattern, line, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

bool cgroup_has_controller(const char *root, const char *controller)
{
	char pattern[64];

	snprintf(pattern, sizeof(pattern), "?(* )%s[[:space:]]*", controller);
	return any_line_matches(root, "", "cgroup.controllers", pattern);
}

bool cgroup_is_populated(const char *root, const char *cgroup)
{
	return any_line_matches(root, cgroup, "cgroup.events", "populated 1*");
}

/*
 * The kernel takes each write as one command. Without O_NONBLOCK, Linux 7.3 evicts down to a new dmem.max
 * within the write, which on a hung GPU never ends.
 */
static int write_line(const char *root, const char *cgroup, const char *file, const char *line)
{
	char path[PATH_MAX];

	if (!FORMAT_INTO(path, "%s%s/%s", root, cgroup, file))
		return -ENAMETOOLONG;
	AUTO_CLOSE const int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	return fd < 0 || dprintf(fd, "%s\n", line) < 0 ? -errno : 0;
}

int cgroup_freeze(const char *root, const char *cgroup, bool frozen)
{
	return write_line(root, cgroup, "cgroup.freeze", frozen ? "1" : "0");
}

static void go_up(char *cgroup)
{
	*(strrchr(cgroup, '/') ?: cgroup) = '\0';
}

bool cgroup_has_limits(const char *root, const char *cgroup, const char *top)
{
	/* pids.max is left out, since systemd gives every unit one. */
	static const char *const files[] = { "cpu.max",	    "cpuset.cpus",     "cpuset.mems", "memory.max",
					     "memory.high", "memory.swap.max", "io.max",      "dmem.max" };

	for (char *path = strdupa(cgroup); strlen(path) > strlen(top); go_up(path))
		for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
			const char *limit = strcmp(files[i], "dmem.max") == 0 ? "* [0-9]*" : "[0-9]*";

			if (any_line_matches(root, path, files[i], limit))
				return true;
		}
	return false;
}

bool cgroup_has_gpu_memory(const char *root)
{
	return any_line_matches(root, "", "dmem.capacity", "* [0-9]*");
}

/* A controller has to be passed down from the root, step by step. */
static int enable_dmem(const char *root, const char *cgroup)
{
	char *parent = strdupa(cgroup);

	if (!*cgroup)
		return 0;
	go_up(parent);
	return enable_dmem(root, parent) ?: write_line(root, parent, "cgroup.subtree_control", "+dmem");
}

static bool has_line(const char *root, const char *cgroup, const char *file, const char *line)
{
	char pattern[320];

	snprintf(pattern, sizeof(pattern), "%s\n", line);
	return any_line_matches(root, cgroup, file, pattern);
}

static int write_regions(const char *root, const char *cgroup, const char *file, int64_t bytes,
			 const char *off)
{
	AUTO_FCLOSE FILE *capacity = cgroup_open(root, "", "dmem.capacity");
	char region[256], line[300];
	int error = -EOPNOTSUPP;

	while (capacity && fgets(region, sizeof(region), capacity)) {
		region[strcspn(region, " \n")] = '\0';
		if (bytes > 0)
			snprintf(line, sizeof(line), "%s %" PRId64, region, bytes);
		else
			snprintf(line, sizeof(line), "%s %s", region, off);
		if (error == -EOPNOTSUPP && bytes > 0 && (error = enable_dmem(root, cgroup)))
			break;
		if ((error = write_line(root, cgroup, file, line)))
			break;
		/* Before 7.3, a limit below the present use is dropped, and the write succeeds. */
		if (bytes > 0 && !has_line(root, cgroup, file, line))
			return -EBUSY;
	}
	return error;
}

int cgroup_limit_gpu_memory(const char *root, const char *cgroup, int64_t bytes)
{
	return write_regions(root, cgroup, "dmem.max", bytes, "max");
}

int cgroup_protect_gpu_memory(const char *root, const char *cgroup, int64_t bytes)
{
	int first_error = 0;

	/* A cgroup is protected no further than its parent is. The lowest ones may be gone already. */
	for (char *path = strdupa(cgroup); *path; go_up(path)) {
		const int error = write_regions(root, path, "dmem.low", bytes, "0");

		first_error = first_error ?: error;
	}
	return first_error;
}
