#include "lib/process/identity.h"

#include "base/base.h"
#include "lib/process/process.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <pwd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <systemd/sd-login.h>

#define COMMAND_LINE_SIZE 4096

static void read_uids(char *text, struct identity *identity)
{
	identity->uid = strtoul(text, &text, 10);
	identity->effective_uid = strtoul(text, &text, 10);
	identity->has_mixed_uids =
		identity->effective_uid != identity->uid || strtoul(text, &text, 10) != identity->uid;
}

static void read_pids(char *text, struct identity *identity)
{
	for (unsigned level = 0; level < PID_LEVELS; level++)
		if ((identity->pids[level] = (pid_t)strtol(text, &text, 10)) > 0)
			identity->own_level = level;
}

/*
 * Whoever has made a user namespace can signal and trace all in it, so a rootless container is that user's,
 * whichever ids it runs as. The kernel refuses to name the parent of our own namespace.
 */
static void read_namespace_owner(pid_t pid, struct identity *identity)
{
	char path[64];
	uid_t owner = 0;

	snprintf(path, sizeof(path), "/proc/%d/ns/user", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	for (int parent; fd >= 0 && (parent = ioctl(fd, NS_GET_PARENT)) >= 0; fd = parent) {
		ioctl(fd, NS_GET_OWNER_UID, &owner);
		close(fd);
		identity->may_raise = false;
	}
	if (owner != 0 && identity->uid != 0 && identity->effective_uid != 0) {
		identity->uid = owner;
		identity->has_mixed_uids = false;
	}
}

static bool read_status(pid_t pid, struct identity *identity)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "status");
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	bool has_uid = false;

	while (file && getline(&line, &size, file) > 0) {
		char *value = line;
		const char *key = strsep(&value, ":");

		if (value && strcmp(key, "Uid") == 0) {
			read_uids(value, identity);
			has_uid = true;
		} else if (value && strcmp(key, "NSpid") == 0) {
			read_pids(value, identity);
		} else if (value && strcmp(key, "CapPrm") == 0) {
			identity->may_raise = strtoull(value, NULL, 16) & 1u << CAP_SYS_NICE;
		}
	}
	read_namespace_owner(pid, identity);
	return has_uid;
}

static char *read_link(pid_t pid, const char *name)
{
	static const char deleted[] = " (deleted)";
	char link[64], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/%s", pid, name);
	const ssize_t length = readlink(link, path, sizeof(path) - 1);
	if (length < 0)
		return NULL;
	/* A program keeps its rule when its package is upgraded under it. */
	if ((size_t)length > strlen(deleted) && strcmp(path + length - strlen(deleted), deleted) == 0)
		path[length - strlen(deleted)] = '\0';
	return strdup(path);
}

static void examine_executable(pid_t pid, struct identity *identity)
{
	struct statx running, named;
	char link[64];

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_MODE | STATX_UID | STATX_INO, &running) < 0)
		return;
	identity->is_set_user_id = running.stx_mode & S_ISUID;
	identity->executable_is_trusted =
		running.stx_uid == 0 &&
		statx(AT_FDCWD, identity->executable, AT_STATX_DONT_SYNC, STATX_INO, &named) == 0 &&
		running.stx_ino == named.stx_ino && running.stx_dev_major == named.stx_dev_major &&
		running.stx_dev_minor == named.stx_dev_minor;
}

static char *read_command_line(pid_t pid)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "cmdline");
	char text[COMMAND_LINE_SIZE];
	size_t length = file ? fread(text, 1, sizeof(text), file) : 0;

	while (length > 0 && text[length - 1] == '\0')
		length--;
	for (size_t i = 0; i < length; i++)
		text[i] = text[i] ?: ' ';
	return length > 0 ? strndup(text, length) : NULL;
}

bool identity_read(pid_t pid, struct identity *identity)
{
	struct identity fresh = { .pids = { pid } };

	if (!read_status(pid, &fresh))
		return false;
	const struct passwd *user = getpwuid(fresh.uid);
	fresh.user = user ? strdup(user->pw_name) : NULL;
	fresh.executable = read_link(pid, "exe");
	if (fresh.executable)
		examine_executable(pid, &fresh);
	/* A program such as passwd takes root for all its ids, whoever has started it. */
	fresh.owner = fresh.has_mixed_uids || (fresh.is_set_user_id && fresh.uid == 0) ? NO_OWNER : fresh.uid;
	fresh.command_line = read_command_line(pid);
	fresh.directory = read_link(pid, "cwd");
	fresh.search_path = process_variable(pid, "PATH");
	sd_pid_get_unit(pid, &fresh.unit);
	sd_pid_get_user_unit(pid, &fresh.user_unit);
	identity_clear(identity);
	*identity = fresh;
	return true;
}

void identity_clear(struct identity *identity)
{
	free(identity->executable);
	free(identity->command_line);
	free(identity->directory);
	free(identity->search_path);
	free(identity->user);
	free(identity->unit);
	free(identity->user_unit);
	*identity = (struct identity){ 0 };
}

bool identity_is_outdated(const struct identity *identity, pid_t pid)
{
	AUTO_FREE char *executable = read_link(pid, "exe");

	return executable && (!identity->executable || strcmp(executable, identity->executable) != 0);
}

bool identity_has_changed_hands(const struct identity *identity, pid_t pid)
{
	struct identity now = { 0 };

	return read_status(pid, &now) &&
	       (now.uid != identity->uid || now.effective_uid != identity->effective_uid ||
		now.has_mixed_uids != identity->has_mixed_uids);
}

bool identity_manages_seats(const struct identity *identity, pid_t pid)
{
	const char *name = identity->executable ? basename(identity->executable) : "";

	/* seatd-launch makes root the real user of its seatd, so this covers that too. */
	return pid == 1 ||
	       (identity->uid == 0 && (strcmp(name, "systemd-logind") == 0 || strcmp(name, "seatd") == 0));
}
