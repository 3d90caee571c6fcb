/* dmem and the drivers' timeouts, on stand-in trees: no kernel that the tests run on has them. */
#include "lib/process/cgroup.h"
#include "service/jobs/state.h"
#include "service/jobs/timeouts.h"
#include "tests/unit/fake_sysfs.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <sys/stat.h>

#define ENGINE "sys/devices/0000:00:02.0/drm/card0/engine/rcs0"

static void assert_file(const char *cgroup, const char *name, const char *expected)
{
	AUTO_FCLOSE FILE *file = cgroup_open(scratch_directory(), cgroup, name);
	char text[512] = "";

	assert_true(file && fread(text, 1, sizeof(text) - 1, file) < sizeof(text));
	assert_string_equal(text, expected);
}

/* A file of the stand-in collects all that is written to it. */
static void make_dmem_tree(const char *capacity)
{
	static const char *const files[] = { "cgroup.subtree_control", "a/cgroup.subtree_control",
					     "a/dmem.low", "a/b/dmem.low", "a/b/dmem.max" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		scratch_file(files[i], "");
	scratch_file("dmem.capacity", capacity);
}

TEST(a_limit_goes_to_every_region_once_the_controller_is_passed_down)
{
	make_dmem_tree("drm/0000:03:00.0/vram 8589934592\ndrm/0000:04:00.0/vram0 1024\n");
	assert_true(cgroup_has_gpu_memory(scratch_directory()));
	assert_int_equal(cgroup_limit_gpu_memory(scratch_directory(), "/a/b", 512), 0);
	assert_int_equal(cgroup_limit_gpu_memory(scratch_directory(), "/a/b", 0), 0);
	assert_file("", "cgroup.subtree_control", "+dmem\n");
	assert_file("/a", "cgroup.subtree_control", "+dmem\n");
	assert_file("/a/b", "dmem.max",
		    "drm/0000:03:00.0/vram 512\ndrm/0000:04:00.0/vram0 512\n"
		    "drm/0000:03:00.0/vram max\ndrm/0000:04:00.0/vram0 max\n");
}

TEST(protection_reaches_the_cgroups_above_and_is_lifted_though_the_lowest_is_gone)
{
	make_dmem_tree("drm/0/vram 4096\n");
	assert_int_equal(cgroup_protect_gpu_memory(scratch_directory(), "/a/b", 256), 0);
	assert_file("/a/b", "dmem.low", "drm/0/vram 256\n");
	assert_int_equal(cgroup_protect_gpu_memory(scratch_directory(), "/a/gone", 0), -ENOENT);
	assert_file("/a", "dmem.low", "drm/0/vram 256\ndrm/0/vram 0\n");
}

TEST(a_limit_neither_blocks_nor_passes_for_set_when_the_kernel_drops_it)
{
	make_dmem_tree("drm/0/vram 4096\n");
	AUTO_FREE char *path = strdup(scratch_file("a/b/dmem.max", ""));

	assert_true(unlink(path) == 0 && mkfifo(path, 0600) == 0);
	assert_int_equal(cgroup_limit_gpu_memory(scratch_directory(), "/a/b", 512), -ENXIO);
	assert_int_equal(unlink(path), 0);

	/* What is appended to this does not come back as a line. */
	scratch_file("a/b/dmem.max", "drm/0/vram max");
	assert_int_equal(cgroup_limit_gpu_memory(scratch_directory(), "/a/b", 512), -EBUSY);
}

TEST(without_a_region_nothing_is_written)
{
	make_dmem_tree("");
	assert_false(cgroup_has_gpu_memory(scratch_directory()));
	assert_int_equal(cgroup_limit_gpu_memory(scratch_directory(), "/a/b", 512), -EOPNOTSUPP);
	assert_int_equal(cgroup_protect_gpu_memory(scratch_directory(), "/a/b", 512), -EOPNOTSUPP);
	assert_file("", "cgroup.subtree_control", "");
}

TEST(limits_count_up_to_the_users_slice)
{
	scratch_file("slice/memory.max", "1000\n");
	scratch_file("slice/manager/cpu.max", "max 100000\n");
	scratch_file("slice/manager/unit/pids.max", "500\n");
	assert_false(cgroup_has_limits(scratch_directory(), "/slice/manager/unit", "/slice"));
	scratch_file("slice/manager/cpu.max", "50000 100000\n");
	assert_true(cgroup_has_limits(scratch_directory(), "/slice/manager/unit", "/slice"));

	scratch_file("cgroup.controllers", "cpuset io memory\n");
	assert_true(cgroup_has_controller(scratch_directory(), "memory"));
	assert_false(cgroup_has_controller(scratch_directory(), "cpu"));
}

static int64_t preempt_timeout_us(const struct gpu *gpu)
{
	struct gpu_timeouts now;

	assert_int_equal(gpu_timeouts_read(gpu, GPU_TIMEOUT_PREEMPT, &now), 0);
	return now.values[0].value_us;
}

TEST(the_drivers_own_timeout_comes_back_after_any_number_of_changes)
{
	const struct gpu gpu = fake_gpu("pci", "0000:00:02.0", "i915", 0, 128);

	state_directory = scratch_directory();
	fake_file("640", ENGINE "/preempt_timeout_ms");
	assert_int_equal(timeouts_apply(&gpu, GPU_TIMEOUT_PREEMPT, 100 * NS_PER_MS), 0);
	assert_int_equal(timeouts_apply(&gpu, GPU_TIMEOUT_PREEMPT, 200 * NS_PER_MS), 0);
	assert_int_equal(preempt_timeout_us(&gpu), 200000);
	assert_int_equal(timeouts_apply(&gpu, GPU_TIMEOUT_PREEMPT, 0), 0);
	assert_int_equal(preempt_timeout_us(&gpu), 640000);

	/* What somebody else sets afterwards is left alone. */
	fake_file("900", ENGINE "/preempt_timeout_ms");
	assert_int_equal(timeouts_apply(&gpu, GPU_TIMEOUT_PREEMPT, 0), 0);
	assert_int_equal(preempt_timeout_us(&gpu), 900000);
	assert_int_equal(timeouts_apply(&gpu, GPU_TIMEOUT_JOB, NS_PER_S), -EOPNOTSUPP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_limit_goes_to_every_region_once_the_controller_is_passed_down),
		cmocka_unit_test(
			protection_reaches_the_cgroups_above_and_is_lifted_though_the_lowest_is_gone),
		cmocka_unit_test(a_limit_neither_blocks_nor_passes_for_set_when_the_kernel_drops_it),
		cmocka_unit_test(without_a_region_nothing_is_written),
		cmocka_unit_test(limits_count_up_to_the_users_slice),
		cmocka_unit_test(the_drivers_own_timeout_comes_back_after_any_number_of_changes),
	};

	return cmocka_run_group_tests(tests, fake_sysfs_setup, fake_sysfs_teardown);
}
