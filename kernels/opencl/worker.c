#include "kernels/opencl/worker.h"

#include "kernels/opencl/hold.h"
#include "kernels/opencl/job.h"
#include "kernels/opencl/meter.h"
#include "kernels/opencl/pacer.h"
#include "kernels/opencl/tracker.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>

/* The worker polls, at these intervals, as runtimes leave out the callback of a command that fails. */
#define MARKER_TICK_NS (250 * NS_PER_US)
#define SHORTEST_TICK_NS (500 * NS_PER_US)
#define LONGEST_TICK_NS (50 * NS_PER_MS)
/* It goes on polling for this long after the last launch, so that the next need not wake it. */
#define LINGER_NS (200 * NS_PER_MS)
#define TURN_PATIENCE_NS (20 * NS_PER_MS)
#define EXIT_PAUSE_NS NS_PER_S
/* A pass that is this late was not merely scheduled late. */
#define STOP_SUSPECTED_NS (250 * NS_PER_MS)

/* Whoever holds the turn owns the tracker and the pacer. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int64_t last_moved_ns;
static int64_t next_pass_due_ns = INT64_MAX;

static sem_t wake, last_pass_made;
static _Atomic bool started, busy, last_pass_wanted;
static _Atomic int64_t paused_until_ns;

/* Under layer_lock. */
static struct launch_list incoming = TAILQ_HEAD_INITIALIZER(incoming);
static bool parked;

static void on_event(cl_event event, cl_int status, void *completed)
{
	(void)event, (void)status;
	if (completed)
		*(_Atomic bool *)completed = true;
	sem_post(&wake);
}

void worker_wake_on(cl_event event, _Atomic bool *completed)
{
	driver.clSetEventCallback(event, CL_COMPLETE, on_event, (void *)completed);
}

void worker_follow(struct launch *launch)
{
	const bool gated = launch->gate;

	pthread_mutex_lock(&layer_lock);
	TAILQ_INSERT_TAIL(&incoming, launch, link);
	const bool was_parked = parked;
	parked = false;
	busy = true;
	pthread_mutex_unlock(&layer_lock);
	if (gated || was_parked)
		sem_post(&wake);
}

static void publish_progress(const struct pass *pass)
{
	if (pass->oldest && job_process->running_since_ns != pass->oldest_since_ns) {
		snprintf(job_process->running_kernel, PAGE_NAME_SIZE, "%s", pass->oldest->name);
		memcpy(job_process->running_device, pass->oldest_device->address, PCI_ADDRESS_SIZE);
	}
	job_process->running_since_ns = pass->oldest ? pass->oldest_since_ns : 0;
}

static struct pass make_pass(bool may_send)
{
	struct launch_list arrived = TAILQ_HEAD_INITIALIZER(arrived);
	struct pass pass = { .now_ns = now_ns(), .deadline_ns = INT64_MAX };

	pthread_mutex_lock(&layer_lock);
	TAILQ_CONCAT(&arrived, &incoming, link);
	pthread_mutex_unlock(&layer_lock);

	if (pass.now_ns - STOP_SUSPECTED_NS > next_pass_due_ns)
		meter_note_stop(pass.now_ns - next_pass_due_ns, pass.now_ns);
	pacer_collect(&pass);
	tracker_advance(&pass, &arrived);
	if (may_send)
		pacer_send(&pass);
	pacer_watch(&pass);
	publish_progress(&pass);
	hold_release_callbacks();
	if (pass.moved)
		last_moved_ns = pass.now_ns;

	pthread_mutex_lock(&layer_lock);
	busy = !TAILQ_EMPTY(&incoming) || !tracker_is_idle() || !pacer_is_idle();
	if (may_send)
		parked = !busy && pass.now_ns - last_moved_ns > LINGER_NS;
	const bool sleeps_for_good = parked;
	pthread_mutex_unlock(&layer_lock);

	const int64_t shortest_ns =
		pass.awaits_marker ? MARKER_TICK_NS : MAX(job_slice_ns() / 2, SHORTEST_TICK_NS);
	if (!sleeps_for_good)
		pass_wake_by(&pass, pass.now_ns + MIN(MAX((pass.now_ns - last_moved_ns) / 2, shortest_ns),
						      LONGEST_TICK_NS));
	const int64_t end_ns = now_ns();
	next_pass_due_ns = MAX(pass.deadline_ns, end_ns);
	return pass;
}

static void *run_worker(void *unused)
{
	(void)unused;
	pthread_setname_np(pthread_self(), "gpunice");
	for (;;) {
		pthread_mutex_lock(&turn);
		if (atomic_exchange(&last_pass_wanted, false)) {
			make_pass(false);
			sem_post(&last_pass_made);
		}
		const int64_t pause_end_ns = paused_until_ns;
		const struct timespec deadline = timespec_from_ns(
			now_ns() < pause_end_ns ? pause_end_ns : make_pass(true).deadline_ns);
		pthread_mutex_unlock(&turn);

		sem_clockwait(&wake, CLOCK_MONOTONIC, &deadline);
		while (sem_trywait(&wake) == 0) {
		}
	}
	return NULL;
}

/* The worker may be in a callback of the program's that waits for the caller, so do not wait for ever. */
static bool take_turn(void)
{
	struct timespec deadline;

	if (pthread_mutex_trylock(&turn) == 0)
		return true;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline = timespec_from_ns(deadline.tv_sec * NS_PER_S + deadline.tv_nsec + TURN_PATIENCE_NS);
	return pthread_mutex_timedlock(&turn, &deadline) == 0;
}

void worker_collect(void)
{
	if (busy && take_turn()) {
		make_pass(false);
		pthread_mutex_unlock(&turn);
	}
}

void worker_resume(void)
{
	if (paused_until_ns != 0 && atomic_exchange(&paused_until_ns, 0) != 0)
		sem_post(&wake);
}

/*
 * Exit handlers take the driver apart, so stay out of it. The pause has an end, since a later handler may
 * still wait for a gated launch.
 *
 * The last pass is left to the worker. BOINC's tasks exit in a signal handler, so this thread may be holding
 * any lock of ours or of the driver.
 */
static void pause_at_exit(void)
{
	if (!started)
		return;
	paused_until_ns = now_ns() + EXIT_PAUSE_NS;
	const struct timespec deadline = timespec_from_ns(now_ns() + EXIT_PAUSE_NS);

	last_pass_wanted = true;
	sem_post(&wake);
	TEMP_FAILURE_RETRY(sem_clockwait(&last_pass_made, CLOCK_MONOTONIC, &deadline));
}

static void lock_before_fork(void)
{
	pthread_mutex_lock(&layer_lock);
}

static void unlock_after_fork(void)
{
	pthread_mutex_unlock(&layer_lock);
}

static void reset_after_fork(void)
{
	turn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	started = busy = false;
	pthread_mutex_unlock(&layer_lock);
}

static void set_up(void)
{
	sem_init(&wake, 0, 0);
	sem_init(&last_pass_made, 0, 0);
	atexit(pause_at_exit);
	pthread_atfork(lock_before_fork, unlock_after_fork, reset_after_fork);
}

bool thread_start(void *(*run)(void *), void *data)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	const bool runs = pthread_create(&thread, NULL, run, data) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (runs)
		pthread_detach(thread);
	return runs;
}

bool worker_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	worker_resume();
	if (started)
		return true;
	pthread_once(&once, set_up);
	job_rejoin_after_fork();
	pthread_mutex_lock(&layer_lock);
	started = started || thread_start(run_worker, NULL);
	pthread_mutex_unlock(&layer_lock);
	return started;
}
