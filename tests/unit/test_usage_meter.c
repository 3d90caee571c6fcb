/* What readings of a GPU add to the history, and when the next is taken. */
#include "lib/queue/names.h"
#include "service/usage/account.h"
#include "service/usage/meter.h"
#include "service/usage/pace.h"
#include "service/usage/recorder.h"
#include "service/usage/usage.h"
#include "tests/unit/unit.h"

#define MS NS_PER_MS
#define PROGRAMS 3
#define GONE_PID (1 << 23) /* above any that there is */

static struct manager manager;
static struct device device;
static struct job jobs[PROGRAMS];
static struct client clients[PROGRAMS];
static struct reading reading;
static struct recorder recorder;
static struct device_usage usage;
static struct job_parts {
	struct job_gpu job_gpu;
	struct accounts accounts;
	struct amount total;
} parts[PROGRAMS];

static int set_up(void **state)
{
	manager = (struct manager){ .parts[FEATURE_USAGE] = &recorder };
	recorder = (struct recorder){ 0 };
	usage = (struct device_usage){ 0 };
	device = (struct device){ .manager = &manager,
				  .gpu = { .name = "gpu" },
				  .parts[FEATURE_USAGE] = &usage };
	snprintf(device.gpu.driver, sizeof(device.gpu.driver), "%s", (const char *)*state);
	device.backend = gpu_backend_of(&device.gpu);
	assert_true(sd_event_new(&manager.event) >= 0);
	helper_init(&device.helper, manager.event, NS_PER_S);
	usage_start(&manager);

	counters_begin(&reading.counters, &device.gpu, 0);
	gpu_sensors_clear(&reading.sensors);
	for (int i = 0; i < PROGRAMS; i++) {
		jobs[i] = (struct job){ .manager = &manager,
					.uid = i,
					.parts[FEATURE_USAGE] = &parts[i].total };
		clients[i] = (struct client){ .job = &jobs[i],
					      .process = { .pid = GONE_PID + i, .name = "program" } };
		parts[i] = (struct job_parts){ .job_gpu = { .job = &jobs[i],
							    .device = &device,
							    .parts[FEATURE_USAGE] = &parts[i].accounts } };
		usage_hooks.job_added(&jobs[i]);
		usage_hooks.job_gpu_added(&parts[i].job_gpu);
		LIST_INSERT_HEAD(&jobs[i].gpus, &parts[i].job_gpu, link);
		LIST_INSERT_HEAD(&manager.clients, &clients[i], link);
		counters_add(&reading.counters, &clients[i].process);
		reading.counters.files[reading.counters.file_count++] = (struct gpu_client){
			.pid = GONE_PID + i,
			.info = { .client_id = i,
				  .memory_bytes = -1,
				  .device_memory_bytes = -1,
				  .engine_count = 1,
				  .engines = { { .name = "gfx", .capacity = 1 } } },
		};
	}
	reading.counters.error = 0;
	reading.counters.read_ns = now_ns();
	meter_take_reading(usage.meter, &reading);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	for (int i = 0; i < PROGRAMS; i++)
		usage_hooks.job_gpu_removed(&parts[i].job_gpu);
	assert_null(usage.meter);
	timer_stop(&recorder.timer);
	free(recorder.rows);
	sd_event_unref(manager.event);
	return 0;
}

/* A second passes, in which each program's counter advances so far. */
static void work(int64_t first_ms, int64_t second_ms)
{
	reading.counters.files[0].info.engines[0].busy_ns += first_ms * MS;
	reading.counters.files[1].info.engines[0].busy_ns += second_ms * MS;
	reading.sensors.time_ns = reading.counters.read_ns += NS_PER_S;
	meter_take_reading(usage.meter, &reading);
}

static struct amount recorded(uid_t uid)
{
	struct amount sum = NO_AMOUNT;

	for (size_t i = 0; i < recorder.count; i++)
		if (recorder.rows[i].uid == uid)
			amount_add(&sum, &recorder.rows[i].amount);
	return sum;
}

TEST(each_program_gets_its_time_its_peak_and_its_part_of_the_energy)
{
	reading.sensors.values[GPU_SENSOR_ENERGY_UJ] = 5000000;
	work(0, 0);
	reading.sensors.values[GPU_SENSOR_ENERGY_UJ] += 80000000;
	reading.counters.files[0].info.device_memory_bytes = 900;
	work(600, 200);
	reading.counters.files[0].info.device_memory_bytes = 100;
	work(600, 200);
	work(600, 200);

	assert_int_equal(recorded(0).busy_ns, 1800 * MS);
	assert_int_equal(recorded(0).peak_bytes, 900);
	assert_int_equal(recorded(0).energy_uj, 60000000);
	assert_int_equal(recorded(1).energy_uj, 20000000);
	assert_int_equal(recorded(1).peak_bytes, AMOUNT_UNKNOWN);
	assert_int_equal(usage_of_job(&jobs[0]).peak_bytes, 900);
	assert_in_range(usage_share_of_job(&jobs[0]), SHARE_FULL * 40 / 100, SHARE_FULL * 60 / 100);
	assert_int_equal(usage_share_of_job(&jobs[2]), 0);
	assert_int_equal(recorded(2).busy_ns, AMOUNT_UNKNOWN); /* it has no row */
}

TEST(programs_at_rest_cause_no_writing_and_a_sleep_loses_nothing)
{
	work(0, 0);
	assert_int_equal(recorder.timer.due_ns, 0);
	work(500, 0);
	reading.counters.error = -EAGAIN;
	reading.counters.file_count = 0;
	work(0, 0);
	reading.counters.error = 0;
	reading.counters.file_count = PROGRAMS;
	work(100, 0);
	assert_int_equal(recorded(0).busy_ns, 600 * MS);
}

TEST(what_a_program_did_before_the_service_started_is_not_booked_again)
{
	usage_hooks.client_leaving(&clients[0]);
	reading.counters.files[0].info.client_id = PROGRAMS;
	work(6000, 0);
	work(100, 0);
	assert_int_equal(recorded(0).busy_ns, 100 * MS);
}

TEST(amdgpu_s_count_of_waiting_is_taken_out)
{
	work(1000, 1000);
	assert_int_equal(recorded(0).busy_ns, 500 * MS);
}

TEST(work_that_the_driver_does_not_count_is_known_from_its_sensor)
{
	jobs[1].scope.cgroup = QUEUE_SLICE_CGROUP "/gpunice-1.slice/" QUEUE_UNIT_PREFIX "1.service";
	reading.sensors.values[GPU_SENSOR_BUSY_PERCENT] = 90;
	reading.counters.processes[2].hidden_work = "ROCm";
	work(100, 300);
	assert_int_equal(recorded(2).busy_ns, 500 * MS);
	assert_int_equal(load_percent(&usage.outside_queue, reading.counters.read_ns), 6);

	/* Between two, nothing decides. */
	reading.counters.processes[0].hidden_work = "ROCm";
	work(0, 300);
	assert_int_equal(recorded(2).busy_ns, 500 * MS);
	assert_int_equal(usage_share_of_job(&jobs[2]), AMOUNT_UNKNOWN);
	assert_int_equal(load_percent(&usage.outside_queue, reading.counters.read_ns), 12);
	assert_int_equal(load_percent(&usage.outside_queue, reading.counters.read_ns + 11 * NS_PER_S), 0);
}

TEST(the_time_after_the_last_reading_goes_on_at_its_rate)
{
	const struct amount last = { 600 * MS, 7, 1000 }, late = { 5000 * MS, -1, -1 };

	assert_int_equal(amount_extend(&last, 1000 * MS, 500 * MS).busy_ns, 300 * MS);
	assert_int_equal(amount_extend(&last, 1000 * MS, 500 * MS).energy_uj, 500);
	assert_int_equal(amount_extend(&late, 1000 * MS, 500 * MS).busy_ns, 500 * MS);
	assert_int_equal(amount_extend(&late, 1000 * MS, 500 * MS).energy_uj, AMOUNT_UNKNOWN);
}

TEST(readings_are_quick_at_first_and_leave_an_idle_gpu_time_to_fall_asleep)
{
	const int64_t start = 100 * NS_PER_S, later = start + 60 * NS_PER_S;
	struct pace pace = { .joined_ns = start, .sleep_delay_ns = 20 * NS_PER_S };

	assert_int_equal(pace_wait_ns(&pace, start), 100 * MS);
	pace_note_reading(&pace, 500 * MS, NS_PER_S, later);
	assert_int_equal(pace_wait_ns(&pace, later), NS_PER_S);
	pace_note_reading(&pace, 0, NS_PER_S, later + NS_PER_S);
	assert_true(pace_wait_ns(&pace, later + NS_PER_S) > pace.sleep_delay_ns);

	pace.sleep_delay_ns = 0;
	assert_int_equal(pace_wait_ns(&pace, 2 * later), 5 * NS_PER_S);
	pace.cost_ns = 20 * MS;
	assert_int_equal(pace_wait_ns(&pace, 2 * later), 20 * NS_PER_S);
}

#define ON(driver, test) cmocka_unit_test_prestate_setup_teardown(test, set_up, tear_down, driver)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON("i915", each_program_gets_its_time_its_peak_and_its_part_of_the_energy),
		ON("xe", programs_at_rest_cause_no_writing_and_a_sleep_loses_nothing),
		ON("i915", what_a_program_did_before_the_service_started_is_not_booked_again),
		ON("amdgpu", amdgpu_s_count_of_waiting_is_taken_out),
		ON("amdgpu", work_that_the_driver_does_not_count_is_known_from_its_sensor),
		cmocka_unit_test(the_time_after_the_last_reading_goes_on_at_its_rate),
		cmocka_unit_test(readings_are_quick_at_first_and_leave_an_idle_gpu_time_to_fall_asleep),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
