/* The stored jobs and the scheduler, on a real store and made-up GPUs. No unit is started. */
#include "lib/policy/hours.h"
#include "service/queue/private.h"
#include "service/usage/account.h"
#include "service/watchdog/watch.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>

#define ALICE 1000
#define BOB 1001
#define GIGABYTE (INT64_C(1) << 30)

static const char schema_1[] = {
#include "service/queue/schema.sql.inc"
};
static const char rows_1[] = {
#include "tests/unit/queue-version-1.sql.inc"
};

static struct manager manager;
static struct queue queue;
static struct store *const store = &queue.store;
static struct watchdog watchdog;
static struct watch watches[4];
static struct device_usage usages[4];
static struct device *devices;
static struct gpu_memory memories[4];

static void never(void *owner)
{
	(void)owner;
}

static int set_up(void **state)
{
	static char path[PATH_MAX], mark_path[PATH_MAX];
	static int count;

	(void)state;
	snprintf(path, sizeof(path), "%s/%d.db", scratch_directory(), count);
	snprintf(mark_path, sizeof(mark_path), "%s/%d.mark", scratch_directory(), count++);
	manager = (struct manager){ .parts = { [FEATURE_WATCHDOG] = &watchdog, [FEATURE_QUEUE] = &queue } };
	manager.policy = policy_new();
	devices = calloc(ARRAY_SIZE(watches), sizeof(*devices));
	assert_true(sd_event_new(&manager.event) >= 0);
	queue = (struct queue){ .manager = &manager,
				.store = { .path = path, .mark_path = mark_path },
				.spool_directory = "/nowhere",
				.timer = timer_make(manager.event, never, NULL),
				.sync_task = { .helper = &queue.disk_helper },
				.memories = memories };
	/* So that no process is started. */
	helper_init(&queue.disk_helper, manager.event, NS_PER_S);
	queue.disk_helper.busy = true;
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	for (struct run *run = LIST_FIRST(&queue.runs), *next; run; run = next) {
		next = LIST_NEXT(run, link);
		run_free(run);
	}
	store_close(store);
	policy_free(manager.policy);
	free(queue.drained);
	free(devices);
	timer_stop(&queue.timer);
	sd_event_unref(manager.event);
	return 0;
}

static void add_gpu(const char *name, const char *driver, int64_t memory)
{
	const size_t i = queue.memory_count++;

	watches[i] = (struct watch){ 0 };
	usages[i] = (struct device_usage){ 0 };
	devices[i] = (struct device){ .parts[FEATURE_USAGE] = &usages[i],
				      .manager = &manager,
				      .parts[FEATURE_WATCHDOG] = &watches[i],
				      .gpu.sysfs_path = "/nowhere" };
	snprintf(devices[i].gpu.name, GPU_NAME_SIZE, "%s", name);
	snprintf(devices[i].gpu.driver, GPU_NAME_SIZE, "%s", driver);
	memories[i] = (struct gpu_memory){ memory, devices[i].gpu, true };
	LIST_INSERT_HEAD(&manager.devices, &devices[i], link);
}

struct asked {
	uid_t uid;
	int64_t memory;
	size_t size;
	const char *options[SUBMIT_OPTION_COUNT];
};

static const char *refusal;

static void finish(const char *cause)
{
	if ((refusal = cause))
		store_roll_back(store);
	else if (!store_commit(store))
		fail_msg("%s", store->failure);
}

static int64_t submit(struct asked asked)
{
	static char cause[SETTING_CAUSE_SIZE];
	struct submission submission = submission_default();
	AUTO_FREE char *entries = calloc(1, asked.size + 1);
	struct pool pool;
	int64_t id = 0;

	for (enum submit_option i = 0; i < SUBMIT_OPTION_COUNT; i++)
		assert_null(asked.options[i] ? submission_set(&submission, i, asked.options[i]) : NULL);
	submission.settings.values[SETTING_GPU_MEMORY_MAX] = asked.memory;
	pool_read(&queue, &pool);
	store_begin(store);
	finish(!pool_could_run(&pool, &submission, cause)
		       ? cause
		       : jobdb_add(store,
				   &(struct new_job){ asked.uid ?: ALICE, &submission, "true", entries,
						      asked.size, pool.has_gpu, NULL },
				   1, &id));
	return refusal ? 0 : id;
}

#define SUBMIT(...) submit((struct asked){ __VA_ARGS__ })
#define PLAIN .uid = ALICE

static const char *change(const char *(*how)(struct store *, const struct selection *), int64_t job,
			  const char *parts)
{
	store_begin(store);
	finish(how(store, &(struct selection){ job, parts, BY_OWNER, 2 }));
	return refusal;
}

static const char *shown(int64_t job, const char *key)
{
	static char text[256];

	store_begin(store);
	AUTO_PUT_JSON json_object *jobs = json_object_new_array();
	json_object *object = listing_describe(store, job, ALICE);
	json_append(jobs, object);
	needs_explain(&queue, jobs);
	finish(NULL);
	snprintf(text, sizeof(text), "%s", json_get_text(object, key) ?: "");
	return text;
}

/* Starts what can start. Returns the runs as "JOB.PART@GPU ", the latest first. */
static const char *running(void)
{
	static char text[512];
	const struct run *run;

	schedule(&queue);
	assert_string_equal(store->failure, "");
	text[0] = '\0';
	LIST_FOREACH (run, &queue.runs, link)
		sprintf(text + strlen(text), "%d.%d@%.64s ", (int)run->attempt.job, (int)run->attempt.part,
			run->gpu);
	return text;
}

static void end(int64_t job, int64_t part, int exit_status)
{
	struct run *run;

	schedule(&queue);
	LIST_FOREACH (run, &queue.runs, link)
		if (run->attempt.job == job && run->attempt.part == part) {
			store_begin(store);
			jobdb_end(store, &run->attempt,
				  (struct attempt_end){
					  .progress = { SPOOL_ENDED, W_EXITCODE(exit_status, 0), 0 } },
				  3);
			finish(NULL);
			run_free(run);
			return;
		}
	fail_msg("%d.%d does not run", (int)job, (int)part);
}

TEST(test_jobs_are_packed_by_fraction_and_memory)
{
	add_gpu("small", "amdgpu", 4 * GIGABYTE);
	add_gpu("large", "amdgpu", 8 * GIGABYTE);
	assert_false(SUBMIT(.memory = 9 * GIGABYTE));
	assert_string_equal(refusal, "it fits no GPU: it asks for 9G of memory, and the largest has 8G");
	assert_false(SUBMIT(.memory = 5 * GIGABYTE, .options[SUBMIT_DEVICE] = "small"));
	SUBMIT(.memory = 3 * GIGABYTE, .options = { [SUBMIT_GPU_FRACTION] = "0.1", [SUBMIT_ARRAY] = "1-9" });
	assert_string_equal(running(), "1.3@small 1.2@large 1.1@large ");

	/* The array's next part waits for the emptier GPU, and a small job may pass it only on the other. */
	SUBMIT(.options = { [SUBMIT_GPU_FRACTION] = "0.8", [SUBMIT_ARRAY] = "1-2" });
	assert_string_equal(running(), "2.1@large 1.3@small 1.2@large 1.1@large ");
	end(1, 3, 0);
	assert_string_equal(running(), "1.4@small 2.1@large 1.2@large 1.1@large ");
}

TEST(test_held_and_integrated_gpus_get_nothing_unasked)
{
	add_gpu("0000:00:02.0", "i915", 0);
	add_gpu("0000:01:00.0", "nvidia", 0);
	watches[1].record.recovery.health = HEALTH_GIVEN_UP;
	SUBMIT(.options[SUBMIT_ARRAY] = "1-2");
	assert_string_equal(running(), "");
	watches[1].record.recovery.health = HEALTH_OK;
	SUBMIT(.options[SUBMIT_DEVICE] = "01:00.0, 00:02.0");
	assert_string_equal(running(), "2.0@0000:00:02.0 1.1@0000:01:00.0 ");
	assert_false(SUBMIT(.options[SUBMIT_DEVICE] = "01:00.0,02:00.0"));
}

TEST(test_users_share_a_gpu_evenly)
{
	SUBMIT(.options = { [SUBMIT_GPU_FRACTION] = "1/4", [SUBMIT_ARRAY] = "1-9" });
	assert_string_equal(running(), "1.4@ 1.3@ 1.2@ 1.1@ ");
	SUBMIT(.uid = BOB, .options = { [SUBMIT_GPU_FRACTION] = "1/4", [SUBMIT_ARRAY] = "1-9" });
	for (int part = 1; part <= 3; part++)
		end(1, part, 0);
	assert_string_equal(running(), "1.5@ 2.2@ 2.1@ 1.4@ ");
	assert_string_equal(shown(2, "command"), "");
}

TEST(test_auto_starts_with_the_count_that_was_found_for_that_user_and_program)
{
	store_begin(store);
	EXECUTE(store, "INSERT INTO counts VALUES (?1, 'render', '', 3), (?2, 'other', '', 8)", ALICE, BOB);
	finish(NULL);
	SUBMIT(.options = {
		       [SUBMIT_GPU_FRACTION] = "auto", [SUBMIT_ARRAY] = "1-3", [SUBMIT_PROGRAM] = "render" });
	SUBMIT(.options = {
		       [SUBMIT_GPU_FRACTION] = "auto", [SUBMIT_ARRAY] = "1-3", [SUBMIT_PROGRAM] = "other" });
	assert_string_equal(running(), "1.3@ 1.2@ 1.1@ ");
	assert_string_equal(shown(1, "found"), "3 at once, as found before");
	assert_string_equal(shown(2, "found"), "");

	/* A trial starts with one job, on an empty GPU. */
	end(1, 1, 0);
	end(1, 2, 0);
	assert_string_equal(running(), "1.3@ ");
	end(1, 3, 0);
	assert_string_equal(running(), "2.1@ ");
	assert_true(trial_is_on(&queue, ""));
	assert_null(change(jobdb_cancel, 2, ""));
	end(2, 1, 1);
	trials_advance(&queue);
	assert_true(LIST_EMPTY(&queue.trials));
}

TEST(test_a_failure_skips_a_chain_and_a_retry_brings_it_back)
{
	SUBMIT(.options[SUBMIT_ARRAY] = "1-5:2,3");
	SUBMIT(.options[SUBMIT_AFTER] = "1");
	SUBMIT(.options[SUBMIT_AFTER] = "2");
	end(1, 1, 0);
	end(1, 3, 4);
	end(1, 5, 0);
	assert_string_equal(running(), "");
	assert_string_equal(shown(1, "parts"), "{ \"failed\": \"3\", \"done\": \"1,5\" }");
	assert_string_equal(shown(1, "exit_status"), "4");
	assert_string_equal(shown(3, "state"), "skipped");
	assert_false(SUBMIT(.options[SUBMIT_AFTER] = "1"));
	assert_non_null(change(jobdb_retry, 2, ""));
	assert_string_equal(change(jobdb_retry, 1, "3-7"), "it lacks some of those parts");

	assert_null(change(jobdb_retry, 1, ""));
	assert_string_equal(shown(3, "state"), "waiting");
	end(1, 3, 0);
	end(2, 0, 0);
	end(3, 0, 0);
	assert_non_null(change(jobdb_retry, 1, ""));
	assert_null(change(jobdb_retry, 1, "5"));
	assert_string_equal(running(), "1.5@ ");
	end(1, 5, 1);
	assert_string_equal(shown(3, "state"), "done");
}

TEST(test_pausing_and_cancelling)
{
	SUBMIT(.options = { [SUBMIT_ARRAY] = "1-3", [SUBMIT_RETRIES] = "5" });
	SUBMIT(PLAIN);
	assert_null(change(jobdb_pause, 1, ""));
	end(2, 0, 0);
	assert_non_null(change(jobdb_cancel, 2, ""));
	assert_null(change(jobdb_resume, 1, ""));
	assert_null(change(jobdb_cancel, 1, "1"));
	assert_string_equal(running(), "1.2@ ");

	store_begin(store);
	finish(jobdb_pause(store, &(struct selection){ 1, "", BY_ADMINISTRATOR, 2 }));
	assert_string_equal(change(jobdb_resume, 1, ""), "an administrator has paused it");
	assert_null(change(jobdb_cancel, 1, ""));
	assert_non_null(change(jobdb_forget, 1, ""));
	end(1, 2, 1);
	assert_string_equal(shown(1, "parts"), "{ \"cancelled\": \"1-3\" }");
}

TEST(test_limits_are_for_each_user_and_an_id_is_never_used_again)
{
	assert_true(SUBMIT(.options[SUBMIT_ARRAY] = "1-10000"));
	assert_true(SUBMIT(.options[SUBMIT_ARRAY] = "1-10000", .size = 1000));
	assert_false(SUBMIT(PLAIN));
	assert_null(change(jobdb_cancel, 2, ""));
	assert_null(change(jobdb_forget, 2, ""));
	assert_int_equal(SUBMIT(PLAIN), 3);
	assert_false(SUBMIT(.options = { [SUBMIT_ARRAY] = "1-9999", [SUBMIT_AFTER] = "1,3" }));
	assert_true(SUBMIT(.options = { [SUBMIT_ARRAY] = "1-9998", [SUBMIT_AFTER] = "1,3" }));
	assert_null(change(jobdb_cancel, 4, ""));
	assert_null(change(jobdb_forget, 4, ""));
	assert_int_equal(EXECUTE(store, "SELECT parts FROM users"), 10001);

	store_begin(store);
	assert_int_equal(EXECUTE(store, "SELECT bytes FROM users"), 0);
	EXECUTE(store, "UPDATE users SET bytes = ?1", BYTES_PER_USER);
	finish(NULL);
	assert_false(SUBMIT(.size = 1));
	assert_true(SUBMIT(.uid = BOB, .size = 1));
}

TEST(test_pages_list_every_job_once)
{
	int64_t after = 0, expected = 1;

	for (int i = 0; i < 250; i++)
		SUBMIT(.options[SUBMIT_ARRAY] = i == 120 ? "1-3000" : NULL);
	do {
		store_begin(store);
		AUTO_PUT_JSON json_object *page = listing_page(store, after, BOB, &after);
		const json_object *jobs = json_object_object_get(page, "jobs");

		finish(NULL);
		assert_in_range(json_length(jobs), 1, 100);
		for (size_t i = 0; i < json_length(jobs); i++)
			assert_int_equal(json_get_number(json_object_array_get_idx(jobs, i), "id"),
					 expected++);
	} while (after);
	assert_int_equal(expected, 251);
}

TEST(test_a_job_after_several_needs_them_all)
{
	SUBMIT(PLAIN);
	SUBMIT(PLAIN);
	assert_false(SUBMIT(.options[SUBMIT_AFTER] = "1,9"));
	SUBMIT(.options[SUBMIT_AFTER] = "2, 1,2");
	SUBMIT(.options[SUBMIT_AFTER] = "1,3");
	assert_string_equal(shown(3, "after"), "2");
	assert_string_equal(shown(3, "after_all"), "[ 1, 2 ]");
	end(1, 0, 1);
	assert_string_equal(shown(4, "state"), "skipped");
	end(2, 0, 1);
	assert_null(change(jobdb_retry, 1, ""));
	end(1, 0, 0);
	assert_string_equal(shown(3, "state"), "skipped");
	assert_null(change(jobdb_retry, 2, ""));
	assert_string_equal(shown(4, "state"), "waiting");
	end(2, 0, 0);
	assert_string_equal(running(), "3.0@ ");
	end(3, 0, 0);
	assert_string_equal(running(), "4.0@ ");
}

TEST(test_a_cleaned_dependency_keeps_its_outcome)
{
	SUBMIT(PLAIN);
	SUBMIT(PLAIN);
	SUBMIT(.options[SUBMIT_AFTER] = "1");
	SUBMIT(.options[SUBMIT_AFTER] = "1,2");
	end(1, 0, 1);
	end(2, 0, 1);
	assert_null(change(jobdb_forget, 2, ""));
	assert_null(change(jobdb_retry, 1, ""));
	end(1, 0, 0);
	assert_null(change(jobdb_forget, 1, ""));
	end(3, 0, 1);
	assert_null(change(jobdb_retry, 3, ""));
	assert_non_null(strstr(change(jobdb_retry, 4, ""), "has been cleaned away"));
	end(3, 0, 0);
	assert_string_equal(running(), "");
}

TEST(test_each_ending_is_to_be_reported_anew)
{
	SUBMIT(PLAIN);
	SUBMIT(.options[SUBMIT_AFTER] = "1");
	assert_non_null(change(jobdb_acknowledge, 1, ""));
	for (int round = 0; round < 2; round++) {
		end(1, 0, 1);
		for (int job = 1; job <= 2; job++) {
			assert_string_equal(shown(job, "reported"), "false");
			assert_null(change(jobdb_acknowledge, job, ""));
			assert_string_equal(shown(job, "reported"), "true");
		}
		assert_null(change(jobdb_retry, 1, ""));
	}
}

static enum account_state note_account(const char *name)
{
	store_begin(store);
	const enum account_state account = jobdb_note_account(store, ALICE, name, 2);
	finish(NULL);
	return account;
}

TEST(test_a_uid_does_not_take_its_jobs_to_a_new_user)
{
	uid_t owner;

	SUBMIT(PLAIN);
	assert_int_equal(note_account("alice"), ACCOUNT_SAME);
	assert_int_equal(note_account(""), ACCOUNT_MISSING);
	assert_int_equal(note_account("alice"), ACCOUNT_SAME);
	assert_string_equal(shown(1, "user"), "alice");
	assert_string_equal(shown(1, "state"), "queued");

	assert_int_equal(note_account("dave"), ACCOUNT_REPLACED);
	assert_string_equal(shown(1, "state"), "cancelled");
	assert_string_equal(shown(1, "user"), "");
	assert_string_equal(shown(1, "command"), "");
	assert_string_equal(change(jobdb_retry, 1, ""), "its owner has been deleted");
	assert_true(jobdb_find_owner(store, 1, &owner) && owner == 0);
	assert_int_equal(EXECUTE(store, "SELECT count(*) FROM entries"), 0);
	SUBMIT(PLAIN);
	assert_string_equal(shown(2, "user"), "dave");
	assert_null(change(jobdb_forget, 1, ""));
	assert_int_equal(EXECUTE(store, "SELECT parts FROM users"), 1);
}

static void follow_clock(const char *boot, int64_t boot_time_s, int64_t now_s)
{
	store_begin(store);
	jobdb_follow_clock(store, boot, boot_time_s, now_s);
	finish(NULL);
}

static void run_between(int64_t job, const char *boot, int64_t start_s, int64_t end_s)
{
	struct attempt attempt = { job, 0, 0 };

	store_begin(store);
	if (start_s)
		jobdb_start(store, &attempt, "", 1, boot, start_s);
	if (end_s)
		jobdb_end(store, &attempt, (struct attempt_end){ .progress = { SPOOL_ENDED, 0, end_s } },
			  end_s);
	finish(NULL);
}

TEST(test_the_times_of_this_boot_move_with_the_clock)
{
	for (int i = 0; i < 3; i++)
		SUBMIT(PLAIN);
	follow_clock("earlier", 0, 1);
	run_between(1, "earlier", 110, 120);
	follow_clock("this", 100, 101);
	run_between(2, "this", 110, 120);
	run_between(3, "this", 130, 0);
	follow_clock("this", 5100, 5140);
	follow_clock("this", 5101, 5145);
	follow_clock("this", 1100, 1150);
	run_between(3, "this", 0, 1160);
	assert_string_equal(shown(1, "started"), "110");
	assert_string_equal(shown(1, "ended"), "120");
	assert_string_equal(shown(2, "ended"), "1120");
	assert_string_equal(shown(3, "started"), "1130");
	assert_string_equal(shown(3, "ended"), "1160");
}

TEST(test_a_reset_outlasts_the_service_and_only_retries_0_forbids_a_rerun)
{
	SUBMIT(.options = { [SUBMIT_GPU_FRACTION] = "0.5", [SUBMIT_RETRIES] = "0" });
	SUBMIT(.options[SUBMIT_GPU_FRACTION] = "0.5");
	assert_string_equal(running(), "2.0@ 1.0@ ");
	for (int job = 1; job <= 2; job++) {
		store_begin(store);
		jobdb_set_reset_role(store, &(struct attempt){ job, 0, 1 }, RESET_INNOCENT);
		finish(NULL);
		end(job, 0, 0);
	}
	assert_string_equal(shown(1, "state"), "failed");
	end(2, 0, 0);
	assert_string_equal(shown(2, "state"), "done");
	assert_string_equal(shown(2, "attempts"), "2");
}

TEST(test_runs_obey_what_the_store_could_not_take)
{
	SUBMIT(.options = { [SUBMIT_GPU_FRACTION] = "0.5", [SUBMIT_ARRAY] = "1-2" });
	assert_string_equal(running(), "1.2@ 1.1@ ");
	const struct run *second = LIST_FIRST(&queue.runs), *first = LIST_NEXT(second, link);

	assert_false(runs_override(&queue, &(struct selection){ 2, "", BY_OWNER, 2 }, true, BY_NOBODY));
	assert_true(runs_override(&queue, &(struct selection){ 1, "2", BY_ADMINISTRATOR, 2 }, false,
				  BY_ADMINISTRATOR));
	assert_true(runs_override(&queue, &(struct selection){ 1, "", BY_OWNER, 2 }, false, BY_NOBODY));
	assert_true(runs_override(&queue, &(struct selection){ 1, "1", BY_OWNER, 2 }, true, BY_NOBODY));
	runs_reread(&queue);
	assert_true(first->wants_stop && first->end.cancelling && !first->unrecorded_pause);
	assert_true(!second->wants_stop && second->unrecorded_pause);
}

static void add_gpus(int count)
{
	for (int i = 0; i < count; i++)
		add_gpu((char[]){ (char)('a' + i), 0 }, "amdgpu", 0);
}

TEST(test_narrow_jobs_cannot_starve_a_wide_one)
{
	add_gpus(3);
	assert_false(SUBMIT(.options[SUBMIT_GPUS] = "4"));
	assert_false(SUBMIT(.options = { [SUBMIT_GPUS] = "2", [SUBMIT_GPU_FRACTION] = "auto" }));
	SUBMIT(PLAIN);
	SUBMIT(.uid = BOB, .options[SUBMIT_ARRAY] = "1-9");
	assert_string_equal(running(), "2.2@c 2.1@b 1.0@a ");
	SUBMIT(.options[SUBMIT_GPUS] = "2");
	SUBMIT(PLAIN);
	end(2, 1, 0);
	assert_string_equal(running(), "2.2@c 1.0@a ");
	assert_string_equal(shown(3, "waiting_for"), "room on 2 GPUs");
	assert_string_equal(shown(4, "waiting_for"), "its turn");

	/* Bob now has least, and would be next. */
	end(2, 2, 0);
	assert_string_equal(running(), "3.0@b,c 1.0@a ");
	assert_string_equal(shown(3, "gpus"), "[ \"b\", \"c\" ]");
	end(3, 0, 0);
	assert_string_equal(running(), "4.0@c 2.3@b 1.0@a ");
}

TEST(test_a_wide_job_that_is_cancelled_keeps_nothing)
{
	add_gpus(2);
	SUBMIT(PLAIN);
	SUBMIT(.options[SUBMIT_GPUS] = "2");
	SUBMIT(PLAIN);
	assert_string_equal(running(), "1.0@a ");
	assert_null(change(jobdb_cancel, 2, ""));
	assert_string_equal(running(), "3.0@b 1.0@a ");
}

TEST(test_the_administrator_limits_each_users_gpus)
{
	struct policy_error error;

	add_gpus(4);
	policy_free(manager.policy);
	assert_int_equal(policy_load_file(scratch_file("limit.conf", "[Queue]\nGPUsPerUser=2\n"),
					  &manager.policy, &error),
			 0);
	assert_false(SUBMIT(.options[SUBMIT_GPUS] = "3"));
	SUBMIT(PLAIN);
	SUBMIT(.options[SUBMIT_GPUS] = "2");
	SUBMIT(PLAIN);
	SUBMIT(.uid = BOB, .options[SUBMIT_ARRAY] = "1-3");
	assert_string_equal(running(), "4.2@c 4.1@b 1.0@a ");
	assert_string_equal(shown(2, "waiting_for"), "room within its user's limit, GPUsPerUser=2");
	assert_string_equal(shown(4, "waiting_for"), "");
	end(1, 0, 0);
	assert_string_equal(running(), "2.0@a,d 4.2@c 4.1@b ");
}

TEST(test_a_gpu_with_no_runtime_is_used_only_if_named_or_alone)
{
	add_gpu("adapter", "virtio_gpu", 0);
	SUBMIT(PLAIN);
	assert_string_equal(running(), "1.0@adapter ");
	end(1, 0, 0);
	add_gpu("card", "amdgpu", 0);
	SUBMIT(.options[SUBMIT_ARRAY] = "1-2");
	assert_string_equal(running(), "2.1@card ");
	SUBMIT(.options[SUBMIT_DEVICE] = "adapter");
	assert_string_equal(running(), "3.0@adapter 2.1@card ");
}

TEST(test_a_gpu_that_others_keep_busy_is_used_last)
{
	add_gpus(2);
	load_add(&usages[0].outside_queue, 9 * NS_PER_S, now_ns() - 10 * NS_PER_S, now_ns());
	SUBMIT(.options[SUBMIT_ARRAY] = "1-2");
	assert_string_equal(running(), "1.2@a 1.1@b ");
}

TEST(test_a_drained_gpu_gets_nothing_new)
{
	add_gpus(2);
	store_begin(store);
	EXECUTE(store, "INSERT INTO drained VALUES ('a')");
	finish(NULL);
	runs_recover(&queue);
	SUBMIT(.options[SUBMIT_GPUS] = "2");
	SUBMIT(.options[SUBMIT_ARRAY] = "1-2");
	assert_string_equal(running(), "2.1@b ");
	assert_non_null(strstr(shown(1, "waiting_for"), "not drained"));
}

TEST(test_numbers_name_gpus_in_the_order_of_the_status)
{
	struct pool pool;

	add_gpu("0000:03:00.0", "amdgpu", 0);
	add_gpu("0000:01:00.0", "vgem", 0);
	add_gpu("0000:02:00.0", "amdgpu", 0);
	pool_read(&queue, &pool);
	AUTO_FREE char *names = pool_replace_numbers(&pool, "2, 01,0,3,02:00.0,1x");
	assert_string_equal(names, "0000:03:00.0, 0000:02:00.0,0,3,02:00.0,1x");
}

/* Chooses a time zone in which it is between that hour and the next but one, for an hour at least. */
static void set_hour(int hour)
{
	char zone[16];

	snprintf(zone, sizeof(zone), "XXX%d", (int)(time(NULL) / 3600 % 24) - hour);
	setenv("TZ", zone, 1);
}

TEST(test_jobs_outside_their_hours_wait_and_hold_back_no_other)
{
	set_hour(12);
	for (int i = 0; i < 40; i++)
		SUBMIT(.options[SUBMIT_RULE_HOURS] = i ? "22-6" : "15-18");
	SUBMIT(.options = { [SUBMIT_RULE_HOURS] = "11-14", [SUBMIT_ARRAY] = "1-2" });
	assert_string_equal(running(), "41.1@ ");
	assert_string_equal(shown(2, "waiting_for"), "its hours, 22:00-06:00");
	assert_null(change(jobdb_cancel, 2, ""));
	set_hour(23);
	end(41, 1, 0);
	assert_string_equal(running(), "3.0@ ");
	assert_null(change(jobdb_retry, 2, ""));
	end(3, 0, 0);
	assert_string_equal(running(), "2.0@ ");
	set_hour(15);
	end(2, 0, 0);
	assert_string_equal(running(), "1.0@ ");
}

static bool always_holds(const struct job *job)
{
	return job;
}

/* As its runner sees it. The lock of an open file conflicts even with one of the same process. */
static bool time_runs(struct run *run, int spool_fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	spool_show_pause(run);
	assert_int_equal(fcntl(spool_fd, F_OFD_GETLK, &lock), 0);
	return lock.l_type == F_UNLCK;
}

TEST(test_a_time_limit_stands_still_in_a_pause_a_hold_and_outside_the_hours)
{
	queue.spool_directory = scratch_directory();
	SUBMIT(PLAIN);
	assert_string_equal(running(), "1.0@ ");
	struct run *run = LIST_FIRST(&queue.runs);
	AUTO_CLOSE const int fd = open(spool_path_of(run).text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct job job = { .manager = &manager, .scope.cgroup = run->cgroup, .yield.cause = CAUSE_PRESENT };

	assert_true(time_runs(run, fd));
	LIST_INSERT_HEAD(&manager.jobs, &job, link);
	assert_true(time_runs(run, fd));
	assert_null(parse_hours("22-6", &job.settings.values[SETTING_HOURS]));
	set_hour(12);
	assert_false(time_runs(run, fd));
	set_hour(23);
	assert_true(time_runs(run, fd));
	run->hold_set = BY_OWNER;
	assert_false(time_runs(run, fd));
	run->hold_set = BY_NOBODY;
	assert_true(time_runs(run, fd));
	manager.hooks[FEATURE_WATCHDOG].holds = always_holds;
	assert_false(time_runs(run, fd));
	LIST_REMOVE(&job, link);
}

static void add_usage(int64_t part, struct run_usage usage)
{
	store_begin(store);
	jobdb_add_usage(store, &(struct attempt){ 1, part, 1 }, usage);
	finish(NULL);
}

TEST(test_a_finished_job_keeps_its_gpu_time_peak_memory_and_gpus)
{
	add_gpus(2);
	SUBMIT(.options[SUBMIT_ARRAY] = "1-2");
	add_usage(1, (struct run_usage){ -1, -1 });
	assert_string_equal(shown(1, "gpu_time_ns"), "");
	assert_string_equal(shown(1, "peak_memory_bytes"), "");
	assert_string_equal(shown(1, "log"), "");
	add_usage(1, (struct run_usage){ 10, 7 });
	add_usage(1, (struct run_usage){ 20, -1 });
	add_usage(2, (struct run_usage){ 5, 6 });
	end(1, 1, 0);
	assert_string_equal(shown(1, "gpus"), "[ \"b\" ]");
	end(1, 2, 0);
	assert_string_equal(shown(1, "gpus"), "[ \"a\", \"b\" ]");
	assert_string_equal(shown(1, "gpu_time_ns"), "35");
	assert_string_equal(shown(1, "peak_memory_bytes"), "7");
	assert_string_equal(shown(1, "log"), "/var/log/gpunice/1000/1_*.log");
}

/* Leaves what version 0.1 had on the disk when part 2 of job 8 had ended behind its back, and takes over. */
static void upgrade_after(int exit_status)
{
	const int32_t ended_at_second_5[] = { 3, exit_status << 8, 5, 0 };
	static char path[PATH_MAX];
	sqlite3 *database;

	assert_int_equal(sqlite3_open(store->path, &database), SQLITE_OK);
	assert_int_equal(sqlite3_exec(database, schema_1, NULL, NULL, NULL), SQLITE_OK);
	assert_int_equal(sqlite3_exec(database, rows_1, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(database);
	assert_string_equal(SPOOL_DIRECTORY, "/var/lib/gpunice/queue/tickets");
	assert_true(FORMAT_INTO(path, "%s/XXXXXX", scratch_directory()));
	queue.spool_directory = mkdtemp(path);
	AUTO_FREE char *name = NULL;
	assert_true(asprintf(&name, "%s/gpu-queue-8-2-1.service", path) > 0);
	AUTO_FCLOSE FILE *file = fopen(name, "we");
	assert_true(fwrite(ended_at_second_5, sizeof(ended_at_second_5), 1, file) == 1 && fflush(file) == 0);

	runs_recover(&queue);
	struct run *run = LIST_FIRST(&queue.runs);
	assert_string_equal(run->cgroup, "/gpunice.slice/gpunice-1000.slice/gpu-queue-8-2-1.service");
	assert_true(run->phase == RUN_LIVE && run->wants_check);
	run->phase = RUN_OVER;
	runs_conclude(&queue);
}

TEST(test_a_job_that_runs_during_an_upgrade_keeps_its_success)
{
	upgrade_after(0);
	assert_string_equal(shown(8, "parts"), "{ \"queued\": \"3\", \"done\": \"1-2\" }");
	assert_int_equal(EXECUTE(store, "SELECT ended FROM parts WHERE (job, part) = (8, 2)"), 5);
}

TEST(test_or_its_failure_and_its_retries)
{
	upgrade_after(7);
	assert_string_equal(shown(8, "parts"), "{ \"queued\": \"2-3\", \"done\": \"1\" }");
	assert_string_equal(shown(8, "reason"), "exit status 7");
}

#define WITH_QUEUE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_QUEUE(test_jobs_are_packed_by_fraction_and_memory),
		WITH_QUEUE(test_held_and_integrated_gpus_get_nothing_unasked),
		WITH_QUEUE(test_users_share_a_gpu_evenly),
		WITH_QUEUE(test_auto_starts_with_the_count_that_was_found_for_that_user_and_program),
		WITH_QUEUE(test_a_failure_skips_a_chain_and_a_retry_brings_it_back),
		WITH_QUEUE(test_pausing_and_cancelling),
		WITH_QUEUE(test_limits_are_for_each_user_and_an_id_is_never_used_again),
		WITH_QUEUE(test_pages_list_every_job_once),
		WITH_QUEUE(test_a_job_after_several_needs_them_all),
		WITH_QUEUE(test_a_cleaned_dependency_keeps_its_outcome),
		WITH_QUEUE(test_each_ending_is_to_be_reported_anew),
		WITH_QUEUE(test_a_uid_does_not_take_its_jobs_to_a_new_user),
		WITH_QUEUE(test_the_times_of_this_boot_move_with_the_clock),
		WITH_QUEUE(test_a_reset_outlasts_the_service_and_only_retries_0_forbids_a_rerun),
		WITH_QUEUE(test_runs_obey_what_the_store_could_not_take),
		WITH_QUEUE(test_narrow_jobs_cannot_starve_a_wide_one),
		WITH_QUEUE(test_a_wide_job_that_is_cancelled_keeps_nothing),
		WITH_QUEUE(test_the_administrator_limits_each_users_gpus),
		WITH_QUEUE(test_a_gpu_with_no_runtime_is_used_only_if_named_or_alone),
		WITH_QUEUE(test_a_gpu_that_others_keep_busy_is_used_last),
		WITH_QUEUE(test_a_drained_gpu_gets_nothing_new),
		WITH_QUEUE(test_numbers_name_gpus_in_the_order_of_the_status),
		WITH_QUEUE(test_jobs_outside_their_hours_wait_and_hold_back_no_other),
		WITH_QUEUE(test_a_time_limit_stands_still_in_a_pause_a_hold_and_outside_the_hours),
		WITH_QUEUE(test_a_finished_job_keeps_its_gpu_time_peak_memory_and_gpus),
		WITH_QUEUE(test_a_job_that_runs_during_an_upgrade_keeps_its_success),
		WITH_QUEUE(test_or_its_failure_and_its_retries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
