#include "service/queue/private.h"
#include "service/watchdog/watch.h"
#include "tests/unit/unit.h"

#define OUR_PID 100
#define OTHER_ID 101

static struct manager manager;
static struct queue queue;
static struct watchdog watchdog;
static struct job_watch job_watch;
static struct watch watch;
static struct run run;
static struct job job;
static struct client client;
static struct page page;

/* A process with the layer, and no work in flight. */
static int set_up(void **state __attribute__((unused)))
{
	manager = (struct manager){ .parts = { [FEATURE_WATCHDOG] = &watchdog, [FEATURE_QUEUE] = &queue } };
	watchdog = (struct watchdog){ 0 };
	job_watch = (struct job_watch){ 0 };
	queue = (struct queue){ .manager = &manager };
	watch = (struct watch){ .record.gpu.name = "gpu" };
	run = (struct run){
		.queue = &queue, .gpu = "gpu", .cgroup = "/unit", .started_ns = now_ns() - 9 * NS_PER_S
	};
	page = (struct page){ .joined = 1, .apis = 1, .processes[0].running_device = "gpu" };
	job = (struct job){ .manager = &manager,
			    .scope.cgroup = run.cgroup,
			    .page = &page,
			    .parts[FEATURE_WATCHDOG] = &job_watch };
	client = (struct client){ .job = &job, .process.pid = OUR_PID };
	TAILQ_INIT(&job.clients);
	TAILQ_INSERT_HEAD(&job.clients, &client, job_link);
	LIST_INSERT_HEAD(&watchdog.watches, &watch, link);
	LIST_INSERT_HEAD(&queue.runs, &run, link);
	return 0;
}

static void hear(struct gpu_event news, int64_t seconds_ago)
{
	lost_work_note(&watch.record.lost_work, &news, now_ns() - seconds_ago * NS_PER_S);
}

static void hear_of_hang(pid_t pid, int64_t seconds_ago)
{
	hear((struct gpu_event){ .type = GPU_EVENT_HANG, .pid = pid }, seconds_ago);
}

static void hear_of_loss(int64_t seconds_ago)
{
	hear_of_hang(OTHER_ID, seconds_ago);
	hear((struct gpu_event){ .type = GPU_EVENT_FAILED }, seconds_ago);
}

static void work_for(int64_t seconds)
{
	page.processes[0].running_since_ns = now_ns() - seconds * NS_PER_S;
}

static enum reset_role role(void)
{
	resets_notice_leaving(&run, &client);
	assert_true(resets_conclude(&run));
	return run.end.reset_role;
}

TEST(test_a_reset_concerns_only_work_that_was_in_flight_there)
{
	hear_of_loss(2);
	assert_int_equal(role(), RESET_NONE);
	work_for(1);
	assert_int_equal(role(), RESET_NONE);
	work_for(3);
	strcpy(page.processes[0].running_device, "cpu");
	assert_int_equal(role(), RESET_NONE);
	strcpy(page.processes[0].running_device, "gpu");
	assert_int_equal(role(), RESET_INNOCENT);
}

TEST(test_news_may_come_after_the_work_has_failed)
{
	work_for(3);
	assert_int_equal(role(), RESET_NONE);
	page.processes[0].running_since_ns = 0;
	hear_of_loss(-100);
	assert_int_equal(role(), RESET_NONE);
	hear_of_loss(2);
	assert_int_equal(role(), RESET_INNOCENT);
}

TEST(test_a_reset_that_the_gpu_survives_has_destroyed_only_what_is_seen_to_fail)
{
	page.kernels[0] = (struct page_kernel){ .name_hash = 1, .failure_reported = true };
	assert_int_equal(role(), RESET_NONE);
	work_for(3);
	hear((struct gpu_event){ .type = GPU_EVENT_RESET_BEGUN, .reach = GPU_RESET_WHOLE }, 2);
	run.over_ns = now_ns() + 3600 * NS_PER_S;
	assert_int_equal(role(), RESET_NONE);
	run.over_ns = now_ns();
	assert_int_equal(role(), RESET_EXPOSED);
	page.kernels[1] = (struct page_kernel){ .name_hash = 3, .failure_reported = true };
	assert_int_equal(role(), RESET_INNOCENT);
}

TEST(test_another_programs_hang_alone_destroys_nothing)
{
	work_for(3);
	hear_of_hang(OTHER_ID, 2);
	assert_int_equal(role(), RESET_NONE);
}

TEST(test_it_is_guilty_if_its_process_was_named_while_it_ran)
{
	hear_of_hang(OUR_PID, 20);
	hear_of_hang(OUR_PID, -100);
	assert_int_equal(role(), RESET_NONE);
	hear_of_hang(OUR_PID, 2);
	assert_int_equal(role(), RESET_GUILTY);
}

TEST(test_or_one_of_its_threads_and_without_the_layer_it_has_no_slices)
{
	page.joined = page.apis = 0;
	job_watch.named_ns = now_ns();
	assert_int_equal(role(), RESET_GUILTY_UNSLICED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(test_a_reset_concerns_only_work_that_was_in_flight_there, set_up),
		cmocka_unit_test_setup(test_news_may_come_after_the_work_has_failed, set_up),
		cmocka_unit_test_setup(
			test_a_reset_that_the_gpu_survives_has_destroyed_only_what_is_seen_to_fail, set_up),
		cmocka_unit_test_setup(test_another_programs_hang_alone_destroys_nothing, set_up),
		cmocka_unit_test_setup(test_it_is_guilty_if_its_process_was_named_while_it_ran, set_up),
		cmocka_unit_test_setup(test_or_one_of_its_threads_and_without_the_layer_it_has_no_slices,
				       set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
