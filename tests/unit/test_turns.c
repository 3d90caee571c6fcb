/* Turns between jobs. Each lane here stands for a job of its own, with its own seat and share clock. */
#include "kernels/control/turn_table.h"
#include "tests/unit/fake_gpu.h"
#include "tests/unit/unit.h"

#include <sys/shm.h>
#include <sys/wait.h>

#define MS NS_PER_MS
#define SLICE_NS (2 * MS)
#define GPU_KEY 7
#define JOBS_MAX 16

static struct turn_table table;
static struct lane lanes[JOBS_MAX];
static struct fake_work works[JOBS_MAX];

static int set_up(void **state)
{
	(void)state;
	fake_reset();
	memset(&table, 0, sizeof(table));
	fake.turn_table = &table;
	job_page->settings.slice_ns = SLICE_NS;
	return 0;
}

static void start_job(unsigned job, unsigned pieces, int64_t length_ns)
{
	lanes[job] = fake_lane(job);
	lanes[job].device->key = GPU_KEY;
	works[job] = (struct fake_work){ .pieces = pieces, .length_ns = length_ns, .estimate_ns = length_ns };
	fake_add(&lanes[job], &works[job]);
}

TEST(all_jobs_together_have_one_piece_running_and_one_about_to_start)
{
	for (unsigned count = 2; count <= JOBS_MAX; count *= 2) {
		set_up(NULL);
		for (unsigned job = 0; job < count; job++)
			start_job(job, 200, SLICE_NS);
		const int64_t took_ns = fake_finish();
		assert_in_range(took_ns, count * 200 * SLICE_NS, count * 202 * SLICE_NS);
		assert_int_equal(fake.most_on_device, 2);
		assert_in_range(fake.longest_queue_ns, SLICE_NS, SLICE_NS + SLICE_NS / 8);
		for (unsigned job = 0; job < count; job++)
			assert_in_range(fake.now_ns - works[job].ended_ns, 0, took_ns / 50);
	}
}

static struct desktop {
	int64_t frame_ns, pass_ns; /* when the frame was due, and when its next pass arrives */
	unsigned passes, frames;
	int64_t longest_ns;
} desktop;

/* 60 Hz, with three passes of 2 ms that each await the last. */
static void draw(void)
{
	while (desktop.pass_ns <= fake.now_ns) {
		desktop.pass_ns = fake.free_ns = MAX(fake.free_ns, desktop.pass_ns) + 2 * MS;
		if (++desktop.passes % 3 > 0)
			continue;
		desktop.longest_ns = MAX(desktop.longest_ns, desktop.pass_ns - desktop.frame_ns);
		desktop.frames++;
		desktop.frame_ns += NS_PER_S / 60;
		desktop.pass_ns = MAX(desktop.pass_ns, desktop.frame_ns);
	}
}

TEST(the_passes_of_a_frame_do_not_each_wait_for_two_pieces)
{
	for (unsigned count = 1; count <= 4; count *= 4) {
		set_up(NULL);
		desktop = (struct desktop){ fake.now_ns, fake.now_ns, 0, 0, 0 };
		fake.meddle = draw;
		for (unsigned job = 0; job < count; job++)
			start_job(job, 1000 / count, SLICE_NS * 9 / 10);
		const int64_t took_ns = fake_finish();
		assert_in_range(desktop.longest_ns, 6 * MS, 15 * MS);
		assert_in_range(fake.busy_ns + desktop.frames * 6 * MS, took_ns * 95 / 100, took_ns + 6 * MS);
	}
}

TEST(without_a_table_they_pile_up)
{
	fake.turn_table = NULL;
	for (unsigned job = 0; job < 4; job++)
		start_job(job, 20, SLICE_NS);
	fake_finish();
	assert_true(fake.most_on_device >= 4);
}

TEST(jobs_on_other_gpus_do_not_wait)
{
	start_job(0, 20, SLICE_NS);
	lanes[1] = fake_lane(1);
	works[1] = works[0];
	fake_add(&lanes[1], &works[1]);
	fake_run(1);
	assert_int_equal(fake.on_device, 2);
	fake_finish();
}

TEST(jobs_get_equal_time_though_their_pieces_differ_or_their_estimates_are_wrong)
{
	start_job(0, 2000, SLICE_NS / 2);
	start_job(1, 1000, SLICE_NS);
	start_job(2, 500, 2 * SLICE_NS);
	start_job(3, 1000, SLICE_NS);
	works[3].estimate_ns = SLICE_NS / 4;
	fake_run(4 * NS_PER_S);
	for (unsigned job = 0; job < 4; job++)
		assert_in_range(works[job].busy_ns, 950 * MS, 1050 * MS);
	fake_finish();
}

TEST(a_job_that_comes_late_gets_its_part_and_no_more)
{
	start_job(0, 2000, SLICE_NS);
	fake_run(NS_PER_S);
	start_job(1, 1000, SLICE_NS);
	fake_run(200 * MS);
	assert_in_range(works[1].busy_ns, 90 * MS, 110 * MS);
	fake_finish();
}

TEST(a_share_still_holds)
{
	job_page->settings.share = 1000;
	for (unsigned job = 0; job < 4; job++)
		start_job(job, 1000, SLICE_NS);
	fake_run(10 * NS_PER_S);
	for (unsigned job = 0; job < 4; job++)
		assert_in_range(works[job].busy_ns, 990 * MS, 1010 * MS);
	fake_finish();
}

TEST(a_paused_job_gives_up_its_seat)
{
	for (unsigned job = 0; job < 4; job++)
		start_job(job, 100, SLICE_NS);
	fake_run(50 * MS);
	job_page->settings.paused_until_ns = fake.now_ns + NS_PER_S;
	fake_run(100 * MS);
	for (unsigned i = 0; i < TURN_SEATS; i++)
		assert_true(table.seats[i].lease_until_ns < fake.now_ns);
	fake_finish();
}

/* Killed, stopped or frozen, it looks the same: its seat is not renewed. */
TEST(a_job_that_stops_with_the_device_full_delays_others_by_its_lease)
{
	struct turn rival = { .table = &table, .own.device_key = GPU_KEY };

	assert_int_equal(turn_take(&rival, 0, SLICE_NS, fake.now_ns), 0);
	assert_int_equal(turn_take(&rival, 0, SLICE_NS, fake.now_ns), 0);
	start_job(0, 100, SLICE_NS);
	assert_in_range(fake_finish() - 100 * SLICE_NS, TURN_LEASE_NS, TURN_LEASE_NS + MS);
}

TEST(a_job_that_stops_while_it_is_next_is_passed_over)
{
	struct turn rival = { .table = &table, .own.device_key = GPU_KEY };

	start_job(0, 100, SLICE_NS);
	fake_run(11 * MS);
	assert_true(turn_take(&rival, SLICE_NS, SLICE_NS, fake.now_ns) > 0);
	turn_renew(&rival, fake.now_ns);
	assert_in_range(fake_finish() + 11 * MS - 100 * SLICE_NS, 1, 5 * MS);
}

TEST(a_job_that_was_stopped_while_it_waited_goes_on_taking_turns)
{
	struct turn rival = { .table = &table, .own.device_key = GPU_KEY };

	start_job(0, 1000, SLICE_NS);
	fake_run(11 * MS);
	assert_true(turn_take(&rival, SLICE_NS, SLICE_NS, fake.now_ns) > 0);
	fake_run(NS_PER_S);
	turn_take(&rival, SLICE_NS, SLICE_NS, fake.now_ns);
	assert_int_equal(rival.alone_until_ns, 0);
	fake_finish();
}

static void write_rubbish(void)
{
	static uint64_t seed = 1;

	for (size_t at = 0; at < sizeof(table); at += sizeof(seed)) {
		random_below(&seed, 2);
		memcpy((char *)&table + at, &seed, sizeof(seed));
	}
}

static void claim_every_seat(void)
{
	write_rubbish();
	for (struct turn_seat *seat = table.seats; seat < table.seats + TURN_SEATS; seat++) {
		seat->lease_until_ns = fake.now_ns + TURN_LEASE_NS;
		seat->device_key = GPU_KEY;
	}
}

TEST(rubbish_costs_no_time)
{
	fake.meddle = write_rubbish;
	start_job(0, 100, SLICE_NS);
	assert_int_equal(fake_finish(), 100 * SLICE_NS);
}

TEST(a_job_that_lies_for_ever_slows_others_by_a_fifth_at_most)
{
	fake.meddle = claim_every_seat;
	start_job(0, 3000, SLICE_NS);
	assert_in_range(fake_finish(), 3100 * SLICE_NS, 3600 * SLICE_NS);
}

TEST(turns_are_kept_again_once_the_rubbish_stops)
{
	for (unsigned job = 0; job < 4; job++)
		start_job(job, 1000, SLICE_NS);
	fake.meddle = claim_every_seat;
	fake_run(NS_PER_S);
	fake.meddle = NULL;
	fake_run(4 * NS_PER_S);
	fake.most_on_device = 0;
	fake_finish();
	assert_int_equal(fake.most_on_device, 2);
}

static uint64_t sends_seen_by_another_process(int number)
{
	int status;

	if (fork() == 0) {
		turn_table_find(0, 0);
		_exit((int)(turn_table_find(number, 0)->sends & 0xff));
	}
	assert_true(wait(&status) > 0 && WIFEXITED(status));
	return WEXITSTATUS(status);
}

TEST(the_services_table_comes_first_and_other_memory_is_never_taken_for_it)
{
	const int number = turn_table_create(), foreign = shmget(IPC_PRIVATE, sizeof(table), 0600);
	struct shmid_ds status;

	assert_true(number > 0 && foreign >= 0);
	turn_table_find(number, 0)->sends = 42;
	assert_int_equal(sends_seen_by_another_process(number), 42);
	assert_non_null(turn_table_find(foreign + 1, 0));
	assert_int_equal(shmctl(foreign, IPC_STAT, &status), 0);
	assert_int_equal(shmctl(foreign, IPC_RMID, NULL), 0);
	assert_int_equal(status.shm_nattch, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(all_jobs_together_have_one_piece_running_and_one_about_to_start,
				       set_up),
		cmocka_unit_test_setup(the_passes_of_a_frame_do_not_each_wait_for_two_pieces, set_up),
		cmocka_unit_test_setup(without_a_table_they_pile_up, set_up),
		cmocka_unit_test_setup(jobs_on_other_gpus_do_not_wait, set_up),
		cmocka_unit_test_setup(
			jobs_get_equal_time_though_their_pieces_differ_or_their_estimates_are_wrong, set_up),
		cmocka_unit_test_setup(a_job_that_comes_late_gets_its_part_and_no_more, set_up),
		cmocka_unit_test_setup(a_share_still_holds, set_up),
		cmocka_unit_test_setup(a_paused_job_gives_up_its_seat, set_up),
		cmocka_unit_test_setup(a_job_that_stops_with_the_device_full_delays_others_by_its_lease,
				       set_up),
		cmocka_unit_test_setup(a_job_that_stops_while_it_is_next_is_passed_over, set_up),
		cmocka_unit_test_setup(a_job_that_was_stopped_while_it_waited_goes_on_taking_turns, set_up),
		cmocka_unit_test_setup(rubbish_costs_no_time, set_up),
		cmocka_unit_test_setup(a_job_that_lies_for_ever_slows_others_by_a_fifth_at_most, set_up),
		cmocka_unit_test_setup(turns_are_kept_again_once_the_rubbish_stops, set_up),
		cmocka_unit_test_setup(the_services_table_comes_first_and_other_memory_is_never_taken_for_it,
				       set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
