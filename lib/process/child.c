#include "lib/process/child.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define KILL_GRACE_NS NS_PER_S

struct child_shared {
	atomic_bool has_returned;
	int returned;
	max_align_t data[];
};

static void isolate(int output_fd)
{
	/* A group of its own, so that a compiler or helper that it starts is killed with it. */
	setpgid(0, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	dup2(output_fd, STDOUT_FILENO);
	dup2(output_fd, STDERR_FILENO);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
}

static void spawn(struct child *child, int (*function)(void *data), int output_fd)
{
	struct child_shared *shared = mmap(NULL, sizeof(*shared) + child->size, PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return;
	child->shared = shared;
	memcpy(shared->data, child->data, child->size);
	fflush(NULL);
	child->pid = fork();
	if (child->pid != 0)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (output_fd >= 0)
		isolate(output_fd);
	shared->returned = function(shared->data);
	shared->has_returned = true;
	fflush(stdout);
	_exit(0);
}

static void collect(const struct child *child, struct child_result *result)
{
	if (!child->shared)
		return;
	if (child->shared->has_returned) {
		result->end = CHILD_RETURNED;
		result->returned = child->shared->returned;
		memcpy(child->data, child->shared->data, child->size);
	}
	munmap(child->shared, sizeof(*child->shared) + child->size);
}

bool child_compute(int (*function)(void *data), void *data, size_t size)
{
	struct child child = { .data = data, .size = size };
	struct child_result result = { 0 };

	spawn(&child, function, -1);
	if (child.pid > 0)
		TEMP_FAILURE_RETRY(waitpid(child.pid, NULL, 0));
	collect(&child, &result);
	return result.end == CHILD_RETURNED && result.returned == 0;
}

void child_start(struct child *child, int (*function)(void *data), void *data, size_t size,
		 int64_t timeout_ns)
{
	int output[2];

	*child = (struct child){
		.output_fd = -1, .deadline_ns = now_ns() + timeout_ns, .data = data, .size = size
	};
	/* Nobody reads until the end, so what does not fit is lost, and the child is not held up. */
	if (pipe2(output, O_CLOEXEC | O_NONBLOCK) < 0)
		return;
	spawn(child, function, output[1]);
	close(output[1]);
	child->output_fd = output[0];
}

static bool ends_by(pid_t pid, int64_t deadline_ns)
{
	AUTO_CLOSE const int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	struct pollfd ended = { .fd = fd, .events = POLLIN };
	int count;

	/* With SIGCHLD ignored, it leaves no zombie. */
	if (fd < 0 && errno == ESRCH)
		return true;
	do {
		const struct timespec left = timespec_from_ns(MAX(deadline_ns - now_ns(), 0));

		count = ppoll(&ended, 1, &left, NULL);
	} while (count < 0 && errno == EINTR);
	return count > 0;
}

static void read_first_line(int fd, char *line, size_t size)
{
	char text[1024] = "";

	if (read(fd, text, sizeof(text) - 1) <= 0)
		return;
	const char *start = text + strspn(text, " \r\n");
	snprintf(line, size, "%.*s", (int)strcspn(start, "\r\n"), start);
}

static bool is_busy(pid_t pid)
{
	__attribute__((cleanup(globfree))) glob_t threads = { 0 };
	char text[256];

	snprintf(text, sizeof(text), "/proc/%d/task/*/stat", pid);
	glob(text, 0, NULL, &threads);
	for (size_t i = 0; i < threads.gl_pathc; i++) {
		AUTO_FCLOSE FILE *stat = fopen(threads.gl_pathv[i], "re");
		const char *end = stat && fgets(text, sizeof(text), stat) ? strrchr(text, ')') : NULL;

		if (end && end[1] && end[2] != 'S')
			return true;
	}
	return false;
}

struct child_result child_finish(struct child *child)
{
	AUTO_CLOSE const int output_fd = child->output_fd;
	struct child_result result = { 0 };
	int status = 0;

	if (child->pid > 0) {
		result.end = CHILD_DIED;
		if (!ends_by(child->pid, child->deadline_ns)) {
			result.was_busy = is_busy(child->pid);
			kill(child->pid, SIGKILL);
			kill(-child->pid, SIGKILL);
			result.end =
				ends_by(child->pid, now_ns() + KILL_GRACE_NS) ? CHILD_TIMED_OUT : CHILD_STUCK;
		}
		if (waitpid(child->pid, &status, WNOHANG) > 0 && WIFSIGNALED(status))
			result.signal = WTERMSIG(status);
		read_first_line(output_fd, result.output, sizeof(result.output));
	}
	collect(child, &result);
	return result;
}

const char *child_end_text(const struct child_result *result)
{
	switch (result->end) {
	case CHILD_DIED:
		return result->signal ? "crashed" : "ended the program";
	case CHILD_TIMED_OUT:
		return "hung";
	case CHILD_STUCK:
		return "hung in the kernel, where it cannot be killed";
	default:
		return "could not be started";
	}
}
