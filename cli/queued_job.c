/* What a queued job's unit runs, as the job's user. Its standard input is a spool file; see spool.h. */
#include "cli/commands.h"
#include "cli/run/cuda.h"
#include "cli/run/rules.h"
#include "kernels/control/handover.h"
#include "lib/process/cgroup.h"
#include "lib/queue/client.h"
#include "lib/queue/spool.h"
#include "lib/supervision/slice_length.h"
#include "lib/text/message.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define LOG_ROOM 4096
#define TICK_NS (250 * NS_PER_MS)
#define NEVER INT64_MAX
#define GRACE_NS (10 * NS_PER_S) /* as systemd gives a job that is cancelled */

struct spool {
	char *entries;
	size_t size;
};

static bool read_spool(struct spool *ret)
{
	struct spool_progress progress;
	struct stat status;

	if (fstat(STDIN_FILENO, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (fcntl(STDIN_FILENO, F_GETFL) & O_ACCMODE) != O_RDWR ||
	    pread(STDIN_FILENO, &progress, sizeof(progress), 0) != sizeof(progress) ||
	    progress.state != SPOOL_WRITTEN)
		return false;
	ret->size = status.st_size - sizeof(progress);
	return (ret->entries = calloc(1, ret->size + 1)) &&
	       pread(STDIN_FILENO, ret->entries, ret->size, sizeof(progress)) == (ssize_t)ret->size;
}

static bool write_progress(enum spool_state state, int wait_status)
{
	const struct spool_progress progress = { state, wait_status, time(NULL) };

	return pwrite(STDIN_FILENO, &progress, sizeof(progress), 0) == sizeof(progress);
}

/* The next value of a key after this one, or its first after NULL. */
static char *next_value(const struct spool *spool, const char *key, char *value)
{
	for (char *entry = value ? value + strlen(value) + 1 : spool->entries;
	     entry < spool->entries + spool->size; entry += strlen(entry) + 1)
		if (strncmp(entry, key, strlen(key)) == 0)
			return entry + strlen(key);
	return NULL;
}

static int64_t number_of(const struct spool *spool, const char *key, int base)
{
	return strtoll(next_value(spool, key, NULL) ?: "-1", NULL, base);
}

static char **list_of(const struct spool *spool, const char *key)
{
	size_t count = 0;

	for (char *value = NULL; (value = next_value(spool, key, value));)
		count++;
	char **list = calloc(count + 1, sizeof(*list));
	for (size_t i = 0; list && i < count; i++)
		list[i] = next_value(spool, key, i > 0 ? list[i - 1] : NULL);
	return list;
}

static void set_variable(const char *name, const char *value)
{
	if (value && *value)
		setenv(name, value, 1);
	else
		unsetenv(name);
}

static bool enter_environment(const struct spool *spool)
{
	const char *directory = next_value(spool, ENTRY_DIRECTORY, NULL) ?: "";
	const char *gpus = next_value(spool, ENTRY_GPU, NULL) ?: "";

	environ = list_of(spool, ENTRY_VARIABLE);
	set_variable("GPUNICE_JOB", next_value(spool, ENTRY_JOB, NULL));
	set_variable("GPUNICE_PART", next_value(spool, ENTRY_PART, NULL));
	set_variable("GPUNICE_ATTEMPT", next_value(spool, ENTRY_ATTEMPT, NULL));
	/* The layer goes by GPU_VARIABLE, since the others change the numbers of OpenCL's devices. */
	set_variable(GPU_VARIABLE, gpus);
	cuda_keep_to_gpus(gpus);
	umask(number_of(spool, ENTRY_UMASK, 8));
	if (chdir(directory) == 0) {
		cuda_enter_environment();
		return true;
	}
	say("cannot enter %s: %s", directory, strerror(errno));
	return false;
}

static void read_settings(const struct spool *spool, struct settings *settings)
{
	char cause[SETTING_CAUSE_SIZE];

	for (char *entry = NULL; (entry = next_value(spool, ENTRY_SETTING, entry));) {
		AUTO_FREE char *key = strndup(entry, strcspn(entry, "="));
		const int setting = key && entry[strlen(key)] ? setting_find(key) : -ENOENT;

		if (setting < 0 || !settings_assign(settings, setting, entry + strlen(key) + 1,
						    &(struct origin){ ORIGIN_FLAG, "gpunice submit" }, cause))
			say("%s is left out, as this version does not take it", entry);
	}
}

static bool shorten_slices(struct run_job *job, int64_t resets)
{
	const int64_t slice_ns = job->settings.values[SETTING_TIME_SLICE] ?: DEFAULT_SLICE_NS;

	if (resets <= 0)
		return true;
	job->request.flags.values[SETTING_TIME_SLICE] =
		MAX(slice_ns >> 2 * resets, MIN(slice_ns, SHORTEST_SLICE_NS));
	job->request.flags.origins[SETTING_TIME_SLICE].kind = ORIGIN_FLAG;
	say("the job has hung its GPU, so its slices are now %s long",
	    format_duration(job->request.flags.values[SETTING_TIME_SLICE]).text);
	return rules_resolve(job);
}

static int run_job(const struct spool *spool)
{
	static struct run_job job = { .device = ALL_DEVICES, .lasts_to_last_process = true };

	job.request.flags = settings_default();
	job.command = list_of(spool, ENTRY_ARGUMENT);
	read_settings(spool, &job.request.flags);
	if (!freopen("/dev/null", "r", stdin) || !job.command || !*job.command || !enter_environment(spool) ||
	    !rules_resolve(&job) || !shorten_slices(&job, number_of(spool, ENTRY_RESETS, 10)))
		return EXIT_OWN_FAILURE;
	return supervise(&job);
}

/* An empty file takes no block, so a full disk lets it be made. */
static bool is_out_of_room(int fd)
{
	return fallocate(fd, FALLOC_FL_KEEP_SIZE, lseek(fd, 0, SEEK_END), LOG_ROOM) < 0 &&
	       (errno == ENOSPC || errno == EDQUOT);
}

static int open_log(const struct spool *spool)
{
	const struct log_path path =
		queue_log_path(getuid(), number_of(spool, ENTRY_JOB, 10), number_of(spool, ENTRY_PART, 10));
	const int64_t attempt = number_of(spool, ENTRY_ATTEMPT, 10);
	AUTO_CLOSE const int fd = open(
		path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (attempt == 1 ? O_TRUNC : 0), 0600);

	if (fd < 0 || is_out_of_room(fd) || dup2(fd, STDOUT_FILENO) < 0 || dup2(fd, STDERR_FILENO) < 0) {
		const int error = errno;

		say("cannot open %s: %s", path.text, strerror(error));
		return -error;
	}
	if (attempt > 1)
		say("attempt %d", (int)attempt);
	return 0;
}

/* Returns a signal, or -1. Takes the time that has passed off *left_ns, unless that is NEVER or the job is
 * held. */
static int await_signal(const sigset_t *signals, int64_t *left_ns)
{
	if (*left_ns == NEVER)
		return sigwaitinfo(signals, NULL);

	const struct timespec tick = timespec_from_ns(MIN(*left_ns, TICK_NS));
	const int64_t start_ns = now_ns();
	const int number = sigtimedwait(signals, NULL, &tick);
	/* A tick that took much longer means that we were frozen with the job. */
	if (lockf(STDIN_FILENO, F_TEST, 0) == 0)
		*left_ns -= MIN(now_ns() - start_ns, 2 * TICK_NS);
	return number;
}

static void ask_to_end(pid_t supervisor, enum spool_state state)
{
	if (supervisor)
		kill(supervisor, SIGTERM);
	else
		signal_descendants(SIGTERM, false);
	/* If the job does not end in time, systemd may kill us with it. */
	write_progress(state, 0);
}

/*
 * systemd kills what is left when we end. The supervisor outlives the job's processes, unless it is killed or
 * has given up on killing them.
 */
static enum spool_state await_job(pid_t supervisor, const sigset_t *signals, int64_t limit_ns,
				  int *ret_wait_status)
{
	enum spool_state state = SPOOL_ENDED;
	int64_t left_ns = limit_ns > 0 ? limit_ns : NEVER;
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) >= 0;) {
		if (pid > 0 && pid == supervisor) {
			supervisor = 0;
			*ret_wait_status = status;
			if (WIFEXITED(status))
				break;
		} else if (pid == 0 && left_ns <= 0) {
			if (state == SPOOL_TIMED_OUT)
				break;
			say("the job has run for its time limit of %s, and is ended",
			    format_duration(limit_ns).text);
			ask_to_end(supervisor, state = SPOOL_TIMED_OUT);
			left_ns = GRACE_NS;
		} else if (pid == 0 && await_signal(signals, &left_ns) == SIGTERM &&
			   state != SPOOL_TIMED_OUT) {
			ask_to_end(supervisor, state = SPOOL_STOPPED);
			left_ns = NEVER;
		}
	}
	return state;
}

static bool ran_out_of_memory(void)
{
	AUTO_FREE char *cgroup = cgroup_of_process(getpid());
	AUTO_FCLOSE FILE *events = cgroup && fnmatch(QUEUE_UNIT_PATTERN, cgroup, FNM_PATHNAME) == 0
					   ? cgroup_open(CGROUP_ROOT, cgroup, "memory.events")
					   : NULL;
	char line[64];

	while (events && fgets(line, sizeof(line), events))
		if (fnmatch("oom_kill [1-9]*", line, 0) == 0)
			return true;
	return false;
}

/* The supervisor is a process of its own, since it ends as its job did and the watchdog may kill it. */
static bool run_and_record(const struct spool *spool)
{
	sigset_t signals, inherited;
	int wait_status = W_EXITCODE(EXIT_OWN_FAILURE, 0);

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, &inherited);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	const pid_t child = fork();
	if (child == 0) {
		/* A job's "kill 0" is not systemd's stop. */
		setpgid(0, 0);
		sigprocmask(SIG_SETMASK, &inherited, NULL);
		exit(run_job(spool));
	}
	if (child < 0)
		say("cannot start the job: %s", strerror(errno));
	enum spool_state state =
		await_job(child, &signals, number_of(spool, ENTRY_TIME_LIMIT, 10), &wait_status);
	if (state == SPOOL_ENDED && wait_status != 0 && ran_out_of_memory()) {
		say("the job ran out of memory, and the kernel killed a process of it; see --memory-max");
		state = SPOOL_OUT_OF_MEMORY;
	}
	return write_progress(state, wait_status) && fdatasync(STDIN_FILENO) == 0;
}

int command_queued_job(int argc, char **argv)
{
	static struct spool spool;

	(void)argv;
	if (argc != 1 || !read_spool(&spool)) {
		say("this command is for the service alone; see gpunice submit --help");
		return EXIT_USAGE;
	}

	const int error = open_log(&spool);
	if (error == -ENOSPC || error == -EDQUOT)
		write_progress(SPOOL_NO_ROOM, 0);
	return error == 0 && write_progress(SPOOL_STARTED, 0) && run_and_record(&spool) ? EXIT_SUCCESS
											: EXIT_FAILURE;
}
