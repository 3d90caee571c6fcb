#include "service/jobs/state.h"

#include "kernels/control/handover.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

const char *state_directory = SERVICE_DIRECTORY;

struct path {
	char text[PATH_MAX];
};

static struct path path_of(const char *kind, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s/%s", state_directory, kind, name);
	return path;
}

struct state_name state_name_of(const struct process *process)
{
	struct state_name name;

	snprintf(name.text, sizeof(name.text), "%d-%" PRIu64, process->pid, process->start_ticks);
	return name;
}

bool state_name_parse(const char *text, struct process *ret)
{
	char *rest;

	*ret = (struct process){ .pid = (pid_t)strtol(text, &rest, 10) };
	if (ret->pid <= 0 || *rest != '-')
		return false;
	ret->start_ticks = strtoull(rest + 1, NULL, 10);
	return true;
}

int state_write(const char *kind, const char *name, const void *data, size_t size)
{
	char draft[32];

	/* Helpers write notes too, and any of us may be killed halfway. */
	snprintf(draft, sizeof(draft), ".%d", getpid());
	mkdir(path_of(kind, "").text, 0700);
	AUTO_CLOSE const int fd =
		open(path_of(kind, draft).text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	if (write(fd, data, size) != (ssize_t)size) {
		state_remove(kind, draft);
		return -ENOSPC;
	}
	return rename(path_of(kind, draft).text, path_of(kind, name).text) < 0 ? -errno : 0;
}

ssize_t state_read(const char *kind, const char *name, void *data, size_t room)
{
	AUTO_CLOSE const int fd = open(path_of(kind, name).text, O_RDONLY | O_CLOEXEC);
	const ssize_t size = fd < 0 ? -1 : read(fd, data, room);

	if (size < 0)
		return -errno;
	if ((size_t)size == room)
		return -EFBIG;
	((char *)data)[size] = '\0';
	return size;
}

bool state_exists(const char *kind, const char *name)
{
	return access(path_of(kind, name).text, F_OK) == 0;
}

void state_remove(const char *kind, const char *name)
{
	unlink(path_of(kind, name).text);
}

void state_for_each(const char *kind, void (*visit)(const char *name, void *data), void *data)
{
	DIR *directory = opendir(path_of(kind, "").text);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			visit(entry->d_name, data);
	closedir(directory);
}
