/*
 * BOINC's library ends a task by calling exit() in a signal handler, on the thread that makes the launches.
 */
#include "tests/opencl/counter.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define PATIENCE_S 30
#define EXIT_FROM_HANDLER 42

static void exit_in_handler(int signal)
{
	(void)signal;
	alarm(PATIENCE_S);
	exit(EXIT_FROM_HANDLER); /* NOLINT(bugprone-signal-handler,cert-*) */
}

/* A runtime's own exit handlers are not on trial. */
static void skip_earlier_handlers(int status, void *unused)
{
	(void)unused;
	_exit(status);
}

/* The layer claims a new kernel's counters while it holds its lock, so a fault there raises the signal. */
static void protect_kernel_counters(void)
{
	AUTO_FCLOSE FILE *maps = fopen("/proc/self/maps", "re");
	const size_t offset = offsetof(struct page, kernels) / getpagesize() * getpagesize();

	for (char line[512]; maps && fgets(line, sizeof(line), maps);)
		if (strstr(line, "memfd:gpunice")) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			mprotect((char *)strtoumax(line, NULL, 16) + offset, sizeof(struct page) - offset,
				 PROT_READ);
}

static void launch_into_a_signal(void)
{
	rig_start(NULL);
	const struct counter first = counter_open(LAYERED, 0, "first");
	const struct counter second = counter_open(LAYERED, 0, "second");

	on_exit(skip_earlier_handlers, NULL);
	assert_cl(counter_launch(&first, NULL, NULL) | clFinish(first.session.queue));
	assert_eventually(page_finished_items(rig.page) == COUNTER_ITEMS);
	signal(SIGSEGV, exit_in_handler);
	protect_kernel_counters();
	counter_launch(&second, NULL, NULL);
	_exit(EXIT_FAILURE);
}

TEST(exit_from_a_signal_handler_does_not_hang_in_the_layer)
{
	const pid_t pid = fork();
	int status = 0;

	if (pid == 0)
		launch_into_a_signal();
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, W_EXITCODE(EXIT_FROM_HANDLER, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exit_from_a_signal_handler_does_not_hang_in_the_layer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
