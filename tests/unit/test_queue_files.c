/* The store's files: damage, old formats, and what is left of a job on the disk. */
#include "service/queue/jobdb.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define ALICE 1000
#define PAGE 4096

static const char schema_1[] = {
#include "service/queue/schema.sql.inc"
};
static const char schema_2[] = {
#include "service/queue/schema-2.sql.inc"
};
static const char rows_1[] = {
#include "tests/unit/queue-version-1.sql.inc"
};

static char path[PATH_MAX], log_path[PATH_MAX], mark_path[PATH_MAX], pattern[PATH_MAX];
static struct store store;

static void restart(void)
{
	store_close(&store);
	store = (struct store){ .path = path, .mark_path = mark_path };
}

static int set_up(void **state __attribute__((unused)))
{
	static int count;

	restart();
	assert_true(FORMAT_INTO(path, "%s/%d.db", scratch_directory(), ++count) &&
		    FORMAT_INTO(log_path, "%s-wal", path) && FORMAT_INTO(pattern, "%s*", path) &&
		    FORMAT_INTO(mark_path, "%s/%d.mark", scratch_directory(), count));
	return 0;
}

/* As the service does it before it answers. */
static const char *finish(const char *refusal)
{
	if (refusal)
		store_roll_back(&store);
	else if (!store_commit(&store))
		fail_msg("%s", store.failure);
	assert_int_equal(store_sync(path, mark_path, store.mark), 0);
	store_scrub(&store);
	return refusal;
}

static int64_t submit(const char *entries, size_t size)
{
	const struct submission submission = submission_default();
	int64_t id;

	store_begin(&store);
	assert_null(finish(
		jobdb_add(&store, &(struct new_job){ ALICE, &submission, "true", entries, size, false, NULL },
			  1, &id)));
	return id;
}

static const char *change(const char *(*how)(struct store *, const struct selection *), int64_t job)
{
	store_begin(&store);
	return finish(how(&store, &(struct selection){ job, "", 1, 2 }));
}

static void run(int64_t job, int64_t part, int exit_status)
{
	struct attempt attempt = { job, part, 0 };

	store_begin(&store);
	jobdb_start(&store, &attempt, "", 1, "", 1);
	jobdb_end(&store, &attempt,
		  (struct attempt_end){ .progress = { SPOOL_ENDED, W_EXITCODE(exit_status, 0), 0 } }, 2);
	finish(NULL);
}

static void expect_shown(int64_t job, const char *key, const char *text)
{
	store_begin(&store);
	AUTO_PUT_JSON json_object *object = listing_describe(&store, job, ALICE);
	finish(NULL);
	assert_string_equal(json_get_text(object, key) ?: "", text);
}

/* The names and bytes of all its files, to be freed. */
static char *read_files(size_t *ret_size)
{
	char *bytes, buffer[PAGE];
	AUTO_FCLOSE FILE *all = open_memstream(&bytes, ret_size);
	glob_t files = { 0 };

	glob(pattern, 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		AUTO_FCLOSE FILE *file = fopen(files.gl_pathv[i], "re");

		fputs(files.gl_pathv[i], all);
		for (size_t size; (size = fread(buffer, 1, sizeof(buffer), file)) > 0;)
			fwrite(buffer, 1, size, all);
	}
	globfree(&files);
	fclose(all);
	all = NULL;
	return bytes;
}

static bool is_on_disk(const char *text)
{
	size_t size;
	AUTO_FREE char *bytes = read_files(&size);

	return memmem(bytes, size, text, strlen(text));
}

static void expect_refused_and_untouched(const char *cause)
{
	size_t size, size_after;
	AUTO_FREE char *before = read_files(&size);

	for (int i = 0; i < 2; i++) {
		store_begin(&store);
		EXECUTE(&store, "DELETE FROM jobs");
		assert_false(store_commit(&store));
		if (!strstr(store.failure, cause))
			fail_msg("%s", store.failure);
	}
	restart();
	AUTO_FREE char *after = read_files(&size_after);
	assert_int_equal(size_after, size);
	assert_memory_equal(after, before, size);
}

/* Leaves job 1 in the store, and 2 to 4 in its log alone. */
static void submit_and_crash(void)
{
	submit("", 0);
	restart();
	if (fork() == 0) {
		for (int i = 0; i < 3; i++)
			submit("", 0);
		_exit(0);
	}
	wait(NULL);
}

static off_t size_of(const char *file)
{
	struct stat status;

	assert_int_equal(stat(file, &status), 0);
	return status.st_size;
}

static void spoil(const char *file, off_t offset)
{
	AUTO_CLOSE const int fd = open(file, O_WRONLY | O_CLOEXEC);

	assert_int_equal(pwrite(fd, "garbage garbage!", 16, offset), 16);
}

TEST(test_a_crash_loses_nothing_and_a_clean_stop_leaves_one_private_file)
{
	struct stat status;

	submit_and_crash();
	assert_int_equal(submit("", 0), 5);
	restart();
	assert_false(is_on_disk(log_path));
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	unlink(mark_path);
	expect_shown(4, "state", "queued");
	assert_int_equal(submit("", 0), 6);
	assert_false(store.was_replaced);
}

TEST(test_a_missing_cut_or_spoilt_log_is_noticed)
{
	for (int kind = 0; kind < 4; kind++) {
		set_up(NULL);
		submit_and_crash();
		if (kind == 0)
			unlink(log_path);
		else if (kind == 1)
			assert_int_equal(truncate(log_path, size_of(log_path) - 1), 0);
		else
			spoil(log_path, kind == 2 ? 0 : size_of(log_path) / 2 + 100);
		expect_refused_and_untouched("is damaged: its latest changes are gone");
	}
}

TEST(test_an_emptied_cut_or_spoilt_store_is_noticed)
{
	for (int kind = 0; kind < 6; kind++) {
		set_up(NULL);
		submit_and_crash();
		if (kind > 1) {
			submit("", 0);
			restart();
		}
		if (kind == 0)
			unlink(path);
		else if (kind <= 3)
			assert_int_equal(truncate(path, kind == 3 ? 2 * PAGE : 0), 0);
		else
			spoil(path, kind == 4 ? 0 : 2 * PAGE);
		expect_refused_and_untouched("is damaged");
	}
}

TEST(test_so_is_one_that_is_emptied_in_use)
{
	submit("", 0);
	assert_int_equal(truncate(path, 0), 0);
	expect_refused_and_untouched("is damaged");
}

TEST(test_a_later_format_is_left_alone)
{
	submit("", 0);
	EXECUTE(&store, "PRAGMA user_version = 4");
	restart();
	expect_refused_and_untouched("has format 4, from a later gpunice");
}

TEST(test_ids_go_on_in_a_new_store)
{
	submit_and_crash();
	unlink(path);
	unlink(log_path);
	assert_int_equal(submit("", 0), 5);
	assert_true(store.was_replaced);
}

TEST(test_an_environment_stays_only_while_a_rerun_can_need_it)
{
	submit("TOKEN=first", 11);
	submit("TOKEN=second", 12);
	run(1, 0, 0);
	run(2, 0, 1);
	assert_false(is_on_disk("TOKEN=first"));
	assert_true(is_on_disk("TOKEN=second"));
	assert_null(change(jobdb_forget, 2));
	assert_false(is_on_disk("TOKEN=second"));
}

/* SQLite moves rows from page to page as their neighbours come and go. */
TEST(test_no_copy_of_it_is_left_however_jobs_come_and_go)
{
	enum {
		ROUNDS = 20,
		BATCH = 100,
		WORD = 8
	};
	static bool is_gone[ROUNDS * BATCH + 1];
	const struct submission submission = submission_default();
	char entries[2 * PAGE + WORD];
	uint64_t seed = 7;
	int64_t last = 0;

	for (int round = 0; round < ROUNDS; round++) {
		store_begin(&store);
		for (int i = 0; i < BATCH; i++) {
			const size_t size =
				WORD * (1 + random_below(&seed, (i % 50 ? PAGE / 4 : 2 * PAGE) / WORD));

			for (size_t at = 0; at < size; at += WORD)
				snprintf(entries + at, WORD + 1, "key=%04u", (unsigned)(last + 1) % 10000);
			jobdb_add(&store,
				  &(struct new_job){ ALICE, &submission, "true", entries, size, false, NULL },
				  1, &last);
		}
		for (int64_t i = 0; i < last * 2 / 3; i++) {
			const struct selection selection = { 1 + (int64_t)random_below(&seed, last), "", 1,
							     2 };

			if (is_gone[selection.job])
				continue;
			jobdb_cancel(&store, &selection);
			jobdb_forget(&store, &selection);
			is_gone[selection.job] = true;
		}
		finish(NULL);

		size_t size;
		AUTO_FREE char *bytes = read_files(&size);
		for (const char *at = bytes; (at = memmem(at, bytes + size - at, "key=", 4)); at++)
			if (strspn(at + 4, "0123456789") == 4 && is_gone[strtol(at + 4, NULL, 10)])
				fail_msg("%.8s is left in round %d", at, round);
	}
}

/* Version 1 left all in the log, even at a clean stop. */
static void make_version(int version)
{
	sqlite3 *database;

	assert_int_equal(sqlite3_open(path, &database), SQLITE_OK);
	sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_exec(database, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL", NULL, NULL,
		     NULL);
	assert_int_equal(sqlite3_exec(database, schema_1, NULL, NULL, NULL), SQLITE_OK);
	assert_int_equal(sqlite3_exec(database, rows_1, NULL, NULL, NULL), SQLITE_OK);
	assert_int_equal(sqlite3_exec(database, version == 2 ? schema_2 : "", NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(database);
}

static void expect_whole(void)
{
	expect_shown(1, "state", "done");
	restart();
	assert_false(is_on_disk("TOKEN=of-job-1"));
	assert_true(is_on_disk("TOKEN=of-job-2"));
	expect_shown(2, "reason", "exit status 3");
	expect_shown(2, "reported", "true");
	expect_shown(8, "parts", "{ \"running\": \"2\", \"queued\": \"3\", \"done\": \"1\" }");
	expect_shown(9, "reported", "false");
	expect_shown(9, "after", "8");
	expect_shown(9, "gpu_count", "1");
	expect_shown(9, "quoted_command", "");
	assert_int_equal(submit("", 0), 11);

	assert_null(change(jobdb_retry, 2));
	expect_shown(3, "state", "waiting");
	assert_non_null(strstr(change(jobdb_retry, 5), "has been cleaned away"));
	assert_null(change(jobdb_retry, 7));
	expect_shown(7, "state", "queued");
	run(8, 2, 0);
	run(8, 3, 0);
	expect_shown(9, "state", "queued");
}

TEST(test_a_store_of_version_1_or_2_opens_whole)
{
	for (int version = 1; version <= 2; version++) {
		set_up(NULL);
		make_version(version);
		expect_whole();
	}
}

TEST(test_but_not_without_its_log)
{
	make_version(1);
	unlink(log_path);
	expect_refused_and_untouched("is damaged");
}

#define WITH_FILES(test) cmocka_unit_test_setup(test, set_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FILES(test_a_crash_loses_nothing_and_a_clean_stop_leaves_one_private_file),
		WITH_FILES(test_a_missing_cut_or_spoilt_log_is_noticed),
		WITH_FILES(test_an_emptied_cut_or_spoilt_store_is_noticed),
		WITH_FILES(test_so_is_one_that_is_emptied_in_use),
		WITH_FILES(test_a_later_format_is_left_alone),
		WITH_FILES(test_ids_go_on_in_a_new_store),
		WITH_FILES(test_an_environment_stays_only_while_a_rerun_can_need_it),
		WITH_FILES(test_no_copy_of_it_is_left_however_jobs_come_and_go),
		WITH_FILES(test_a_store_of_version_1_or_2_opens_whole),
		WITH_FILES(test_but_not_without_its_log),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
