#include "kernels/core/worker.h"

#include "kernels/control/turn_table.h"
#include "kernels/core/pacer.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>

/* The worker polls, at these intervals, as runtimes leave out the callback of a command that fails. */
#define DEPENDENCY_TICK_NS (250 * NS_PER_US)
#define SHORTEST_TICK_NS (500 * NS_PER_US)
#define LONGEST_TICK_NS (50 * NS_PER_MS)
/* It goes on polling for this long after the last launch, so that the next need not wake it. */
#define LINGER_NS (200 * NS_PER_MS)
#define PASS_PATIENCE_NS (20 * NS_PER_MS)
#define EXIT_PAUSE_NS NS_PER_S
/* A pass that is this late was not merely scheduled late. */
#define STOP_SUSPECTED_NS (250 * NS_PER_MS)

/* Whoever holds it owns the steps and the pacer. It is taken before core_lock. */
static pthread_mutex_t pass_lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t last_moved_ns;
static int64_t next_pass_due_ns = INT64_MAX;

static _Atomic worker_step steps[API_COUNT];
static sem_t wake, last_pass_made;
static _Atomic bool started, busy, has_new_work, parked, last_pass_wanted;
static _Atomic int64_t paused_until_ns;

void worker_wake(void)
{
	sem_post(&wake);
}

void worker_note_work(bool is_held)
{
	has_new_work = true;
	if ((parked && atomic_exchange(&parked, false)) || is_held)
		sem_post(&wake);
}

static void publish_progress(const struct pass *pass)
{
	if (pass->oldest_name && job_process->running_since_ns != pass->oldest_since_ns) {
		snprintf(job_process->running_kernel, PAGE_NAME_SIZE, "%s", pass->oldest_name);
		memcpy(job_process->running_device, pass->oldest_device->address, PCI_ADDRESS_SIZE);
	}
	job_process->running_since_ns = pass->oldest_name ? pass->oldest_since_ns : 0;
}

static void plan_next_pass(struct pass *pass, bool may_park)
{
	const int64_t quiet_ns = pass->now_ns - last_moved_ns;
	const int64_t slice_ns = job_page->settings.slice_ns;
	const int64_t shortest_ns =
		pass->awaits_dependency ? DEPENDENCY_TICK_NS : MAX(slice_ns / 2, SHORTEST_TICK_NS);

	if (may_park)
		parked = !busy && quiet_ns > LINGER_NS;
	/* Work that is noted after this finds the worker parked, and wakes it. */
	if (!parked || has_new_work)
		pass_wake_by(pass, pass->now_ns + MIN(MAX(quiet_ns / 2, shortest_ns), LONGEST_TICK_NS));
	const int64_t end_ns = now_ns();
	next_pass_due_ns = MAX(pass->deadline_ns, end_ns);
}

static struct pass make_pass(bool may_send)
{
	struct pass pass = { .clock = now_ns, .now_ns = now_ns(), .deadline_ns = INT64_MAX };
	bool follows_work = false;

	pass.turn_table = turn_table_find(job_page->settings.turn_table, pass.now_ns);
	busy = true;
	has_new_work = false;
	if (pass.now_ns - STOP_SUSPECTED_NS > next_pass_due_ns)
		meter_note_stop(pass.now_ns - next_pass_due_ns, pass.now_ns);
	pacer_collect(&pass);
	for (enum api api = 0; api < API_COUNT; api++)
		follows_work |= steps[api] && steps[api](&pass);
	if (may_send)
		pacer_send(&pass);
	pacer_watch(&pass);
	publish_progress(&pass);
	if (pass.moved)
		last_moved_ns = pass.now_ns;
	busy = follows_work || !pacer_is_idle();
	plan_next_pass(&pass, may_send);
	return pass;
}

static void *run_worker(void *unused)
{
	(void)unused;
	pthread_setname_np(pthread_self(), "gpunice");
	/* The usual 50 us would be half the lead on a fast display. */
	prctl(PR_SET_TIMERSLACK, NS_PER_US);
	for (;;) {
		pthread_mutex_lock(&pass_lock);
		if (atomic_exchange(&last_pass_wanted, false)) {
			make_pass(false);
			sem_post(&last_pass_made);
		}
		const int64_t pause_end_ns = paused_until_ns;
		const struct timespec deadline = timespec_from_ns(
			now_ns() < pause_end_ns ? pause_end_ns : make_pass(true).deadline_ns);
		pthread_mutex_unlock(&pass_lock);

		sem_clockwait(&wake, CLOCK_MONOTONIC, &deadline);
		while (sem_trywait(&wake) == 0) {
		}
	}
	return NULL;
}

/* The worker may be in a callback of the program's that waits for the caller, so do not wait for ever. */
static bool lock_pass(void)
{
	struct timespec deadline;

	if (pthread_mutex_trylock(&pass_lock) == 0)
		return true;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline = timespec_from_ns(deadline.tv_sec * NS_PER_S + deadline.tv_nsec + PASS_PATIENCE_NS);
	return pthread_mutex_timedlock(&pass_lock, &deadline) == 0;
}

void worker_collect(void)
{
	if ((has_new_work || busy) && lock_pass()) {
		make_pass(false);
		pthread_mutex_unlock(&pass_lock);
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
	pthread_mutex_lock(&core_lock);
}

static void unlock_after_fork(void)
{
	pthread_mutex_unlock(&core_lock);
}

static void reset_after_fork(void)
{
	pass_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	started = busy = has_new_work = false;
	pthread_mutex_unlock(&core_lock);
}

static void set_up(void)
{
	sem_init(&wake, 0, 0);
	sem_init(&last_pass_made, 0, 0);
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

bool worker_start(enum api api, worker_step step)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	worker_resume();
	if (started && steps[api])
		return true;
	pthread_once(&once, set_up);
	/* For each API, so that it runs before the handlers of that API's driver. */
	if (!atomic_exchange(&steps[api], step))
		atexit(pause_at_exit);
	job_rejoin_after_fork();
	pthread_mutex_lock(&core_lock);
	started = started || thread_start(run_worker, NULL);
	pthread_mutex_unlock(&core_lock);
	return started;
}
