#include "lib/queue/outcome.h"
#include "lib/queue/ranges.h"
#include "lib/queue/submission.h"
#include "lib/text/shell.h"
#include "service/queue/placement.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/wait.h>

#define HALF (SHARE_FULL / 2)

TEST(test_lists_of_parts)
{
	static const char *const bad[] = {
		"",    "1-", "-1",	"1,,2", "1,",	   "9-7",     "1-5:0",
		"1:2", "a",  "1-100%4", "1 2",	"0-10000", "1000000", "99999999999999999999"
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (!ranges_check(bad[i]))
			fail_msg("\"%s\" was taken", bad[i]);
	assert_non_null(ranges_check("0-999999:999999,0-999999:999999"));
	assert_null(ranges_check("0-499999:100000,500000-999999:100000"));
	assert_null(ranges_check("1-10000"));
	assert_null(ranges_check("1-5:99999999999999999999"));
	assert_null(ranges_check(" 1 , 7 - 9,0-15:4\r\n"));
	assert_true(ranges_include(" 1 , 7 - 9,0-15:4\r\n", 12));
	assert_false(ranges_include(" 1 , 7 - 9,0-15:4\r\n", 15));
}

TEST(test_a_written_list_reads_back)
{
	uint64_t seed = 1;

	for (int round = 0; round < 200; round++) {
		const uint64_t set = random_below(&seed, UINT32_MAX) + 1;
		struct range_writer writer = { 0 };

		for (int part = 0; part < 64; part++)
			if (set >> part & 1)
				range_writer_add(&writer, part);
		AUTO_FREE char *text = range_writer_finish(&writer);
		assert_null(ranges_check(text));
		for (int part = 0; part < 64; part++)
			assert_int_equal(ranges_include(text, part), set >> part & 1);
	}
}

static int64_t fraction_of(const char *text)
{
	struct submission submission = submission_default();

	return submission_set(&submission, SUBMIT_GPU_FRACTION, text) ? -1 : submission.fraction;
}

TEST(test_fractions)
{
	static const char *const bad[] = { "",	  "0",	  "1.01", "50",	  "1/0", "0/0",
					   "0,5", "-0.5", "nan",  "0x.8", "1/",	 "%" };

	assert_int_equal(fraction_of("1"), SHARE_FULL);
	assert_int_equal(fraction_of(" .5 "), HALF);
	assert_int_equal(fraction_of("50%"), HALF);
	assert_int_equal(fraction_of("0.29"), 2900);
	assert_int_equal(fraction_of("1/6"), 1666);
	assert_int_equal(fraction_of("Auto"), FRACTION_AUTO);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (fraction_of(bad[i]) >= 0)
			fail_msg("\"%s\" was taken", bad[i]);
}

#define NO_GPU (-1)

/* Books a narrow job as the scheduler would. */
static int choose(struct gpu_load *gpus, int64_t fraction, int64_t memory)
{
	const struct placement placement = placement_choose(
		gpus, 3, &(struct demand){ 1, memory, .fractions = { fraction, fraction, fraction } });
	const int index = __builtin_ffsll((long long)placement.gpus) - 1;

	if (placement.obstacle == OBSTACLE_NO_ROOM)
		gpus[index].closed = true;
	if (placement.obstacle != OBSTACLE_NONE)
		return NO_GPU;
	gpus[index].fraction_used += fraction;
	gpus[index].memory_used += memory;
	return index;
}

TEST(test_jobs_are_packed_and_the_display_comes_last)
{
	struct gpu_load gpus[] = { { .drives_display = true },
				   { .memory_total = 8 },
				   { .memory_total = 16 } };

	assert_int_equal(choose(gpus, HALF, 10), 2);
	assert_int_equal(choose(gpus, HALF / 2, 1), 2);
	assert_int_equal(choose(gpus, HALF / 2, 6), 1);
	assert_int_equal(choose(gpus, SHARE_FULL, 100), 0);
}

TEST(test_a_large_job_keeps_one_gpu_from_small_ones)
{
	struct gpu_load gpus[] = { { .fraction_used = HALF }, { .fraction_used = 1000 }, { .closed = true } };

	assert_int_equal(choose(gpus, SHARE_FULL, 0), NO_GPU);
	assert_int_equal(choose(gpus, HALF, 0), 0);
	assert_int_equal(choose(gpus, HALF, 0), NO_GPU);
}

TEST(test_a_gpu_that_is_busy_outside_the_queue_comes_after_all_others)
{
	struct gpu_load gpus[] = { { .is_busy = true, .fraction_used = HALF },
				   { .drives_display = true },
				   { 0 } };

	assert_int_equal(choose(gpus, HALF, 0), 2);
	assert_int_equal(choose(gpus, SHARE_FULL, 0), 1);
	assert_int_equal(choose(gpus, HALF, 0), 2);
	assert_int_equal(choose(gpus, HALF, 0), 0);
}

static void expect_placement(const struct gpu_load *gpus, struct demand demand, struct placement expected)
{
	for (int i = 0; i < 4; i++)
		demand.fractions[i] = HALF;

	const struct placement placement = placement_choose(gpus, 4, &demand);
	assert_int_equal(placement.obstacle, expected.obstacle);
	assert_int_equal(placement.gpus, expected.gpus);
	assert_int_equal(placement.leaves_room_unused, expected.leaves_room_unused);
}

TEST(test_a_wide_job_gets_all_its_gpus_or_keeps_them)
{
	struct gpu_load gpus[] = { { .fraction_used = SHARE_FULL }, { 0 }, { .fraction_used = 6000 }, { 0 } };

	expect_placement(gpus, (struct demand){ .count = 2 }, (struct placement){ .gpus = 0b1010 });
	expect_placement(gpus, (struct demand){ .count = 3 },
			 (struct placement){ OBSTACLE_NO_ROOM, 0b1110, true });
	gpus[1].closed = gpus[3].closed = true;
	expect_placement(gpus, (struct demand){ .count = 2 },
			 (struct placement){ OBSTACLE_NO_ROOM, 0b0101, false });
	expect_placement(gpus, (struct demand){ .count = 3 },
			 (struct placement){ .obstacle = OBSTACLE_CLOSED });
}

TEST(test_a_users_limit_counts_gpus_however_little_is_taken_of_them)
{
	const struct gpu_load gpus[] = {
		{ 0 }, { 0 }, { .fraction_used = 6000 }, { .fraction_used = 100, .drives_display = true }
	};
	const struct placement at_limit = { .obstacle = OBSTACLE_LIMIT };

	expect_placement(gpus, (struct demand){ 1, .own = 0b0100, .limit = 1 }, at_limit);
	expect_placement(gpus, (struct demand){ 1, .own = 0b1000, .limit = 1 },
			 (struct placement){ .gpus = 0b1000 });
	expect_placement(gpus, (struct demand){ 2, .own = 0b1000, .limit = 2 },
			 (struct placement){ .gpus = 0b1001 });
	expect_placement(gpus, (struct demand){ 2, .own = 0b0100, .limit = 2 }, at_limit);
	expect_placement(gpus, (struct demand){ 2, .limit = 1 }, at_limit);
}

TEST(test_an_outcome_names_the_limit_that_ended_the_job)
{
	const struct attempt_end late = { .progress = { SPOOL_TIMED_OUT, 0, 0 } },
				 large = { .progress = { SPOOL_OUT_OF_MEMORY, SIGKILL, 0 } };
	const struct retry_counts none = { 0 };

	assert_int_equal(outcome_decide(&late, none, 0).state, PART_FAILED);
	assert_int_equal(outcome_decide(&late, none, 0).exit_status, 124);
	assert_int_equal(outcome_decide(&late, none, 1).state, PART_QUEUED);
	assert_int_equal(outcome_decide(&large, none, 0).exit_status, 137);
	assert_string_equal(outcome_decide(&large, none, 0).reason,
			    "killed by SIGKILL, out of memory; see --memory-max");
}

TEST(test_a_quoted_word_reads_back_in_a_shell)
{
	static const char *const words[][2] = {
		{ "./a", "./a" },
		{ "--x=1", "--x=1" },
		{ "x=1", "'x=1'" },
		{ "", "''" },
		{ "a $b*", "'a $b*'" },
		{ "it's \\", "'it'\\''s \\'" },
		{ "'\\\n1\xff", "$'\\'\\\\\\x0a1\\xff'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		AUTO_FREE char *quoted = shell_quote(words[i][0]);

		assert_string_equal(quoted, words[i][1]);
	}
}

TEST(test_whoever_has_least_comes_first)
{
	struct turn turns[] = { { 1, HALF, 1 }, { 2, 0, 9 }, { 3, 0, 5 } };

	turns_sort(turns, 3);
	assert_int_equal(turns[0].uid * 100 + turns[1].uid * 10 + turns[2].uid, 321);
}

TEST(test_outcomes)
{
	const struct spool_progress success = { .state = SPOOL_ENDED },
				    failure = { SPOOL_ENDED, W_EXITCODE(3, 0), 0 };
	const struct spool_progress killed = { SPOOL_ENDED, SIGKILL, 0 },
				    started = { .state = SPOOL_STARTED };
	const struct {
		struct attempt_end end;
		enum part_state without_retries, with_retries;
		int exit_status, retries_used;
	} cases[] = {
		{ { .progress = success, .rebooted = true }, PART_DONE, PART_DONE, 0, 0 },
		{ { .progress = success, .cancelling = true }, PART_DONE, PART_DONE, 0, 0 },
		{ { .progress = failure }, PART_FAILED, PART_QUEUED, 3, 1 },
		{ { .progress = killed }, PART_FAILED, PART_QUEUED, 137, 1 },
		{ { .progress = failure, .cancelling = true }, PART_CANCELLED, PART_CANCELLED, 3, 0 },
		{ { .progress = failure, .reset_role = RESET_INNOCENT }, PART_QUEUED, PART_QUEUED, 3, 0 },
		{ { .progress = failure, .reset_role = RESET_GUILTY }, PART_QUEUED, PART_QUEUED, 3, 0 },
		{ { .progress = failure, .reset_role = RESET_GUILTY_UNSLICED },
		  PART_FAILED,
		  PART_QUEUED,
		  3,
		  1 },
		{ { .progress = success, .reset_role = RESET_GUILTY_UNSLICED },
		  PART_FAILED,
		  PART_QUEUED,
		  0,
		  1 },
		{ { .progress = success, .reset_role = RESET_INNOCENT }, PART_QUEUED, PART_QUEUED, 0, 0 },
		{ { .progress = success, .reset_role = RESET_GUILTY, .cancelling = true },
		  PART_CANCELLED,
		  PART_CANCELLED,
		  0,
		  0 },
		{ { .progress = success, .reset_role = RESET_EXPOSED }, PART_DONE, PART_DONE, 0, 0 },
		{ { .progress = failure, .reset_role = RESET_EXPOSED }, PART_QUEUED, PART_QUEUED, 3, 0 },
		{ { .progress = started }, PART_FAILED, PART_QUEUED, -1, 1 },
		{ { .progress = started, .rebooted = true }, PART_INTERRUPTED, PART_QUEUED, -1, 1 },
		{ { .rebooted = true }, PART_INTERRUPTED, PART_QUEUED, -1, 1 },
		{ { .progress.state = SPOOL_STOPPED }, PART_INTERRUPTED, PART_QUEUED, -1, 1 },
		{ { .progress.state = 77 }, PART_FAILED, PART_QUEUED, -1, 1 },
		{ { .unit_was_started = true }, PART_FAILED, PART_QUEUED, -1, 1 },
		{ { .unit_was_started = false }, PART_QUEUED, PART_QUEUED, -1, 0 },
		{ { .progress.state = SPOOL_NO_ROOM, .unit_was_started = true },
		  PART_QUEUED,
		  PART_QUEUED,
		  -1,
		  0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct outcome plain = outcome_decide(&cases[i].end, (struct retry_counts){ 0 }, 0);
		const struct outcome retried = outcome_decide(&cases[i].end, (struct retry_counts){ 0 }, 1);

		if (plain.state != cases[i].without_retries || retried.state != cases[i].with_retries ||
		    plain.exit_status != cases[i].exit_status ||
		    retried.counts.retries_used != cases[i].retries_used)
			fail_msg("case %zu", i);
	}
}

static int attempts_until_failure(enum reset_role role, int64_t retries)
{
	const struct attempt_end end = { .progress = { SPOOL_ENDED, SIGKILL, 0 }, .reset_role = role };
	struct outcome outcome = { .state = PART_QUEUED };
	int attempts = 0;

	for (; outcome.state == PART_QUEUED && attempts < 100; attempts++)
		outcome = outcome_decide(&end, outcome.counts, retries);
	return attempts;
}

TEST(test_retries_are_bounded)
{
	assert_int_equal(attempts_until_failure(RESET_NONE, 5), 6);
	assert_int_equal(attempts_until_failure(RESET_GUILTY, 5), 1 + RESETS_CAUSED_MAX);
	assert_int_equal(attempts_until_failure(RESET_INNOCENT, 5), 6 + RESETS_SUFFERED_MAX);
	assert_int_equal(attempts_until_failure(RESET_GUILTY_UNSLICED, 0), 1);
	for (enum reset_role role = RESET_NONE; role <= RESET_GUILTY_UNSLICED; role++)
		assert_int_equal(attempts_until_failure(role, RUNS_ONCE), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_lists_of_parts),
		cmocka_unit_test(test_a_written_list_reads_back),
		cmocka_unit_test(test_fractions),
		cmocka_unit_test(test_jobs_are_packed_and_the_display_comes_last),
		cmocka_unit_test(test_a_large_job_keeps_one_gpu_from_small_ones),
		cmocka_unit_test(test_a_gpu_that_is_busy_outside_the_queue_comes_after_all_others),
		cmocka_unit_test(test_a_wide_job_gets_all_its_gpus_or_keeps_them),
		cmocka_unit_test(test_a_users_limit_counts_gpus_however_little_is_taken_of_them),
		cmocka_unit_test(test_an_outcome_names_the_limit_that_ended_the_job),
		cmocka_unit_test(test_a_quoted_word_reads_back_in_a_shell),
		cmocka_unit_test(test_whoever_has_least_comes_first),
		cmocka_unit_test(test_outcomes),
		cmocka_unit_test(test_retries_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
