#include "service/queue/private.h"
#include "service/watchdog/watch.h"
#include "tests/unit/unit.h"

#define OUR_PID 100
#define OTHER_ID 101

static struct manager manager;
static struct queue queue;
static struct watch watch;
static struct run run;
static struct job job;
static struct client client;

/* A run that failed at 20 s, just after a hang of its GPU that named some other id. */
static int set_up(void **state __attribute__((unused)))
{
	manager = (struct manager){ .queue = &queue };
	queue = (struct queue){ .manager = &manager };
	watch = (struct watch){ .record = {
					.gpu.name = "gpu",
					.recovery.concerns_gpu = true,
					.incident = { .kind = INCIDENT_HANG,
						      .pid = OTHER_ID,
						      .resets = 1,
						      .first_ns = 18 * NS_PER_S,
						      .last_ns = 19 * NS_PER_S },
				} };
	run = (struct run){
		.queue = &queue, .gpu = "gpu", .cgroup = "/unit", .started_ns = 1, .over_ns = 20 * NS_PER_S
	};
	job = (struct job){ .manager = &manager, .scope.cgroup = run.cgroup };
	client = (struct client){ .job = &job, .process.pid = OUR_PID };
	LIST_INSERT_HEAD(&manager.watchdog.watches, &watch, link);
	LIST_INSERT_HEAD(&queue.runs, &run, link);
	return 0;
}

static enum blame blame(void)
{
	enum blame verdict;

	queue_notice_leaving(&client);
	assert_true(blame_judge(&run, &verdict));
	return verdict;
}

TEST(test_a_reset_for_another_program_leaves_it_innocent)
{
	assert_int_equal(blame(), BLAME_INNOCENT);
}

TEST(test_it_is_guilty_if_its_process_was_named)
{
	watch.record.incident.pid = OUR_PID;
	assert_int_equal(blame(), BLAME_GUILTY);
}

TEST(test_it_is_guilty_if_one_of_its_threads_was_named)
{
	job.watch.named_ns = watch.record.incident.first_ns;
	assert_int_equal(blame(), BLAME_GUILTY);
}

TEST(test_a_stall_without_a_reset_excuses_nothing)
{
	watch.record.incident.resets = 0;
	assert_int_equal(blame(), BLAME_NONE);
	watch.record.recovery.standing = STANDING_DEAD;
	assert_int_equal(blame(), BLAME_INNOCENT);
}

TEST(test_an_old_reset_excuses_nothing)
{
	run.over_ns = 200 * NS_PER_S;
	assert_int_equal(blame(), BLAME_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_a_reset_for_another_program_leaves_it_innocent, set_up),
		cmocka_unit_test_setup(test_it_is_guilty_if_its_process_was_named, set_up),
		cmocka_unit_test_setup(test_it_is_guilty_if_one_of_its_threads_was_named, set_up),
		cmocka_unit_test_setup(test_a_stall_without_a_reset_excuses_nothing, set_up),
		cmocka_unit_test_setup(test_an_old_reset_excuses_nothing, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
