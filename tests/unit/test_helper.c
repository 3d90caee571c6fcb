/* Helpers, with tasks that answer, hang and crash. */
#include "lib/process/helper.h"
#include "tests/unit/unit.h"

#include <signal.h>

enum fate {
	ANSWER,
	HANG,
	CRASH
};

struct request {
	struct task task;
	enum fate fate;
	int answers, failures;
};

static sd_event *event;
static struct helper helper;

static void prepare(void *owner, void *data)
{
	*(int *)data = ((const struct request *)owner)->fate;
}

static void run(void *data)
{
	if (*(int *)data == HANG)
		pause();
	if (*(int *)data == CRASH)
		raise(SIGKILL);
	*(int *)data = -getpid();
}

static void finish(void *owner, const void *data)
{
	struct request *request = owner;

	assert_true(!data || (*(const int *)data < 0 && *(const int *)data != -getpid()));
	++*(data ? &request->answers : &request->failures);
}

static void submit(struct request *request, enum fate fate)
{
	static const struct task_type type = { prepare, run, finish };

	*request = (struct request){ .task = { .type = &type, .owner = request, .helper = &helper },
				     .fate = fate };
	task_submit(&request->task);
}

#define run_until(condition)                                                                                 \
	while (!(condition))                                                                                 \
	assert_true(sd_event_run(event, 60 * UINT64_C(1000000)) > 0)

TEST(a_task_that_hangs_or_crashes_fails_alone)
{
	struct request hung, crashed, last;

	helper_init(&helper, event, 200 * NS_PER_MS);
	submit(&hung, HANG);
	helper.patience_ns = 50 * NS_PER_S;
	submit(&crashed, CRASH);
	submit(&last, ANSWER);
	run_until(!task_is_pending(&last.task));
	assert_true(hung.failures == 1 && crashed.failures == 1 && last.answers == 1);
	helper_close(&helper);
}

TEST(a_cancelled_task_never_finishes_and_a_repeated_one_runs_once_more)
{
	struct request running, queued, repeated;

	helper_init(&helper, event, 50 * NS_PER_S);
	submit(&running, ANSWER);
	submit(&queued, ANSWER);
	submit(&repeated, ANSWER);
	task_cancel(&running.task);
	task_cancel(&queued.task);
	run_until(helper.current == &repeated.task);
	task_submit(&repeated.task);
	task_submit(&repeated.task);
	run_until(!task_is_pending(&repeated.task));
	assert_int_equal(running.answers + running.failures + queued.answers + queued.failures, 0);
	assert_int_equal(repeated.answers, 2);

	/* With nothing to do, the process goes. */
	run_until(!helper.child);
	helper_close(&helper);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_task_that_hangs_or_crashes_fails_alone),
		cmocka_unit_test(a_cancelled_task_never_finishes_and_a_repeated_one_runs_once_more),
	};
	sigset_t children;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	assert_true(sd_event_new(&event) >= 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
