#include "lib/process/child.h"
#include "tests/unit/unit.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define LONG_NS (60 * NS_PER_S)
#define SHORT_NS (20 * NS_PER_MS)

static bool signals_are_lost;

/* No process can be put into an uninterruptible sleep from here, so the signal is withheld. */
int kill(pid_t pid, int signal)
{
	return signals_are_lost ? 0 : (int)syscall(SYS_kill, pid, signal);
}

static int count_up(void *data)
{
	fputs("\nfirst\nsecond\n", stderr);
	return ++*(int *)data;
}

static int count_up_and_die(void *data)
{
	count_up(data);
	return raise(SIGKILL);
}

static int hang(void *data)
{
	(void)data;
	for (;;)
		pause();
	return 0;
}

/* Starts a helper, which holds the writing end of a pipe that it has inherited. */
static int hang_with_a_helper(void *data)
{
	if (fork() == 0 && write(*(int *)data, "", 1) != 1)
		_exit(1);
	return hang(data);
}

static struct child_result run(int (*function)(void *data), int *data, int64_t timeout_ns)
{
	struct child child;

	child_start(&child, function, data, sizeof(*data), timeout_ns);
	return child_finish(&child);
}

TEST(data_comes_back_only_from_a_function_that_returned)
{
	int number = 6;
	struct child_result result = run(count_up, &number, LONG_NS);

	assert_int_equal(result.end, CHILD_RETURNED);
	assert_int_equal(result.returned, 7);
	assert_string_equal(result.output, "first");
	result = run(count_up_and_die, &number, LONG_NS);
	assert_int_equal(result.end, CHILD_DIED);
	assert_int_equal(result.signal, SIGKILL);
	assert_int_equal(number, 7);
}

TEST(an_ignored_sigchld_changes_nothing)
{
	int number = 0;

	signal(SIGCHLD, SIG_IGN);
	assert_int_equal(run(count_up, &number, LONG_NS).end, CHILD_RETURNED);
	assert_int_equal(run(count_up_and_die, &number, LONG_NS).end, CHILD_DIED);
	signal(SIGCHLD, SIG_DFL);
}

TEST(a_child_that_hangs_is_killed_with_its_helpers)
{
	struct child child;
	int ends[2];
	char byte;

	assert_int_equal(pipe(ends), 0);
	child_start(&child, hang_with_a_helper, &ends[1], sizeof(ends[1]), SHORT_NS);
	close(ends[1]);
	assert_int_equal(read(ends[0], &byte, 1), 1);
	assert_in_range(child_finish(&child).end, CHILD_TIMED_OUT, CHILD_STUCK);
	assert_int_equal(poll(&(struct pollfd){ .fd = ends[0] }, 1, LONG_NS / NS_PER_MS), 1);
	close(ends[0]);
}

TEST(a_child_that_cannot_be_killed_is_left_behind)
{
	struct child child;
	int number = 0;

	child_start(&child, hang, &number, sizeof(number), SHORT_NS);
	signals_are_lost = true;
	const struct child_result result = child_finish(&child);
	signals_are_lost = false;
	kill(child.pid, SIGKILL);
	assert_int_equal(waitpid(child.pid, NULL, 0), child.pid);
	assert_int_equal(result.end, CHILD_STUCK);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(data_comes_back_only_from_a_function_that_returned),
		cmocka_unit_test(an_ignored_sigchld_changes_nothing),
		cmocka_unit_test(a_child_that_hangs_is_killed_with_its_helpers),
		cmocka_unit_test(a_child_that_cannot_be_killed_is_left_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
