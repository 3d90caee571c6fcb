/* Pacing by waiting in the caller, against a fake clock, one engine and a worker that looks every 2 ms. */
#include "kernels/core/wait.h"
#include "tests/unit/fake_gpu.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS
#define US NS_PER_US
#define TICK_NS (2 * MS)
#define UNTIL_SIGNAL INT64_MAX
#define LAUNCHES_MAX 2048

static struct world {
	struct backlog backlog;
	struct estimate estimates[3];
	struct flight {
		struct ticket ticket;
		struct span span; /* with no end: the entry is free */
		int64_t call_ns;
	} flights[LAUNCHES_MAX];
	int64_t next_tick_ns, call_ns;
	unsigned sleeps;
} world;

static int set_up(void **state)
{
	(void)state;
	fake_reset();
	memset(&world, 0, sizeof(world));
	world.backlog.device = fake_lane(0).device;
	job_page->settings.heartbeat_ns = world.next_tick_ns = fake.now_ns;
	return 0;
}

static void set_share(int percent)
{
	set_up(NULL);
	job_page->settings.share = percent * SHARE_FULL / 100;
}

static void sleep_until(int64_t until_ns)
{
	for (; world.next_tick_ns <= until_ns; world.next_tick_ns += TICK_NS) {
		const int64_t now = world.next_tick_ns;

		if (fake.is_supervised)
			job_page->settings.heartbeat_ns = now;
		for (struct flight *flight = world.flights; flight < world.flights + fake.most_on_device;
		     flight++) {
			if (flight->span.end_ns > (uint64_t)now && flight->span.start_ns < (uint64_t)now)
				wait_note_running(&flight->ticket, now - (int64_t)flight->span.start_ns);
			if (flight->span.end_ns == 0 || flight->span.end_ns > (uint64_t)now)
				continue;
			wait_settle(&world.backlog, &flight->ticket, flight->span, flight->call_ns, now);
			flight->span.end_ns = 0;
		}
	}
	fake.now_ns = MAX(fake.now_ns, until_ns);
}

/* A kernel that lasts UNTIL_SIGNAL leaves the engine to others. */
static struct flight *launch(unsigned kernel, int64_t length_ns)
{
	struct flight *flight = world.flights;

	while (flight->span.end_ns)
		assert_true(++flight < world.flights + LAUNCHES_MAX);
	fake.most_on_device = MAX(fake.most_on_device, flight - world.flights + 1);
	*flight = (struct flight){ .ticket.estimate = &world.estimates[kernel], .call_ns = world.call_ns };
	for (int64_t until_ns; (until_ns = wait_until_ns(&world.backlog, &flight->ticket, fake.now_ns));
	     world.sleeps++) {
		assert_in_range(until_ns, fake.now_ns + 1, fake.now_ns + 10 * MS);
		sleep_until(until_ns);
	}

	const int64_t start_ns = MAX(fake.now_ns, fake.free_ns);
	flight->span = (struct span){ start_ns, UNTIL_SIGNAL };
	sleep_until(fake.now_ns + world.call_ns + US);
	if (length_ns == UNTIL_SIGNAL)
		return flight;
	flight->span.end_ns = fake.free_ns = MAX(start_ns, fake.now_ns - US) + length_ns;
	fake.busy_ns += length_ns;
	fake.longest_queue_ns = MAX(fake.longest_queue_ns, fake.free_ns - fake.now_ns);
	return flight;
}

/* Returns the share reached, in tenths of a percent. Every `period`th launch is `factor` times as long. */
static int run(int64_t length_ns, unsigned period, int factor, bool awaits)
{
	const int64_t start_ns = fake.now_ns, work_ns = MAX(400 * length_ns * factor, 2 * NS_PER_S);

	for (unsigned i = 1; fake.busy_ns < work_ns; i++) {
		launch(0, i % period == 0 ? length_ns * factor : length_ns);
		if (awaits)
			sleep_until(fake.free_ns);
	}
	return (int)(1000 * fake.busy_ns / (fake.free_ns - start_ns));
}

TEST(a_share_holds_for_any_length_and_habit)
{
	static const int64_t lengths_ns[] = { 20 * US, MS, 30 * MS, 160 * MS };

	for (int share = 10; share <= 90; share += 20)
		for (size_t i = 0; i < 2 * ARRAY_SIZE(lengths_ns); i++) {
			set_share(share);
			assert_in_range(run(lengths_ns[i / 2], 1, 1, i % 2), 10 * share - 10,
					10 * share + 10);
		}
}

TEST(a_share_holds_where_a_rare_launch_is_long)
{
	for (int awaits = 0; awaits < 2; awaits++) {
		set_share(30);
		assert_in_range(run(200 * US, 64, 500, awaits), 290, 310);
		/* These outlast the wait for work in flight. */
		set_share(30);
		assert_in_range(run(4 * MS, 8, 52, awaits), 290, 310);
	}
}

TEST(at_full_share_the_device_never_idles_and_little_is_in_flight)
{
	assert_in_range(run(20 * US, 1, 1, false), 995, 1000);
	assert_in_range(fake.longest_queue_ns, 10 * MS, 21 * MS);
	set_share(100);
	assert_in_range(run(30 * MS, 1, 1, false), 995, 1000);
	assert_in_range(fake.longest_queue_ns, 30 * MS, 60 * MS);
}

TEST(short_launches_are_held_in_batches)
{
	const int64_t start_ns = fake.now_ns + FAKE_START_NS;

	set_share(30);
	run(20 * US, 1, 1, false);
	assert_in_range(world.sleeps, 1, (fake.now_ns - start_ns) / (2 * MS));
}

TEST(a_kernel_that_waits_for_later_launches_is_not_held_for_longer_and_longer)
{
	for (int share = 10; share <= 100; share += 30) {
		set_share(share);
		const int64_t start_ns = fake.now_ns;

		for (int round = 0; round < 1000; round++) {
			struct flight *waiter = launch(0, UNTIL_SIGNAL);

			launch(1, 100 * US);
			waiter->span.end_ns = launch(2, 10 * US)->span.end_ns;
			sleep_until(fake.free_ns);
			assert_true(fake.now_ns - start_ns < 1000 * MS * 100 / share);
		}
	}
}

TEST(a_kernel_that_does_not_end_is_waited_for_once_and_owes_a_bounded_time)
{
	set_share(50);
	struct flight *first = launch(2, UNTIL_SIGNAL), *second = launch(2, UNTIL_SIGNAL);
	const int64_t start_ns = fake.now_ns;

	launch(1, MS);
	assert_in_range(fake.now_ns - start_ns, 150 * MS, 200 * MS);
	assert_in_range(run(MS, 1, 1, false), 490, 510);
	sleep_until(fake.now_ns + 600 * NS_PER_S);
	first->span.end_ns = second->span.end_ns = fake.now_ns;
	launch(1, MS);
	sleep_until(fake.now_ns + TICK_NS);
	assert_in_range(job_page->devices[0].paid_until_ns - fake.now_ns, 17 * NS_PER_S, 21 * NS_PER_S);
}

TEST(a_slow_first_call_is_not_charged_and_lets_no_burst_through)
{
	world.call_ns = 50 * MS;
	launch(0, MS);
	sleep_until(fake.now_ns + 10 * MS);
	assert_in_range(job_page->devices[0].busy_ns, MS, MS + 100 * US);

	/* Here the engine was busy meanwhile, so the time of the call is no part of the reading. */
	world.call_ns = 0;
	launch(1, 40 * MS);
	world.call_ns = 29 * MS;
	launch(2, 30 * MS);
	sleep_until(fake.now_ns + 100 * MS);
	assert_in_range(world.estimates[2].length_ns, 29 * MS, 31 * MS);
}

TEST(a_launch_behind_many_of_another_stream_pays_only_for_itself)
{
	const int64_t start_ns = fake.now_ns;

	world.estimates[0] = (struct estimate){ .length_ns = 20 * US, .is_measured = true };
	for (int i = 0; i < 100; i++) {
		launch(0, 20 * US);
		fake.free_ns += US;
	}
	launch(0, 20 * US)->span.start_ns = start_ns;
	sleep_until(fake.now_ns + 10 * MS);
	assert_in_range(job_page->devices[0].busy_ns, 2020 * US, 2030 * US);
}

static int64_t time_launch(void)
{
	const int64_t start_ns = fake.now_ns;

	launch(0, 100 * MS);
	return fake.now_ns - start_ns;
}

static void run_up_a_debt(void)
{
	set_share(1);
	time_launch();
	sleep_until(fake.free_ns + TICK_NS);
}

TEST(a_pause_holds_until_its_lease_ends)
{
	job_page->settings.paused_until_ns = fake.now_ns + NS_PER_S;
	assert_in_range(time_launch(), NS_PER_S, NS_PER_S + 11 * MS);
}

TEST(a_held_job_goes_on_within_a_second_of_its_supervisors_death)
{
	run_up_a_debt();
	fake.is_supervised = false;
	assert_in_range(time_launch(), 600 * MS, NS_PER_S);
}

TEST(a_new_share_ends_the_wait_for_the_old_debt)
{
	struct ticket ticket = { .estimate = &world.estimates[0] };

	run_up_a_debt();
	assert_int_not_equal(wait_until_ns(&world.backlog, &ticket, fake.now_ns), 0);
	job_page->settings.share = SHARE_FULL / 2;
	page_forgive_debts(job_page, fake.now_ns);
	assert_int_equal(wait_until_ns(&world.backlog, &ticket, fake.now_ns), 0);
}

TEST(a_cancelled_launch_owes_nothing)
{
	struct ticket ticket = { .estimate = &world.estimates[0] };

	run_up_a_debt();
	const int64_t before_ns = job_page->devices[0].paid_until_ns;
	wait_until_ns(&world.backlog, &ticket, fake.now_ns);
	assert_true(job_page->devices[0].paid_until_ns > before_ns);
	wait_cancel(&world.backlog, &ticket, fake.now_ns);
	assert_int_equal(job_page->devices[0].paid_until_ns, before_ns);
	assert_int_equal(world.backlog.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_share_holds_for_any_length_and_habit, set_up),
		cmocka_unit_test_setup(a_share_holds_where_a_rare_launch_is_long, set_up),
		cmocka_unit_test_setup(at_full_share_the_device_never_idles_and_little_is_in_flight, set_up),
		cmocka_unit_test_setup(short_launches_are_held_in_batches, set_up),
		cmocka_unit_test_setup(
			a_kernel_that_waits_for_later_launches_is_not_held_for_longer_and_longer, set_up),
		cmocka_unit_test_setup(a_kernel_that_does_not_end_is_waited_for_once_and_owes_a_bounded_time,
				       set_up),
		cmocka_unit_test_setup(a_slow_first_call_is_not_charged_and_lets_no_burst_through, set_up),
		cmocka_unit_test_setup(a_launch_behind_many_of_another_stream_pays_only_for_itself, set_up),
		cmocka_unit_test_setup(a_pause_holds_until_its_lease_ends, set_up),
		cmocka_unit_test_setup(a_held_job_goes_on_within_a_second_of_its_supervisors_death, set_up),
		cmocka_unit_test_setup(a_new_share_ends_the_wait_for_the_old_debt, set_up),
		cmocka_unit_test_setup(a_cancelled_launch_owes_nothing, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
