#include "drm/private.h"
#include "drm/sensors.h"
#include "tests/unit/fake_sysfs.h"

#define ADDRESS "0000:03:00.0"
#define UNKNOWN GPU_SENSOR_UNKNOWN
#define SECOND_NS INT64_C(1000000000)

static void put(const char *name, const char *text)
{
	fake_file(text, "sys/devices/" ADDRESS "/%s", name);
}

static int64_t read_one(const struct gpu *gpu, enum gpu_sensor sensor)
{
	struct gpu_sensors sensors;

	assert_int_equal(gpu_sensors_read(gpu, &sensors), 0);
	return sensors.values[sensor];
}

struct example {
	const char *file, *text;
	enum gpu_sensor sensor;
	int64_t value;
};

/* The files are added one by one, and each gives its sensor a new value. */
static void check_examples(const char *driver, const struct example *examples, size_t count)
{
	const struct gpu gpu = fake_gpu("pci", ADDRESS, driver, 0, 128);

	for (size_t i = 0; i < GPU_SENSOR_COUNT; i++)
		assert_int_equal(read_one(&gpu, i), UNKNOWN);
	for (size_t i = 0; i < count; i++) {
		put(examples[i].file, examples[i].text);
		if (read_one(&gpu, examples[i].sensor) != examples[i].value)
			fail_msg("%s with \"%s\" was misread", examples[i].file, examples[i].text);
	}
}

static void test_amdgpu(void **state)
{
	static const struct example examples[] = {
		{ "gpu_busy_percent", "92", GPU_SENSOR_BUSY_PERCENT, 92 },
		{ "gpu_busy_percent", "0", GPU_SENSOR_BUSY_PERCENT, 0 },
		{ "mem_busy_percent", "20", GPU_SENSOR_MEMORY_BUSY_PERCENT, 20 },
		{ "hwmon/hwmon4/power1_input", "131000000", GPU_SENSOR_POWER_UW, 131000000 },
		{ "hwmon/hwmon4/power1_average", "129000000", GPU_SENSOR_POWER_UW, 129000000 },
		{ "hwmon/hwmon4/power1_cap", "250000000", GPU_SENSOR_POWER_LIMIT_UW, 250000000 },
		{ "hwmon/hwmon4/temp1_input", "-5000", GPU_SENSOR_TEMPERATURE_MC, -5000 },
		{ "hwmon/hwmon4/temp1_crit", "100000", GPU_SENSOR_TEMPERATURE_LIMIT_MC, 100000 },
		{ "hwmon/hwmon4/temp2_input", "88000", GPU_SENSOR_HOTSPOT_MC, 88000 },
		{ "hwmon/hwmon4/temp2_crit", "110000", GPU_SENSOR_HOTSPOT_LIMIT_MC, 110000 },
		{ "hwmon/hwmon4/freq1_input", "1630000000", GPU_SENSOR_CLOCK_HZ, 1630000000 },
		{ "mem_info_vram_used", "5368709120", GPU_SENSOR_MEMORY_USED_BYTES, 5368709120 },
		{ "mem_info_vram_total", "8573157376", GPU_SENSOR_MEMORY_TOTAL_BYTES, 8573157376 },
		/* What means nothing is missing. */
		{ "gpu_busy_percent", "65535", GPU_SENSOR_BUSY_PERCENT, UNKNOWN },
		{ "mem_busy_percent", "", GPU_SENSOR_MEMORY_BUSY_PERCENT, UNKNOWN },
		{ "hwmon/hwmon4/power1_cap", "0", GPU_SENSOR_POWER_LIMIT_UW, UNKNOWN },
		{ "hwmon/hwmon4/temp1_input", "511000", GPU_SENSOR_TEMPERATURE_MC, UNKNOWN },
		{ "hwmon/hwmon4/temp1_crit", "-273150", GPU_SENSOR_TEMPERATURE_LIMIT_MC, UNKNOWN },
		{ "hwmon/hwmon4/freq1_input", "16 MHz", GPU_SENSOR_CLOCK_HZ, UNKNOWN },
		{ "mem_info_vram_used", "99999999999999999999", GPU_SENSOR_MEMORY_USED_BYTES, UNKNOWN },
	};

	(void)state;
	check_examples("amdgpu", examples, ARRAY_SIZE(examples));
}

static void test_i915(void **state)
{
	static const struct example examples[] = {
		{ "drm/card0/gt_act_freq_mhz", "1300", GPU_SENSOR_CLOCK_HZ, 1300000000 },
		{ "drm/card0/power/rc6_residency_ms", "70", GPU_SENSOR_IDLE_MS, 70 },
		{ "drm/card0/gt/gt0/rc6_residency_ms", "80", GPU_SENSOR_IDLE_MS, 80 },
		{ "drm/card0/gt/gt0/throttle_reason_pl1", "0", GPU_SENSOR_POWER_THROTTLED, 0 },
		{ "drm/card0/gt/gt0/throttle_reason_pl4", "1", GPU_SENSOR_POWER_THROTTLED, 1 },
		{ "drm/card0/gt/gt0/throttle_reason_prochot", "1", GPU_SENSOR_HEAT_THROTTLED, 1 },
		{ "hwmon/hwmon2/energy1_input", "123456", GPU_SENSOR_ENERGY_UJ, 123456 },
		{ "hwmon/hwmon2/power1_max", "0", GPU_SENSOR_POWER_LIMIT_UW, UNKNOWN },
		{ "hwmon/hwmon2/power1_rated_max", "190000000", GPU_SENSOR_POWER_LIMIT_UW, 190000000 },
		{ "hwmon/hwmon2/power1_max", "95000000", GPU_SENSOR_POWER_LIMIT_UW, 95000000 },
		{ "hwmon/hwmon2/temp1_input", "61000", GPU_SENSOR_TEMPERATURE_MC, 61000 },
	};

	(void)state;
	check_examples("i915", examples, ARRAY_SIZE(examples));
}

static void test_xe(void **state)
{
	static const struct example examples[] = {
		{ "tile0/gt0/freq0/act_freq", "2850", GPU_SENSOR_CLOCK_HZ, 2850000000 },
		{ "tile0/gt0/gtidle/idle_residency_ms", "9", GPU_SENSOR_IDLE_MS, 9 },
		{ "tile0/gt0/freq0/throttle/reason_pl2", "1", GPU_SENSOR_POWER_THROTTLED, 1 },
		{ "tile0/gt0/freq0/throttle/reason_thermal", "0", GPU_SENSOR_HEAT_THROTTLED, 0 },
		{ "hwmon/hwmon3/energy2_input", "5", GPU_SENSOR_ENERGY_UJ, 5 },
		{ "hwmon/hwmon3/energy1_input", "7", GPU_SENSOR_ENERGY_UJ, 7 },
		{ "hwmon/hwmon3/power2_max", "150000000", GPU_SENSOR_POWER_LIMIT_UW, 150000000 },
		{ "hwmon/hwmon3/power1_max", "190000000", GPU_SENSOR_POWER_LIMIT_UW, 190000000 },
		{ "hwmon/hwmon3/temp2_input", "58000", GPU_SENSOR_TEMPERATURE_MC, 58000 },
	};

	(void)state;
	check_examples("xe", examples, ARRAY_SIZE(examples));
}

static void test_any_other_driver_has_hwmon(void **state)
{
	static const struct example examples[] = {
		{ "hwmon/hwmon1/temp1_input", "45000", GPU_SENSOR_TEMPERATURE_MC, 45000 },
		{ "hwmon/hwmon1/power1_input", "20000000", GPU_SENSOR_POWER_UW, 20000000 },
	};

	(void)state;
	check_examples("nouveau", examples, ARRAY_SIZE(examples));
}

static void test_a_sleeping_gpu_is_not_read(void **state)
{
	const struct gpu gpu = fake_gpu("pci", ADDRESS, "amdgpu", 0, 128);
	struct gpu_sensors sensors;

	(void)state;
	put("gpu_busy_percent", "50");
	put("hwmon/hwmon0/temp1_input", "40000");
	fake_power_state(&gpu, "suspended");
	assert_int_equal(gpu_sensors_read(&gpu, &sensors), -EAGAIN);
	assert_int_equal(sensors.values[GPU_SENSOR_BUSY_PERCENT], 0);
	assert_int_equal(sensors.values[GPU_SENSOR_TEMPERATURE_MC], UNKNOWN);
}

static struct gpu_sensors counters(int64_t time_ns, int64_t idle_ms, int64_t energy_uj)
{
	struct gpu_sensors sensors;

	gpu_sensors_clear(&sensors);
	sensors.time_ns = time_ns;
	sensors.values[GPU_SENSOR_IDLE_MS] = idle_ms;
	sensors.values[GPU_SENSOR_ENERGY_UJ] = energy_uj;
	return sensors;
}

static void check_rates(struct gpu_sensors before, struct gpu_sensors after, int64_t busy, int64_t power_uw)
{
	gpu_sensors_derive(&before, &after);
	assert_int_equal(after.values[GPU_SENSOR_BUSY_PERCENT], busy);
	assert_int_equal(after.values[GPU_SENSOR_POWER_UW], power_uw);
}

static void test_counters_become_rates(void **state)
{
	const struct gpu_sensors start = counters(SECOND_NS, 1000, 5000000);
	struct gpu_sensors direct = counters(2 * SECOND_NS, 1000, 5000000);

	(void)state;
	check_rates(start, counters(3 * SECOND_NS, 1500, 95000000), 75, 45000000);
	check_rates(start, counters(2 * SECOND_NS, 1000, 5000000), 100, 0);
	check_rates(start, counters(2 * SECOND_NS, 2003, UNKNOWN), 0, UNKNOWN);
	check_rates(start, counters(2 * SECOND_NS, 10, 10), UNKNOWN, UNKNOWN);
	check_rates(start, counters(SECOND_NS + 1000, 1000, 5000001), UNKNOWN, UNKNOWN);
	check_rates(start, counters(2 * SECOND_NS, INT64_MAX, INT64_MAX), 0, UNKNOWN);
	check_rates(counters(0, UNKNOWN, UNKNOWN), start, UNKNOWN, UNKNOWN);

	direct.values[GPU_SENSOR_BUSY_PERCENT] = 7;
	direct.values[GPU_SENSOR_POWER_UW] = 9;
	check_rates(start, direct, 7, 9);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, fake_sysfs_setup, fake_sysfs_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_amdgpu),
		TEST(test_i915),
		TEST(test_xe),
		TEST(test_any_other_driver_has_hwmon),
		TEST(test_a_sleeping_gpu_is_not_read),
		TEST(test_counters_become_rates),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
