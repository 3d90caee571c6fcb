#include "cli/run/displays.h"

#include "cli/run/environment.h"
#include "lib/process/scan.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <systemd/sd-login.h>

/* A look at the files of all processes takes some milliseconds. */
#define SCAN_INTERVAL_NS (3 * NS_PER_S)
#define MOST_FINDINGS 1024

static _Noreturn void run_agent(int pipe_fd)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(pipe_fd, STDOUT_FILENO);
	close_range(STDERR_FILENO, ~0u, 0);
	close(STDIN_FILENO);
	dup2(open("/dev/null", O_RDWR), STDERR_FILENO);

	const char *path = environment_find_file(AGENT_FILE_NAME);
	if (path)
		execl(path, AGENT_FILE_NAME, "--write-modes", NULL);
	_exit(EXIT_FAILURE);
}

int displays_watch_modes(void)
{
	int ends[2];

	if (!(getenv("WAYLAND_DISPLAY") || getenv("DISPLAY")) || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return -1;
	const pid_t between = fork();
	if (between == 0 && fork() == 0)
		run_agent(ends[1]);
	if (between == 0)
		_exit(EXIT_SUCCESS);
	if (between > 0)
		waitpid(between, NULL, 0);
	close(ends[1]);
	return ends[0];
}

void displays_read_mode(int fd, int64_t patience_ns, unsigned *hz)
{
	ssize_t size;

	if (fd < 0 || poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, (int)(patience_ns / NS_PER_MS)) <= 0)
		return;
	while ((size = read(fd, hz, sizeof(*hz))) > 0) {
	}
	if (size == 0)
		*hz = 0;
}

static bool is_hybrid(const struct desktop *desktop)
{
	for (size_t i = 0; i < desktop->gpu_count; i++)
		if (desktop_is_hybrid(desktop, &desktop->gpus[i]))
			return true;
	return false;
}

static bool sees_desktop_programs(void)
{
	uid_t uid;

	return geteuid() == 0 || sd_seat_get_active("seat0", NULL, &uid) < 0 || uid == geteuid();
}

/* A process that has a page belongs to a job. */
static void find_renderers(struct desktop *desktop, const struct gpu *gpus)
{
	AUTO_FREE struct finding *findings =
		sees_desktop_programs() ? calloc(MOST_FINDINGS, sizeof(*findings)) : NULL;
	const size_t count = findings ? scan_all(getpid(), findings, MOST_FINDINGS) : 0;

	for (size_t i = 0; i < desktop->gpu_count; i++) {
		desktop->gpus[i].may_render = !findings;
		for (size_t j = 0; j < count; j++)
			desktop->gpus[i].may_render |=
				!findings[j].use.page_inode && use_includes(&findings[j].use, &gpus[i]);
	}
}

void displays_look(struct displays *displays, int64_t now_ns)
{
	struct desktop *desktop = &displays->desktop;
	AUTO_FREE struct gpu *gpus = NULL;
	const int count = gpu_discover(&gpu_system_roots, &gpus);

	desktop_read(desktop, gpus, MAX(count, 0));
	if (now_ns >= displays->next_scan_ns && is_hybrid(desktop)) {
		find_renderers(desktop, gpus);
		displays->next_scan_ns = now_ns + SCAN_INTERVAL_NS;
	}
}
