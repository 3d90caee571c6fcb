#include "cli/top/metrics.h"
#include "cli/top/view.h"
#include "tests/unit/unit.h"

#define NONE GPU_SENSOR_UNKNOWN

static struct gpu_sensors make_sensors(int64_t busy, int64_t memory_busy, int64_t watts, int64_t celsius)
{
	struct gpu_sensors sensors;

	gpu_sensors_clear(&sensors);
	sensors.values[GPU_SENSOR_BUSY_PERCENT] = busy;
	sensors.values[GPU_SENSOR_MEMORY_BUSY_PERCENT] = memory_busy;
	if (watts != NONE) {
		sensors.values[GPU_SENSOR_POWER_UW] = watts * 1000000;
		sensors.values[GPU_SENSOR_POWER_LIMIT_UW] = 250000000;
	}
	if (celsius != NONE) {
		sensors.values[GPU_SENSOR_TEMPERATURE_MC] = celsius * 1000;
		sensors.values[GPU_SENSOR_TEMPERATURE_LIMIT_MC] = 100000;
	}
	return sensors;
}

static const char *judge(const struct gpu_sensors *sensors, struct throttling throttling)
{
	const struct gpu_verdict verdict = gpu_verdict_judge(READING_TAKEN, sensors, &throttling);

	assert_in_range(strlen(verdict.reason), 1, 78);
	return verdict.state;
}

TEST(test_verdicts)
{
	static const struct {
		int64_t busy, memory_busy, watts, celsius;
		struct throttling throttling;
		const char *state;
	} cases[] = {
		{ 92, NONE, 129, 60, { 0 }, "memory-bound" },
		{ 100, 20, 100, 60, { 0 }, "memory-bound" },
		{ 100, 85, 210, 60, { 0 }, "memory-bound" },
		{ 100, 85, NONE, NONE, { 0 }, "memory-bound" },
		{ 100, 20, 210, 60, { 0 }, "working" },
		{ 100, 20, NONE, NONE, { 0 }, "busy" },
		{ 100, 85, 245, 60, { 0 }, "power-limit" },
		{ 100, 20, 129, 99, { 0 }, "heat-limit" },
		{ 55, 10, 100, 60, { 0 }, "starved" },
		{ 15, 2, 40, 45, { 0 }, "light" },
		{ 15, 2, 40, 45, { .has_jobs = true }, "starved" },
		{ 0, 0, 9, 35, { .has_jobs = true, .shares = 3000 }, "idle" },
		{ 30, 10, 90, 50, { .has_jobs = true, .shares = 3000 }, "held" },
		{ 1, 0, 20, 40, { .has_jobs = true, .shares = 100 }, "held" },
		{ 35, 10, 90, 50, { .has_jobs = true, .shares = 8000 }, "starved" },
		{ 99, 10, 220, 70, { .has_jobs = true, .shares = 3000 }, "working" },
		{ 0, 0, 9, 35, { .has_jobs = true, .has_halted_work = true }, "held" },
		{ NONE, NONE, NONE, NONE, { .has_jobs = true }, "unknown" },
		{ NONE, NONE, 20, 40, { 0 }, "unknown" },
		{ NONE, NONE, 249, 40, { 0 }, "power-limit" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct gpu_sensors sensors =
			make_sensors(cases[i].busy, cases[i].memory_busy, cases[i].watts, cases[i].celsius);
		const char *verdict = judge(&sensors, cases[i].throttling);

		if (strcmp(verdict, cases[i].state) != 0)
			fail_msg("case %zu is %s, not %s", i, verdict, cases[i].state);
	}
}

TEST(test_throttle_reasons_count_only_under_load)
{
	struct gpu_sensors sensors = make_sensors(100, 20, 129, 60);

	sensors.values[GPU_SENSOR_POWER_THROTTLED] = 1;
	assert_string_equal(judge(&sensors, (struct throttling){ 0 }), "power-limit");
	sensors.values[GPU_SENSOR_HOTSPOT_MC] = sensors.values[GPU_SENSOR_HOTSPOT_LIMIT_MC] = 110000;
	assert_string_equal(judge(&sensors, (struct throttling){ 0 }), "heat-limit");
	sensors.values[GPU_SENSOR_BUSY_PERCENT] = 0;
	assert_string_equal(judge(&sensors, (struct throttling){ 0 }), "idle");
}

TEST(test_an_average_leaves_out_gaps)
{
	const struct gpu_sensors readings[] = {
		make_sensors(100, 50, NONE, NONE),
		make_sensors(NONE, 50, NONE, NONE),
		make_sensors(0, NONE, NONE, NONE),
	};
	const struct gpu_sensors average = sensors_average(readings, ARRAY_SIZE(readings));

	assert_int_equal(average.values[GPU_SENSOR_BUSY_PERCENT], 50);
	assert_int_equal(average.values[GPU_SENSOR_MEMORY_BUSY_PERCENT], NONE);
}

TEST(test_a_missing_sensor_is_not_zero)
{
	struct gpu_sensors sensors = make_sensors(0, NONE, 129, NONE);
	AUTO_PUT_JSON json_object *object = metrics_to_json(&sensors);
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN);

	assert_non_null(strstr(text, "\"busy_percent\":0,\"memory_busy_percent\":null,\"power_watts\":129,"));
	assert_non_null(strstr(text, "\"heat_throttled\":null"));
	assert_string_equal(metric_format(&sensors, GPU_SENSOR_BUSY_PERCENT).text, "0%");
	assert_string_equal(metric_format(&sensors, GPU_SENSOR_POWER_UW).text, "129 of 250 W");
	assert_string_equal(metric_format(&sensors, GPU_SENSOR_TEMPERATURE_MC).text, "");
	sensors.values[GPU_SENSOR_POWER_UW] = NONE;
	assert_string_equal(metric_format(&sensors, GPU_SENSOR_POWER_UW).text, "? of 250 W");
}

static struct monitor monitor = { .gpus = { 2, { { .name = "a" }, { .name = "b" } } } };
static struct view view;

static void describe(const char *text, int64_t time_ns)
{
	AUTO_PUT_JSON json_object *description = json_tokener_parse(text);

	assert_non_null(description);
	snapshot_from_description(description, &monitor.gpus, &monitor.snapshot);
	monitor.snapshot.time_ns = time_ns;
	view_advance(&view, &monitor);
}

TEST(test_what_gpunice_holds_is_counted_by_gpu)
{
	describe(
		"{'gpus': [{'name': 'a'}, {'name': 'b', 'watchdog': {'state': 'given-up'}}], 'jobs': ["
		"{'pid': 1, 'gpus': ['a'], 'settings': {'Share': {'value': '12.5%', 'state': 'enforced'}}},"
		"{'pid': 2, 'gpus': ['a', 'c'], 'settings': {'Share': {'value': '20%', 'state': 'coarse'}}},"
		"{'pid': 3, 'gpus': ['a'], 'settings': {'Share': {'value': '40%', 'state': 'unavailable'}}},"
		"{'pid': 4, 'gpus': ['b'], 'compositor': true, 'settings': {'Priority': {'value': 'high'}}}]}",
		1);
	const struct throttling first = snapshot_throttling(&monitor.snapshot, 0);
	const struct throttling second = snapshot_throttling(&monitor.snapshot, 1);

	assert_true(first.has_jobs && !first.has_halted_work);
	assert_int_equal(first.shares, 3250);
	assert_true(!second.has_jobs && second.has_halted_work);
	assert_int_equal(monitor.snapshot.watchdogs[1], SNAPSHOT_WATCHDOG_GIVEN_UP);
}

TEST(test_share_reached_comes_from_the_counter_or_the_driver)
{
	memset(&view, 0, sizeof(view));
	describe("{'jobs': [{'pid': 5, 'counters': {'busy_ns': 7000000000}}, {'pid': 6}]}", NS_PER_S);
	assert_int_equal(view.rows[0].reached, SNAPSHOT_UNKNOWN);
	describe("{'jobs': [{'pid': 5, 'counters': {'busy_ns': 7600000000}}, {'pid': 6}]}", 3 * NS_PER_S);
	assert_int_equal(view.rows[0].reached, 3000);
	assert_int_equal(view.rows[1].reached, SNAPSHOT_UNKNOWN);

	monitor.samplers[1].reading = (struct sampler_reading){
		READING_TAKEN, make_sensors(NONE, NONE, NONE, NONE), 1, { { 7, 6000, 4096 } }
	};
	/* A job can write anything into its counter. */
	describe("{'jobs': [{'pid': 5, 'counters': {'busy_ns': -9}}, {'pid': 6, 'processes': [{'pid': 7}]}]}",
		 4 * NS_PER_S);
	assert_int_equal(view.rows[0].job.pid, 6);
	assert_int_equal(view.rows[0].reached, 6000);
	assert_int_equal(view.rows[0].memory_bytes, 4096);
	assert_int_equal(view.rows[1].reached, SNAPSHOT_UNKNOWN);
	assert_true(view.histories[1].is_summed[GPU_SENSOR_BUSY_PERCENT]);

	for (int i = 0; i < 2 * HISTORY_LENGTH; i++)
		view_advance(&view, &monitor);
	assert_int_equal(view.histories[1].count, HISTORY_LENGTH);
	assert_int_equal(view.histories[1].readings[HISTORY_LENGTH - 1].values[GPU_SENSOR_BUSY_PERCENT], 60);
}

TEST(test_the_choice_follows_its_job_and_passes_to_no_other)
{
	memset(&view, 0, sizeof(view));
	describe("{'jobs': [{'pid': 20, 'supervisor': 20}]}", 1);
	describe("{'jobs': [{'pid': 10}, {'pid': 21, 'supervisor': 20}]}", 2);
	assert_int_equal(view_chosen_row(&view)->job.pid, 21);
	describe("{'jobs': [{'pid': 10}, {'pid': 30}]}", 3);
	assert_null(view_chosen_row(&view));
	view_choose(&view, 1);
	assert_int_equal(view.chosen, 10);
	view_choose(&view, 99);
	assert_int_equal(view.chosen, 30);
	view_choose(&view, -99);
	assert_int_equal(view.chosen, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_verdicts),
		cmocka_unit_test(test_throttle_reasons_count_only_under_load),
		cmocka_unit_test(test_an_average_leaves_out_gaps),
		cmocka_unit_test(test_a_missing_sensor_is_not_zero),
		cmocka_unit_test(test_what_gpunice_holds_is_counted_by_gpu),
		cmocka_unit_test(test_share_reached_comes_from_the_counter_or_the_driver),
		cmocka_unit_test(test_the_choice_follows_its_job_and_passes_to_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
