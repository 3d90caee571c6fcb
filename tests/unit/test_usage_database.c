#include "service/usage/database.h"
#include "tests/unit/unit.h"

#include <limits.h>
#include <sys/stat.h>

#define ALICE 1000
#define BOB 1001
#define HOUR 3600
#define DAY INT64_C(86400)
#define NOW (20000 * DAY + 15 * HOUR + 40 * 60 + 30)

static sqlite3 *database;
static char path[PATH_MAX];
static int64_t last_id = 100;

static int set_up(void **state)
{
	(void)state;
	snprintf(path, sizeof(path), "%s/usage.db", scratch_directory());
	unlink(path);
	return database_open(path, &database)
		       ?: sqlite3_exec(database, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
}

static int tear_down(void **state)
{
	(void)state;
	database_close(&database);
	return 0;
}

static void add(struct usage_row row)
{
	assert_int_equal(database_add(database, ++last_id, &row, 1), SQLITE_OK);
}

static json_object *ask(int64_t since_s, enum usage_key by, struct reader reader)
{
	json_object *answer = NULL;

	assert_int_equal(database_query(database, &(struct usage_query){ since_s, NOW, by, reader }, &answer),
			 SQLITE_OK);
	return answer;
}

/* Each row as its values, with commas after them. */
static void expect_rows(enum usage_key by, struct reader reader, const char *expected)
{
	AUTO_PUT_JSON json_object *answer = ask(0, by, reader);
	const json_object *rows = json_object_object_get(answer, "rows");
	char text[512] = "";

	for (size_t i = 0; i < json_length(rows); i++) {
		json_object_object_foreach(json_object_array_get_idx(rows, i), key, value) snprintf(
			text + strlen(text), sizeof(text) - strlen(text), "%s%s",
			json_object_get_string(value) ?: "-", strcmp(key, "energy_joules") == 0 ? "," : " ");
	}
	assert_string_equal(text, expected);
}

static int64_t busy_since(int64_t since_s, int64_t *ret_start_s)
{
	AUTO_PUT_JSON json_object *answer = ask(since_s, USAGE_BY_GPU, (struct reader){ 0 });
	const json_object *rows = json_object_object_get(answer, "rows");

	*ret_start_s = json_get_number(answer, "since_usec") / 1000000;
	return json_length(rows) ? json_get_number(json_object_array_get_idx(rows, 0), "busy_ns") : 0;
}

TEST(users_see_only_their_own_programs_by_name)
{
	add((struct usage_row){ NOW, ALICE, "a", "train", { 50, 7, 3000000 } });
	add((struct usage_row){ NOW - DAY, ALICE, "b", "train", { 10, 9, -1 } });
	add((struct usage_row){ NOW, BOB, "a", "train", { 20, -1, -1 } });
	add((struct usage_row){ NOW, BOB, "b", "'; --\n\xff", { 5, -1, -1 } });
	add((struct usage_row){ NOW, 0, "c", "uncounted", { -1, 4, -1 } });

	expect_rows(USAGE_BY_PROGRAM, (struct reader){ 0, true },
		    "train 80 9 3,'; --\\x0a\\xff 5 - -,uncounted - 4 -,");
	expect_rows(USAGE_BY_PROGRAM, (struct reader){ ALICE, true }, "train 60 9 3,- 25 4 -,");
	expect_rows(USAGE_BY_USER, (struct reader){ BOB, true }, "1000 60 9 3,1001 25 - -,0 - 4 -,");
	expect_rows(USAGE_BY_USER, (struct reader){ BOB, false }, "- 60 9 3,1001 25 - -,");
	expect_rows(USAGE_BY_GPU, (struct reader){ BOB, false }, "a 70 7 3,b 15 9 -,c - 4 -,");
}

TEST(rows_that_are_sent_again_count_once)
{
	const struct usage_row row = { NOW, ALICE, "a", "train", { 50, -1, -1 } };

	add(row);
	assert_int_equal(database_add(database, last_id, &row, 1), SQLITE_OK);
	add(row);
	expect_rows(USAGE_BY_GPU, (struct reader){ 0 }, "a 100 - -,");
}

TEST(any_period_is_the_sum_of_its_minutes)
{
	static struct usage_row rows[2000];
	uint64_t seed = 7;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		rows[i] = (struct usage_row){ NOW - (int64_t)random_below(&seed, i % 2 ? 400 * DAY : 2 * DAY),
					      ALICE,
					      "a",
					      "train",
					      { (int64_t)i + 1, -1, -1 } };
	assert_int_equal(database_add(database, 1, rows, ARRAY_SIZE(rows)), SQLITE_OK);
	for (size_t i = 0; i < 200; i++) {
		const int64_t since_s = rows[i].time_s + (i % 3 ? 0 : 60);
		int64_t expected = 0, start_s;

		for (size_t j = 0; j < ARRAY_SIZE(rows); j++)
			expected += rows[j].time_s / 60 >= since_s / 60 ? rows[j].amount.busy_ns : 0;
		assert_int_equal(busy_since(since_s, &start_s), expected);
		assert_int_equal(start_s, since_s / 60 * 60);
	}
}

TEST(old_minutes_make_way_and_their_hours_stay)
{
	const size_t count = DATABASE_ROWS_PER_SPAN + 1000;
	AUTO_FREE struct usage_row *rows = calloc(count, sizeof(*rows));
	int64_t start_s;

	for (size_t i = 0; i < count; i++)
		rows[i] = (struct usage_row){ NOW - 60 * (int64_t)i, ALICE, "a", "train", { 1, -1, -1 } };
	assert_int_equal(database_add(database, 1, rows, count), SQLITE_OK);
	assert_int_equal(busy_since(0, &start_s), count);
	assert_int_equal(busy_since(rows[DATABASE_ROWS_PER_SPAN - 1].time_s, &start_s),
			 DATABASE_ROWS_PER_SPAN);

	const int64_t busy = busy_since(rows[DATABASE_ROWS_PER_SPAN].time_s, &start_s);
	assert_int_equal(start_s, rows[DATABASE_ROWS_PER_SPAN].time_s / HOUR * HOUR);
	assert_int_equal(busy, NOW / 60 - start_s / 60 + 1);
}

TEST(one_user_s_many_names_push_out_nobody_s_history)
{
	static struct usage_row rows[DATABASE_ROWS_PER_USER + 50];

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		rows[i] = (struct usage_row){ NOW, BOB, "a", "", { 1, -1, -1 } };
		snprintf(rows[i].program, sizeof(rows[i].program), "%zu", i);
	}
	assert_int_equal(database_add(database, 1, rows, ARRAY_SIZE(rows)), SQLITE_OK);
	add(rows[3]);

	AUTO_PUT_JSON json_object *answer = ask(0, USAGE_BY_PROGRAM, (struct reader){ BOB, false });
	const json_object *found = json_object_object_get(answer, "rows");
	assert_int_equal(json_length(found), DATABASE_ROWS_PER_USER + 1);
	assert_string_equal(json_get_text(json_object_array_get_idx(found, 0), "program"), OTHER_PROGRAMS);
	assert_int_equal(json_get_number(json_object_array_get_idx(found, 0), "busy_ns"), 50);
	assert_string_equal(json_get_text(json_object_array_get_idx(found, 1), "program"), "3");
}

TEST(it_stays_under_16_mib_with_every_span_full_of_the_longest_rows)
{
	static struct usage_row rows[1000];
	struct stat status;

	for (int64_t batch = 0; batch < DATABASE_ROWS_PER_SPAN / 1000 + 4; batch++) {
		for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
			rows[i] = (struct usage_row){ batch * 32 * DAY + NOW,
						      (uid_t)(4000000000 + i / 4),
						      "0000:03:00.0",
						      "",
						      { INT64_MAX / 4, INT64_MAX / 4, INT64_MAX / 4 } };
			snprintf(rows[i].program, sizeof(rows[i].program), "%063zu", i);
		}
		assert_int_equal(database_add(database, batch + 1, rows, ARRAY_SIZE(rows)), SQLITE_OK);
	}
	assert_int_equal(stat(path, &status), 0);
	assert_in_range(status.st_size, 4 << 20, 16 << 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(users_see_only_their_own_programs_by_name, set_up, tear_down),
		cmocka_unit_test_setup_teardown(rows_that_are_sent_again_count_once, set_up, tear_down),
		cmocka_unit_test_setup_teardown(any_period_is_the_sum_of_its_minutes, set_up, tear_down),
		cmocka_unit_test_setup_teardown(old_minutes_make_way_and_their_hours_stay, set_up, tear_down),
		cmocka_unit_test_setup_teardown(one_user_s_many_names_push_out_nobody_s_history, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			it_stays_under_16_mib_with_every_span_full_of_the_longest_rows, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
