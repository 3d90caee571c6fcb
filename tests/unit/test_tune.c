#include "cli/tune/app_config.h"
#include "cli/tune/tasks.h"
#include "tests/unit/unit.h"

#include <sys/stat.h>

#define LONG_NAME "a_long_program_name_1.00"

static int64_t cpu_ns;

static int64_t read_cpu_ns(pid_t pid)
{
	(void)pid;
	return cpu_ns;
}

static struct task_list new_list(const char *name)
{
	return (struct task_list){ .name = name, .patience_ns = 3 * NS_PER_S, .read_cpu_ns = read_cpu_ns };
}

/* A second passes. Each text is a job's "finished_work", and may go on with further keys. Pids start at 1. */
static void update(struct task_list *list, const char *const *jobs)
{
	AUTO_PUT_JSON json_object *status = json_tokener_parse("{'jobs':[]}");
	char text[512];

	for (int i = 0; jobs[i]; i++) {
		assert_true(FORMAT_INTO(text, "{'pid':%d,'processes':[{'name':'%.15s'}],'finished_work':%s}",
					i + 1, LONG_NAME, jobs[i]));
		json_append(json_object_object_get(status, "jobs"), json_tokener_parse(text));
	}
	cpu_ns += NS_PER_S / 4;
	task_list_update(list, status, NS_PER_S);
}

#define UPDATE(list, ...) update(list, (const char *const[]){ __VA_ARGS__, NULL })

static size_t taking_part(const struct task_list *list)
{
	struct search_job jobs[SEARCH_JOBS_MAX];

	return task_list_jobs(list, jobs);
}

TEST(another_users_task_is_found_by_as_much_of_its_name_as_shows)
{
	struct task_list whole = new_list("/var/lib/" LONG_NAME), part = new_list("a_long");

	UPDATE(&whole, "[]", "null");
	UPDATE(&part, "[]");
	assert_int_equal(whole.count, 1);
	assert_int_equal(whole.uncounted, 1);
	assert_int_equal(part.count, 0);
}

TEST(only_tasks_at_work_on_one_device_take_part)
{
	struct task_list list = new_list(LONG_NAME);

	UPDATE(&list, "[5]", "[1,5]", "[0,5]", "[9]", "[9]", "[]");
	assert_int_equal(task_list_busiest_device(&list), NO_DEVICE);
	UPDATE(&list, "[6]", "[1,6]", "[0,6]", "[9]", "[9]", "[]");
	assert_int_equal(list.device = task_list_busiest_device(&list), 1);
	assert_int_equal(taking_part(&list), 2);
}

TEST(a_suspended_task_drops_out_and_comes_back_but_a_held_one_stays)
{
	struct task_list list = new_list(LONG_NAME);

	UPDATE(&list, "[1]", "[1]");
	for (int second = 0; second < 6; second++) {
		UPDATE(&list, "[2]", "[2],'held_in_turn':true");
		assert_int_equal(taking_part(&list), second < 3 ? 2 : 1);
	}
	UPDATE(&list, "[3]", "[2],'held_in_turn':true");
	assert_int_equal(taking_part(&list), 2);
	assert_int_equal(list.cpu_ns, NS_PER_S / 4);
	assert_int_equal(list.running_ns, NS_PER_S);
}

static void assert_config_has(unsigned tasks, double cores, const char *part)
{
	char text[512];
	FILE *out = fmemopen(text, sizeof(text), "w");

	app_config_print(out, "app\033", tasks, cores);
	fclose(out);
	assert_non_null(strstr(text, "<name>app\\x1b</name>"));
	assert_non_null(strstr(text, part));
}

TEST(the_usage_lets_just_that_many_tasks_run_and_is_never_zero)
{
	assert_config_has(1, 0.5, "<gpu_usage>1</gpu_usage>");
	assert_config_has(6, 0.5, "<gpu_usage>0.166</gpu_usage>");
	assert_config_has(2, 0.5, "<cpu_usage>0.50</cpu_usage>");
	assert_config_has(2, 0.001, "<cpu_usage>0.01</cpu_usage>");
}

TEST(the_application_is_read_from_the_tasks_directory)
{
	struct boinc_app app;
	const char *path =
		scratch_file("init_data.xml", "<app_init_data>\n<app_name>brp7</app_name>\n"
					      "<project_dir>/var/lib/boinc/projects/a b</project_dir>\n");

	assert_true(boinc_app_read(scratch_directory(), &app));
	assert_string_equal(app.name, "brp7");
	assert_string_equal(app.project_directory, "/var/lib/boinc/projects/a b");

	assert_int_equal(unlink(path) | mkfifo(path, 0600), 0);
	assert_false(boinc_app_read(scratch_directory(), &app));
	assert_false(boinc_app_read("/nonexistent", &app));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(another_users_task_is_found_by_as_much_of_its_name_as_shows),
		cmocka_unit_test(only_tasks_at_work_on_one_device_take_part),
		cmocka_unit_test(a_suspended_task_drops_out_and_comes_back_but_a_held_one_stays),
		cmocka_unit_test(the_usage_lets_just_that_many_tasks_run_and_is_never_zero),
		cmocka_unit_test(the_application_is_read_from_the_tasks_directory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
