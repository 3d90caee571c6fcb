#include "cli/slurm/client.h"
#include "cli/slurm/hooks.h"
#include "cli/slurm/sbatch.h"
#include "lib/process/slurm.h"
#include "tests/unit/unit.h"

#include <argz.h>

static struct submission submission_of(enum submit_option option, const char *text)
{
	static char *const command[] = { "./a.out", NULL };
	struct submission submission = submission_default();

	submission.command = command;
	assert_null(submission_set(&submission, option, text));
	return submission;
}

/* The arguments with bars between them, or the refusal. It stays valid until the next call. */
static const char *arguments_of(struct submission submission, double shards_per_gpu, bool wait)
{
	static char text[1024];
	const struct sbatch_facts facts = { "GPUNICE", "SCRIPT", shards_per_gpu, wait };
	AUTO_FREE char *list = NULL;
	size_t size;
	const char *refusal = sbatch_arguments(&submission, &facts, &list, &size);

	if (refusal)
		return refusal;
	argz_stringify(list, size, '|');
	assert_true(FORMAT_INTO(text, "%s", list));
	return text;
}

TEST(the_users_words_reach_sbatch_byte_for_byte)
{
	struct submission submission = submission_of(SUBMIT_NAME, "--a %j\n");

	submission.command = (char *const[]){ "/bin/x y", "$HOME", "", "%s", "a\r\nb", ":", "\xff'\"", NULL };
	submission.directory = "/a $b";
	assert_string_equal(arguments_of(submission, 0, false),
			    "sbatch|--parsable|--job-name=--a %j\n|--chdir=/a $b|--gres=gpu:1|--no-requeue|"
			    "SCRIPT|0|GPUNICE|run|--|/bin/x y|$HOME||%s|a\r\nb|::|\xff'\"");
}

TEST(options_and_settings_go_to_slurm_or_to_gpunice_run)
{
	struct submission submission = submission_of(SUBMIT_ARRAY, " 1, 3 - 9:2,10-11");
	const struct origin origin = { .kind = ORIGIN_FLAG };
	char cause[SETTING_CAUSE_SIZE];

	assert_null(submission_set(&submission, SUBMIT_AFTER, "12"));
	assert_null(submission_set(&submission, SUBMIT_RETRIES, "3"));
	assert_true(settings_assign(&submission.settings, SETTING_SHARE, "30", &origin, cause));
	assert_true(settings_assign(&submission.settings, SETTING_MEMORY_MAX, "2G", &origin, cause));
	assert_string_equal(
		arguments_of(submission, 0, true),
		"sbatch|--parsable|--job-name=a.out|--gres=gpu:1|--mem=2048M|--array=1,3-9:2,10-11:1|"
		"--dependency=afterok:12|--kill-on-invalid-dep=yes|--requeue|--wait|"
		"SCRIPT|3|GPUNICE|run|--share=30%|--|./a.out");
}

static void assert_fraction_gives(const char *fraction, double shards_per_gpu, const char *part)
{
	const char *text = arguments_of(submission_of(SUBMIT_GPU_FRACTION, fraction), shards_per_gpu, false);

	if (!strstr(text, part))
		fail_msg("'%s' is not in '%s'", part, text);
}

TEST(a_fraction_becomes_the_shards_with_which_as_many_jobs_fit)
{
	assert_fraction_gives("0.5", 4, "|--gres=shard:2|");
	assert_fraction_gives("1/3", 6, "|--gres=shard:2|");
	assert_fraction_gives("1/3", 100, "|--gres=shard:33|");
	assert_fraction_gives("0.01", 4, "|--gres=shard:1|");
	assert_fraction_gives("1", 4, "|--gres=gpu:1|");
	assert_non_null(strstr(arguments_of(submission_of(SUBMIT_GPUS, "2"), 4, false), "|--gres=gpu:2|"));
	assert_non_null(strstr(arguments_of(submission_of(SUBMIT_TIME, "61s"), 4, false), "|--time=2|"));
}

TEST(what_slurm_cannot_do_is_refused)
{
	assert_fraction_gives("0.5", 0, "needs shards");
	assert_fraction_gives("auto", 4, "auto does not go with --slurm");
	assert_non_null(
		strstr(arguments_of(submission_of(SUBMIT_DEVICE, "0"), 4, false), "--device does not"));
}

TEST(shards_are_counted_for_each_gpu)
{
	assert_int_equal(slurm_shards_per_gpu("gpu:1,shard:10"), 10);
	assert_int_equal(
		slurm_shards_per_gpu("gpu:a:2(S:0,2-3),gpu:b:2(S:1),mps:400,shard:a:8(S:0),shard:b:8"), 4);
	assert_int_equal(slurm_shards_per_gpu("shard:1K,gpu:8"), 128);
	assert_int_equal(slurm_shards_per_gpu("(null)\ngpu:2,shard:16\ngpu:4\ngpu:1,shard:6"), 6);
	assert_int_equal(slurm_shards_per_gpu("gpu:4,gpuish:2"), 0);
	assert_int_equal(slurm_shards_per_gpu(""), 0);
}

static enum node_change judge(const char *first_state, const char *second_state, const char *reason)
{
	char text[256], new_reason[DRAIN_REASON_SIZE];

	assert_true(FORMAT_INTO(text,
				"{'gpus':[{'name':'a','watchdog':{'state':'%s'}},"
				"{'name':'b','watchdog':{'state':'%s'}},{'name':'c'}]}",
				first_state, second_state));
	AUTO_PUT_JSON json_object *status = json_tokener_parse(text);
	const enum node_change change = slurm_judge_node(status, reason, new_reason);

	assert_non_null(status);
	if (change == NODE_DRAIN)
		assert_string_equal(new_reason, "gpunice gave up on GPU b");
	return change;
}

TEST(a_node_is_drained_for_a_lost_gpu_and_undrained_only_from_that)
{
	assert_int_equal(judge("ok", "held", "none"), NODE_STAYS);
	assert_int_equal(judge("ok", "given-up", "none"), NODE_DRAIN);
	assert_int_equal(judge("ok", "given-up", "repairs"), NODE_STAYS);
	assert_int_equal(judge("ok", "ok", "repairs"), NODE_STAYS);
	assert_int_equal(judge("ok", "ok", "gpunice gave up on GPU b"), NODE_UNDRAIN);
	assert_int_equal(judge("ok", "held", "gpunice gave up on GPU b"), NODE_STAYS);
	assert_int_equal(judge("ok", "given-up", "gpunice gave up on GPU a"), NODE_STAYS);
	assert_int_equal(judge("ok", "ok", "gpunice gave up on GPU gone"), NODE_STAYS);
}

TEST(an_allocation_only_tightens)
{
	struct settings settings = settings_default();

	allocation_apply(&(struct allocation){ 0 }, &settings);
	assert_false(settings_has(&settings, SETTING_SHARE));
	allocation_apply(&(struct allocation){ .share = 2500 }, &settings);
	allocation_apply(&(struct allocation){ .share = 5000 }, &settings);
	assert_int_equal(settings.values[SETTING_SHARE], 2500);
	assert_true(settings_has(&settings, SETTING_SHARE));
	assert_false(settings_has(&settings, SETTING_SHARE_WHEN_AWAY));

	settings.values[SETTING_SHARE_WHEN_AWAY] = SHARE_FULL;
	allocation_apply(&(struct allocation){ .share = 2500 }, &settings);
	assert_int_equal(settings.values[SETTING_SHARE_WHEN_AWAY], 2500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_users_words_reach_sbatch_byte_for_byte),
		cmocka_unit_test(options_and_settings_go_to_slurm_or_to_gpunice_run),
		cmocka_unit_test(a_fraction_becomes_the_shards_with_which_as_many_jobs_fit),
		cmocka_unit_test(what_slurm_cannot_do_is_refused),
		cmocka_unit_test(shards_are_counted_for_each_gpu),
		cmocka_unit_test(a_node_is_drained_for_a_lost_gpu_and_undrained_only_from_that),
		cmocka_unit_test(an_allocation_only_tightens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
