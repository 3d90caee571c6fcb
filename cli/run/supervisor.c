#include "cli/run/supervisor.h"

#include "cli/run/background.h"
#include "cli/run/bypass.h"
#include "cli/run/displays.h"
#include "cli/run/environment.h"
#include "cli/run/report.h"
#include "cli/run/resets.h"
#include "cli/run/rules.h"
#include "cli/run/sandbox.h"
#include "kernels/control/turn_table.h"
#include "lib/policy/yield.h"
#include "lib/supervision/ending.h"
#include "lib/supervision/heartbeat.h"
#include "lib/supervision/slice_length.h"
#include "lib/text/message.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#define END_POLL_NS (20 * NS_PER_MS)
/* Helpers such as tee end by themselves a moment after the command. */
#define STRAGGLER_NS (5 * NS_PER_S)
#define INSPECTION_PATIENCE_NS NS_PER_S
/* The engine has to have killed it before systemd kills us, 10 s after its signal. */
#define QUEUED_CONTAINER_GRACE_NS (8 * NS_PER_S)
/* A program may load its data before it uses a GPU. */
#define ABSENCE_NS (60 * NS_PER_S)
#define DISPLAY_INTERVAL_NS NS_PER_S
#define FIRST_DISPLAY_PATIENCE_NS (500 * NS_PER_MS)

struct supervisor {
	const struct run_job *job;
	struct sandbox sandbox;
	struct members members;
	struct bypass_watch bypass;
	struct resets resets;
	int stuck_slot; /* as reset_search has found it, or -1 */
	struct heartbeat heartbeat;
	struct displays displays;
	struct desktop desktop; /* as display_search has last found it */
	int modes_fd;
	int64_t next_display_search_ns;
	struct inspection bypass_search, reset_search, display_search;
	int signal_fd;
	sigset_t inherited_mask;
	struct sigaction inherited_child_action;
	pid_t child;	/* 0 once it is reaped */
	pid_t follower; /* of a container that may outlast the command; likewise */
	int wait_status;
	bool is_over;
	int64_t name_straggler_ns, name_absence_ns; /* 0: not due */
};

/* Job control keeps its default actions: we stop and go on with the rest of the process group. */
static int watch_signals(struct supervisor *supervisor)
{
	static const int left_alone[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGSEGV, SIGBUS, SIGFPE, SIGILL };
	sigset_t set;

	sigfillset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(left_alone); i++)
		sigdelset(&set, left_alone[i]);
	sigprocmask(SIG_BLOCK, &set, &supervisor->inherited_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &supervisor->inherited_child_action);
	supervisor->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return supervisor->signal_fd < 0 ? -errno : 0;
}

static _Noreturn void run_child(const struct supervisor *supervisor, const char *layer_path, const int go[2])
{
	char *const *command = supervisor->sandbox.command;
	char byte;

	close(go[1]);
	TEMP_FAILURE_RETRY(read(go[0], &byte, 1));
	sigaction(SIGCHLD, &supervisor->inherited_child_action, NULL);
	sigprocmask(SIG_SETMASK, &supervisor->inherited_mask, NULL);
	if (!environment_enter_job(layer_path, supervisor->members.socket_name)) {
		say("cannot set the environment: %s", strerror(errno));
		_exit(EXIT_OWN_FAILURE);
	}
	execvp(command[0], command);
	const int error = errno;
	say("cannot run '%s': %s", command[0], strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static void write_page(const struct run_job *job, struct page *page)
{
	const struct yield_facts nothing_known = { .presence.state = PRESENCE_UNKNOWN };

	settings_write_page(&job->settings, yield_decide(&job->settings, &nothing_known).share,
			    &page->settings);
	slices_write(page, &job->settings, &(struct slice_facts){ .desktop = &(struct desktop){ 0 } });
	page->settings.device = job->device;
	page->settings.turn_table = turn_table_find_own();
	heartbeat_send(page, now_ns());
	page_copy_limits(&page->without_service, &page->settings);
	request_write(&job->request, page);
}

static int listen_for_sandbox(struct supervisor *supervisor)
{
	if (supervisor->sandbox.kind == SANDBOX_NONE) {
		members_listen_in_runtime_directory(&supervisor->members);
		return 0;
	}
	supervisor->bypass.is_sandbox = true;
	supervisor->name_absence_ns = now_ns() + ABSENCE_NS;
	return members_listen_in(&supervisor->members, supervisor->sandbox.files.job, SANDBOX_SOCKET);
}

static bool depends_on_displays(const struct settings *settings)
{
	return !settings->values[SETTING_REFRESH_RATE] && !settings->values[SETTING_TIME_SLICE];
}

static void search_displays(void *displays, const struct members *members)
{
	(void)members;
	displays_look(displays, now_ns());
}

/* A service that watches the job knows whether the user is away, and has the say. */
static void follow_displays(struct supervisor *supervisor, int64_t patience_ns)
{
	const struct settings *settings = &supervisor->job->settings;
	struct page *page = supervisor->members.page;
	const int64_t now = now_ns();

	displays_read_mode(supervisor->modes_fd, patience_ns, &supervisor->desktop.session_hz);
	if (now < page->settings.watched_until_ns)
		return;

	const unsigned session_hz = supervisor->desktop.session_hz;
	if (depends_on_displays(settings) && now >= supervisor->next_display_search_ns &&
	    inspection_is_idle(&supervisor->display_search, 0)) {
		supervisor->next_display_search_ns = now + DISPLAY_INTERVAL_NS;
		supervisor->displays.desktop.session_hz = session_hz;
		inspection_start(&supervisor->display_search, search_displays, &supervisor->displays,
				 &supervisor->members);
	}
	if (inspection_is_idle(&supervisor->display_search, patience_ns))
		supervisor->desktop = supervisor->displays.desktop;
	supervisor->desktop.session_hz = session_hz;
	slices_write(page, settings, &(struct slice_facts){ .desktop = &supervisor->desktop });
}

static int start(struct supervisor *supervisor, const char *layer_path)
{
	const int error = members_open(&supervisor->members) ?: listen_for_sandbox(supervisor) ?: watch_signals(supervisor);
	int go[2];

	if (error < 0 || pipe2(go, O_CLOEXEC) < 0)
		return error ?: -errno;
	write_page(supervisor->job, supervisor->members.page);
	if (depends_on_displays(&supervisor->job->settings))
		supervisor->modes_fd = displays_watch_modes();
	/* Orphans of the job then remain our descendants, where a hang or a scan finds them. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	supervisor->child = fork();
	if (supervisor->child == 0)
		run_child(supervisor, layer_path, go);

	const int result = supervisor->child < 0 ? -errno : 0;
	/* The child waits, so that it is in its cgroup before it allocates anything or starts others. */
	if (result == 0)
		supervisor->bypass.has_service = rules_announce(supervisor->job);
	follow_displays(supervisor, FIRST_DISPLAY_PATIENCE_NS);
	heartbeat_send(supervisor->members.page, now_ns());
	close(go[0]);
	close(go[1]);
	return result;
}

static void reap(struct supervisor *supervisor)
{
	const bool is_container = supervisor->sandbox.kind == SANDBOX_CONTAINER;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		if (pid == supervisor->child) {
			supervisor->child = 0;
			supervisor->wait_status = status;
			supervisor->name_straggler_ns = now_ns() + STRAGGLER_NS;
			if (is_container && status == 0)
				supervisor->follower = sandbox_follow(&supervisor->sandbox);
		} else if (pid == supervisor->follower) {
			supervisor->follower = 0;
		}
	/* podman leaves helpers that serve all the user's containers, and never end. */
	supervisor->is_over = !supervisor->child && !supervisor->follower &&
			      (pid < 0 || is_container || !supervisor->job->lasts_to_last_process);
}

static void name_absence(struct supervisor *supervisor)
{
	if (supervisor->name_absence_ns && supervisor->members.page->joined == 0)
		say("no program under %s has loaded gpunice; if one uses a GPU, it needs " BYPASS_IMAGE_NEEDS,
		    supervisor->sandbox.engine);
	supervisor->name_absence_ns = 0;
}

static void name_straggler(const struct supervisor *supervisor)
{
	AUTO_FREE struct process *processes = NULL;

	if (supervisor->follower)
		say("the command has ended, but the job goes on for its container");
	else if (process_descendants(getpid(), &processes) > 0)
		say("the command has ended, but the job goes on for %s (pid %d)", processes->name,
		    processes->pid);
}

/* The terminal signals the whole group, the job included, except that a hang-up reaches only a leader. */
static bool job_has_not_seen(const struct signalfd_siginfo *signal)
{
	if (signal->ssi_code == SI_KERNEL)
		return (signal->ssi_signo == SIGHUP && getsid(0) == getpid()) || signal->ssi_signo == SIGALRM;
	return signal->ssi_code <= SI_USER && (pid_t)signal->ssi_pid != getpid();
}

size_t signal_descendants(int signal, bool own_group_only)
{
	AUTO_FREE struct process *processes = NULL;
	const size_t count = process_descendants(getpid(), &processes);

	for (size_t i = 0; i < count; i++)
		if (!own_group_only || getpgid(processes[i].pid) == getpgrp())
			process_signal(&processes[i], signal);
	return count;
}

/* timeout(1) sends the signals that end a job to its whole group, and so do we. */
static void forward_signal(const struct supervisor *supervisor, int signal)
{
	const bool ends_job = signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT;

	if (ends_job && supervisor->sandbox.kind == SANDBOX_CONTAINER &&
	    supervisor->job->lasts_to_last_process) {
		sandbox_stop(&supervisor->sandbox, QUEUED_CONTAINER_GRACE_NS);
	} else if (ends_job && supervisor->job->lasts_to_last_process) {
		signal_descendants(signal, false);
		signal_descendants(SIGCONT, false);
		return;
	}
	/* Until we reap it, its pid is no other's. */
	if (supervisor->child && (!ends_job || getpgid(supervisor->child) != getpgrp()))
		kill(supervisor->child, signal);
	if (ends_job)
		signal_descendants(signal, true);
}

static void handle_signals(struct supervisor *supervisor)
{
	struct signalfd_siginfo signal;

	while (!supervisor->is_over && read(supervisor->signal_fd, &signal, sizeof(signal)) == sizeof(signal))
		if (signal.ssi_signo == SIGCHLD)
			reap(supervisor);
		else if (job_has_not_seen(&signal))
			forward_signal(supervisor, (int)signal.ssi_signo);
}

static bool signal_job(void *unused, int signal)
{
	(void)unused;
	return signal_descendants(signal, false) > 0;
}

/* The engine's helpers are left to clean up. */
static bool signal_client(void *data, int signal)
{
	struct supervisor *supervisor = data;

	reap(supervisor);
	return supervisor->child && kill(supervisor->child, signal) == 0;
}

static void end_job(struct supervisor *supervisor)
{
	const bool is_container = supervisor->sandbox.kind == SANDBOX_CONTAINER;
	struct termination termination = { 0 };

	if (is_container && !sandbox_stop(&supervisor->sandbox, TERM_GRACE_NS))
		say("%s has not stopped the container; see its state with: %s ps", supervisor->sandbox.engine,
		    supervisor->sandbox.engine);
	while (termination_advance(&termination, is_container ? signal_client : signal_job, supervisor,
				   now_ns()) &&
	       termination.step != TERMINATION_STUCK)
		sleep_ns(END_POLL_NS);
	if (termination.step == TERMINATION_STUCK)
		say("the job cannot be killed; it is probably stuck in the GPU driver");
	reap(supervisor);
}

static void decide_ending(struct page *page, unsigned slot, enum ending ending)
{
	if (slot != NO_SLOT)
		ending_declare(page, slot, ending);
}

static void search_bypass(void *bypass, const struct members *members)
{
	bypass_scan(bypass, members, now_ns());
}

static void search_resets(void *data, const struct members *members)
{
	struct supervisor *supervisor = data;

	supervisor->stuck_slot =
		resets_find_stuck(&supervisor->resets, members, supervisor->job->stuck_grace_ns, now_ns());
}

/* Returns a slot that the last search has found and that still waits for the same work, or NO_SLOT. */
static unsigned find_stuck(struct supervisor *supervisor)
{
	const struct members *members = &supervisor->members, *searched = &supervisor->reset_search.members;

	if (members_find_hang(members, supervisor->job->stuck_grace_ns) == NO_SLOT ||
	    !inspection_is_idle(&supervisor->reset_search, 0))
		return NO_SLOT;

	const int slot = supervisor->stuck_slot;
	if (slot >= 0 &&
	    members->slots[slot].stall.running_since_ns == searched->slots[slot].stall.running_since_ns)
		return slot;
	supervisor->stuck_slot = -1;
	inspection_start(&supervisor->reset_search, search_resets, supervisor, members);
	return NO_SLOT;
}

static void tick(struct supervisor *supervisor, int64_t now, int64_t tick_ns)
{
	struct members *members = &supervisor->members;
	/* From the page, where the service may have changed them. */
	struct page_settings *settings = &members->page->settings;
	const int64_t timeout_ns = settings->hang_timeout_ns, grace_ns = supervisor->job->stuck_grace_ns;

	if (settings->memory_max_bytes > 0)
		members_forget_dead(members);
	if (inspection_is_idle(&supervisor->bypass_search, 0) && now >= supervisor->bypass.next_scan_ns)
		inspection_start(&supervisor->bypass_search, search_bypass, &supervisor->bypass, members);
	follow_displays(supervisor, 0);
	if (supervisor->name_straggler_ns && now >= supervisor->name_straggler_ns) {
		supervisor->name_straggler_ns = 0;
		name_straggler(supervisor);
	}
	if (now >= supervisor->name_absence_ns)
		name_absence(supervisor);

	members_observe(members, settings->frozen && now < settings->paused_until_ns, tick_ns);
	if (timeout_ns > 0)
		decide_ending(members->page, members_find_hang(members, timeout_ns), ENDING_HANG_TIMEOUT);
	/* A service that watches the job knows more, and has the say. */
	if (grace_ns > 0 && now >= settings->watched_until_ns)
		decide_ending(members->page, find_stuck(supervisor), ENDING_STUCK);
}

/* Returns whether we or the service have decided to end the job. */
static bool report_ending(const struct members *members)
{
	const struct page *page = members->page;
	const unsigned slot = page->ending_slot;
	char subject[PAGE_NAME_SIZE + 128] = "work of the job";

	if (page->ending == ENDING_NONE)
		return false;
	if (slot < PAGE_PROCESSES && members->slots[slot].process.pid != 0)
		snprintf(subject, sizeof(subject), "kernel %.*s of %s (pid %d)", PAGE_NAME_SIZE,
			 page->processes[slot].running_kernel, members->slots[slot].process.name,
			 members->slots[slot].process.pid);
	if (page->ending == ENDING_STUCK)
		say("%s was lost in a GPU reset and will never finish; ending the job (see gpunice incidents)",
		    subject);
	else
		say("%s has made no progress for %s; ending the job", subject,
		    format_duration(page->settings.hang_timeout_ns).text);
	return true;
}

static void watch(struct supervisor *supervisor)
{
	struct pollfd fds[] = { { supervisor->signal_fd, POLLIN, 0 },
				{ supervisor->members.listen_fd, POLLIN, 0 },
				{ supervisor->members.path_fd, POLLIN, 0 } };
	const int error = heartbeat_start(&supervisor->heartbeat, supervisor->members.page);
	int64_t last_tick_ns = now_ns();

	if (error < 0)
		say("cannot start a thread, so the job's share does not hold: %s", strerror(-error));
	while (!supervisor->is_over && supervisor->members.page->ending == ENDING_NONE) {
		const int64_t now = now_ns();

		if (now - last_tick_ns >= HEARTBEAT_NS) {
			tick(supervisor, now, now - last_tick_ns);
			last_tick_ns = now;
			continue;
		}
		const struct timespec timeout = timespec_from_ns(last_tick_ns + HEARTBEAT_NS - now);
		if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) <= 0)
			continue;
		if (fds[1].revents)
			members_accept(&supervisor->members);
		if (fds[2].revents)
			members_accept_at_path(&supervisor->members);
		handle_signals(supervisor);
	}
	heartbeat_stop(&supervisor->heartbeat);
}

/* So that the shell sees what it would have seen without us, a loop that stops on Ctrl-C included. */
static int pass_on(int wait_status)
{
	sigset_t set;

	if (!WIFSIGNALED(wait_status))
		return WEXITSTATUS(wait_status);
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(wait_status), SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, WTERMSIG(wait_status));
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(WTERMSIG(wait_status));
	return 128 + WTERMSIG(wait_status);
}

int supervise(struct run_job *job)
{
	AUTO_FREE char *layer_path = environment_find_layer();
	struct supervisor supervisor = { .job = job, .stuck_slot = -1, .signal_fd = -1, .modes_fd = -1 };

	if (!layer_path || !sandbox_open(&supervisor.sandbox, job->command, &job->settings)) {
		sandbox_close(&supervisor.sandbox);
		return EXIT_OWN_FAILURE;
	}
	const int error = start(&supervisor, layer_path);
	if (error < 0)
		say("cannot start the job: %s",
		    error == -EFBIG
			    ? "its shared memory needs a limit on file size (ulimit -f) of 64 KiB or more"
			    : strerror(-error));
	else
		watch(&supervisor);
	const bool hung = error == 0 && report_ending(&supervisor.members);
	if (hung)
		end_job(&supervisor);
	if (error == 0 && supervisor.wait_status == 0)
		name_absence(&supervisor);
	if (error == 0)
		report_write(&job->report, supervisor.members.page);
	/* A thread that is stuck still uses the page, and exit() would wait for its stream. */
	if (!inspection_is_idle(&supervisor.bypass_search, INSPECTION_PATIENCE_NS) ||
	    !inspection_is_idle(&supervisor.reset_search, INSPECTION_PATIENCE_NS) ||
	    !inspection_is_idle(&supervisor.display_search, INSPECTION_PATIENCE_NS)) {
		fflush(stdout);
		_exit(hung ? EXIT_HANG : pass_on(supervisor.wait_status));
	}
	members_close(&supervisor.members);
	sandbox_close(&supervisor.sandbox);
	close_indirect(&supervisor.modes_fd);
	resets_close(&supervisor.resets);
	close_indirect(&supervisor.signal_fd);
	if (error < 0)
		return EXIT_OWN_FAILURE;
	return hung ? EXIT_HANG : pass_on(supervisor.wait_status);
}
