#include "lib/process/process.h"

#include "base/base.h"
#include "drm/proc.h"

#include <sys/syscall.h>

/* Places in /proc/PID/stat, counted from the state, which follows the name. */
enum {
	FIELD_STATE = 0,
	FIELD_PARENT = 1,
	FIELD_THREADS = 17,
	FIELD_START = 19
};

FILE *process_open(pid_t pid, const char *file)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	return fopen(path, "re");
}

bool process_read(pid_t pid, struct process *ret)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "stat");
	char text[1024] = "";
	const char *fields[FIELD_START + 1];

	if (!file || fread(text, 1, sizeof(text) - 1, file) == 0)
		return false;
	/* The name may hold anything, brackets too. */
	const char *name = strchr(text, '(');
	char *rest = strrchr(text, ')');
	if (!name || !rest || rest[1] != ' ')
		return false;
	*ret = (struct process){ .pid = pid };
	snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(rest - name - 1), name + 1);
	rest += 2;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!(fields[i] = strsep(&rest, " ")))
			return false;

	ret->parent = (pid_t)strtol(fields[FIELD_PARENT], NULL, 10);
	ret->start_ticks = strtoull(fields[FIELD_START], NULL, 10);
	ret->stopped = strchr("Tt", *fields[FIELD_STATE]);
	/* A process whose first thread has ended shows as a zombie while the others run. */
	return !strchr("ZX", *fields[FIELD_STATE]) || strtol(fields[FIELD_THREADS], NULL, 10) > 1;
}

int64_t process_start_ns(const struct process *process)
{
	struct timespec up;

	/* The start is on the clock that goes on while the machine sleeps. */
	clock_gettime(CLOCK_BOOTTIME, &up);
	const int64_t slept_ns = up.tv_sec * NS_PER_S + up.tv_nsec - now_ns();
	return (int64_t)process->start_ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)) - slept_ns;
}

bool process_started_before(const struct process *process, int64_t time_ns)
{
	return process_start_ns(process) <= time_ns;
}

bool process_has_thread(pid_t pid, pid_t thread)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d", pid, thread);
	return access(path, F_OK) == 0;
}

int process_hold(const struct process *process)
{
	const int pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	struct process now;

	if (pidfd < 0)
		return -errno;
	if (process_read(process->pid, &now) && now.start_ticks == process->start_ticks)
		return pidfd;
	close(pidfd);
	return -ESRCH;
}

void process_signal(const struct process *process, int signal)
{
	AUTO_CLOSE const int pidfd = process_hold(process);

	if (pidfd >= 0)
		syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}

bool process_descends_from(pid_t pid, pid_t ancestor)
{
	struct process process;

	while (process_read(pid, &process) && (pid = process.parent) > 0)
		if (pid == ancestor)
			return true;
	return false;
}

static size_t read_all(struct process **ret)
{
	AUTO_END_WALK struct proc_walk walk = proc_walk_processes();
	size_t count = 0, room = 0;

	*ret = NULL;
	while (proc_walk_next(&walk)) {
		if (count == room) {
			struct process *more = reallocarray(*ret, room = 2 * room + 64, sizeof(*more));

			if (!more)
				break;
			*ret = more;
		}
		if (process_read(walk.number, &(*ret)[count]))
			count++;
	}
	return count;
}

size_t process_descendants(pid_t ancestor, struct process **ret)
{
	const size_t count = read_all(ret);
	struct process *all = *ret;
	size_t found = 0;

	/* Breadth first: those found so far are at the front. */
	for (size_t visited = 0; visited <= found; visited++) {
		const pid_t parent = visited == 0 ? ancestor : all[visited - 1].pid;

		for (size_t i = found; i < count; i++)
			if (all[i].parent == parent) {
				const struct process child = all[i];

				all[i] = all[found];
				all[found++] = child;
			}
	}
	return found;
}

char *process_variable(pid_t pid, const char *name)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "environ");
	AUTO_FREE char *entry = NULL;
	size_t size = 0;

	while (file && getdelim(&entry, &size, '\0', file) > 0)
		if (strncmp(entry, name, strlen(name)) == 0 && entry[strlen(name)] == '=')
			return strdup(entry + strlen(name) + 1);
	return NULL;
}
