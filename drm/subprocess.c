/*
 * Any close of an amdgpu file waits for its owner's queues to empty, and blocks the owner's submissions
 * meanwhile (amdgpu_flush). Only a fatal signal ends that wait, and only for a process that is exiting does
 * it have a limit, of a second. In Linux 6.1, one that is exiting because of SIGKILL also stops the owner's
 * queues for good.
 */
#include "drm/subprocess.h"

#include "drm/private.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#define STACK_SIZE (256 << 10)
#define LONGEST_CLOSE_US 5000

struct call {
	int (*function)(void *data);
	void *data;
	pid_t parent;
	int result;
};

static int borrow_and_die(void *argument)
{
	struct call *call = argument;
	sigset_t none;

	signal(SIGTERM, SIG_DFL);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	/* The first fatal signal decides what a process dies of, so a later SIGKILL does no harm. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != call->parent)
		return 0;
	call->result = call->function(call->data);

	/* Once the alarm is pending, the rest of this one call no longer waits. */
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = LONGEST_CLOSE_US }, NULL);
	return close_range(0, ~0u, 0);
}

int gpu_run_in_subprocess(int (*function)(void *data), void *data)
{
	struct call call = { function, data, getpid(), -ECANCELED };
	AUTO_FREE char *stack = malloc(STACK_SIZE);
	const pid_t pid =
		stack ? clone(borrow_and_die, stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, &call)
		      : -1;

	if (pid < 0)
		return -errno;
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return call.result;
}
