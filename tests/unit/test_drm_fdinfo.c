#include "drm/clients.h"
#include "drm/private.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define DRIVER "drm-driver:\tany\n"

static struct fdinfo parse(const char *text)
{
	struct fdinfo info;

	assert_int_equal(fdinfo_parse(text, &info), 0);
	return info;
}

static int64_t busy_between(const char *first, const char *second, int64_t elapsed_ns)
{
	struct fdinfo before = parse(first), after = parse(second);

	return fdinfo_advance(&before, &after, elapsed_ns);
}

static void test_common_keys_take_any_gap(void **state)
{
	const struct fdinfo info =
		parse("pos:\t0\ndrm-driver:   i915\ndrm-client-id: \t7 \ndrm-pdev:\t0000:00:02.0");

	(void)state;
	assert_string_equal(info.driver, "i915");
	assert_int_equal(info.client_id, 7);
}

static void test_unknown_is_not_zero(void **state)
{
	const char *idle = DRIVER "drm-engine-gfx:\t0 ns\ndrm-resident-vram:\t0\n";
	struct fdinfo info;

	(void)state;
	assert_int_equal(fdinfo_parse("pos:\t0\ndrm-client-id:\t3\n", &info), -ENODATA);
	assert_int_equal(info.client_id, FDINFO_UNKNOWN);
	assert_int_equal(parse(DRIVER).memory_bytes, FDINFO_UNKNOWN);
	assert_int_equal(busy_between(DRIVER, DRIVER, 100), FDINFO_UNKNOWN);
	assert_int_equal(parse(idle).memory_bytes, 0);
	assert_int_equal(busy_between(idle, idle, 100), 0);
}

static void test_memory_is_counted_under_one_kind_of_key(void **state)
{
	const struct fdinfo both =
		parse(DRIVER "drm-total-vram:\t9 MiB\ndrm-memory-vram:\t2048 KiB\n"
			     "drm-resident-vram:\t2 MiB\ndrm-resident-gtt:\t5\ndrm-shared-gtt:\t1\n");
	const struct fdinfo old = parse(DRIVER "drm-memory-vram:\t3 KiB\ndrm-memory-gtt: \t1 KiB\n");
	const struct fdinfo xe = parse(DRIVER "drm-total-cycles-rcs:\t999\ndrm-total-system:\t1 KiB\n");

	(void)state;
	assert_int_equal(both.memory_bytes, (2 << 20) + 5);
	assert_int_equal(both.device_memory_bytes, 2 << 20);
	assert_int_equal(old.memory_bytes, 4096);
	assert_int_equal(xe.memory_bytes, 1024);
	assert_int_equal(xe.device_memory_bytes, FDINFO_UNKNOWN);
	assert_true(parse(DRIVER "drm-active-system0:\t8 KiB\ndrm-active-local0:\t0\n").has_active_memory);
	assert_false(
		parse(DRIVER "drm-active-system0:\t0\ndrm-resident-system0:\t8 KiB\n").has_active_memory);
}

static void test_bad_lines_are_skipped(void **state)
{
	char text[8192] =
		DRIVER ":\n \nno colon\ndrm-client-id:\t-4\ndrm-engine-a:\t5 ms\ndrm-engine-b:\n"
		       "drm-engine-c:\t99999999999999999999 ns\ndrm-resident-x:\t9223372036854775807 MiB\n";

	(void)state;
	assert_int_equal(parse(text).engine_count, 0);
	assert_int_equal(parse(text).client_id, FDINFO_UNKNOWN);
	assert_int_equal(parse(text).memory_bytes, FDINFO_UNKNOWN);

	snprintf(text, sizeof(text), DRIVER "drm-engine-%04000d:\t1 ns\ndrm-engine-%0100d:\t1 ns\n", 0, 0);
	assert_int_equal(parse(text).engine_count, 0);
	for (int i = 0; i < 2 * FDINFO_ENGINES; i++)
		snprintf(strchr(text, '\0'), 32, "drm-engine-e%d:\t1 ns\n", i);
	assert_int_equal(parse(text).engine_count, FDINFO_ENGINES);
}

static void test_busy_time_of_each_driver(void **state)
{
	static const struct {
		const char *what, *before, *after;
		int64_t busy_ns;
	} cases[] = {
		{ "i915: the busiest engine, over its capacity",
		  DRIVER "drm-engine-render:\t100 ns\ndrm-engine-video:\t0 ns\n",
		  DRIVER
		  "drm-engine-render:\t400 ns\ndrm-engine-video:\t800 ns\ndrm-engine-capacity-video:\t2\n",
		  400 },
		{ "a capacity of 0", DRIVER, DRIVER "drm-engine-a:\t8 ns\ndrm-engine-capacity-a:\t0\n", 8 },
		{ "amdgpu: an engine's first use", DRIVER, DRIVER "drm-engine-compute:\t70 ns\n", 70 },
		{ "amdgpu: two blocks of one name", DRIVER "drm-engine-dec:\t10 ns\n",
		  DRIVER "drm-engine-dec:\t15 ns\ndrm-engine-dec:\t20 ns\n", 25 },
		{ "xe: a share of the cycles", DRIVER "drm-cycles-ccs:\t100\ndrm-total-cycles-ccs:\t5000\n",
		  DRIVER "drm-cycles-ccs:\t300\ndrm-total-cycles-ccs:\t5400\ndrm-engine-capacity-ccs:\t2\n",
		  250 },
		{ "xe: a first reading", DRIVER, DRIVER "drm-cycles-rcs:\t7\ndrm-total-cycles-rcs:\t9\n", 0 },
		{ "xe: large counters", DRIVER "drm-cycles-rcs:\t0\ndrm-total-cycles-rcs:\t0\n",
		  DRIVER "drm-cycles-rcs:\t4000000000000000000\ndrm-total-cycles-rcs:\t8000000000000000000\n",
		  500 },
		{ "xe: a clock that restarted", DRIVER "drm-cycles-rcs:\t1\ndrm-total-cycles-rcs:\t900\n",
		  DRIVER "drm-cycles-rcs:\t2\ndrm-total-cycles-rcs:\t5\n", FDINFO_UNKNOWN },
		{ "msm, panfrost, panthor: time wins over cycles",
		  DRIVER "drm-engine-gpu:\t1 ns\ndrm-cycles-gpu:\t1\n",
		  DRIVER "drm-engine-gpu:\t61 ns\ndrm-cycles-gpu:\t9000\ndrm-maxfreq-gpu:\t800 Hz\n", 60 },
		{ "v3d", DRIVER "drm-engine-csd: \t5 ns\n",
		  DRIVER "drm-engine-cache_clean: \t2 ns\ndrm-engine-csd: \t9 ns\n", 4 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const int64_t busy_ns = busy_between(cases[i].before, cases[i].after, 1000);

		if (busy_ns != cases[i].busy_ns)
			fail_msg("%s: got %lld ns", cases[i].what, (long long)busy_ns);
	}
}

static void test_a_dip_or_a_gap_is_not_charged_twice(void **state)
{
	struct fdinfo peak = parse(DRIVER "drm-engine-gfx:\t500 ns\n"),
		      dip = parse(DRIVER "drm-engine-gfx:\t300 ns\n");
	struct fdinfo gap = parse(DRIVER), later = parse(DRIVER "drm-engine-gfx:\t550 ns\n");

	(void)state;
	assert_int_equal(fdinfo_advance(&peak, &dip, 1000), 0);
	assert_int_equal(fdinfo_advance(&dip, &gap, 1000), FDINFO_UNKNOWN);
	assert_int_equal(fdinfo_advance(&gap, &later, 1000), 50);
}

static void test_clients_are_matched_by_id(void **state)
{
	struct gpu_client earlier[] = {
		{ .info = parse(DRIVER "drm-client-id:\t1\ndrm-engine-gfx:\t9000 ns\n") },
		{ .info = parse(DRIVER "drm-client-id:\t2\ndrm-engine-gfx:\t100 ns\n") },
	};
	struct gpu_client later[] = {
		{ .info = parse(DRIVER) },
		{ .info = parse(DRIVER "drm-client-id:\t2\ndrm-engine-gfx:\t130 ns\n") },
		{ .info = parse(DRIVER "drm-client-id:\t3\ndrm-engine-gfx:\t7 ns\n") },
		{ .info = parse(DRIVER "drm-client-id:\t4\ndrm-engine-gfx:\t888888 ns\n") },
	};
	const struct gpu_clients before = { earlier, ARRAY_SIZE(earlier) };

	(void)state;
	assert_int_equal(gpu_clients_advance(&before, &(struct gpu_clients){ later, 0 }, 1000), 0);
	assert_int_equal(gpu_clients_advance(&before, &(struct gpu_clients){ later, 1 }, 1000),
			 FDINFO_UNKNOWN);
	assert_int_equal(gpu_clients_advance(&before, &(struct gpu_clients){ later, 3 }, 1000), 37);
	assert_int_equal(gpu_clients_advance(&before, &(struct gpu_clients){ later, 4 }, 1000), 1037);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_common_keys_take_any_gap),
		cmocka_unit_test(test_unknown_is_not_zero),
		cmocka_unit_test(test_memory_is_counted_under_one_kind_of_key),
		cmocka_unit_test(test_bad_lines_are_skipped),
		cmocka_unit_test(test_busy_time_of_each_driver),
		cmocka_unit_test(test_a_dip_or_a_gap_is_not_charged_twice),
		cmocka_unit_test(test_clients_are_matched_by_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
