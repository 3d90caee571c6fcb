/* Dumps and rebinding, on a stand-in tree. */
#include "drm/private.h"
#include "drm/repair.h"
#include "tests/unit/fake_sysfs.h"

#include <sys/stat.h>

#define CARD "0000:03:00.0"

static const char *read_back(const char *path)
{
	static char text[256];

	assert_int_equal(attribute_read(text, sizeof(text), "%s/%s", fake_roots.sysfs, path), 0);
	return text;
}

static int take_dump(const struct gpu *gpu, int64_t most_bytes)
{
	char path[PATH_MAX];
	struct stat status;

	assert_true(FORMAT_INTO(path, "%s/saved", fake_roots.sysfs));
	const int error = gpu_take_dump(&fake_roots, gpu, path, most_bytes);
	assert_int_equal(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600, error == 0);
	return error;
}

static void a_dump_is_cut_to_size_and_dropped_for_its_own_gpu_alone(void **state)
{
	const struct gpu gpu = fake_gpu("pci", CARD, "amdgpu", 0, 128),
			 other = fake_gpu("pci", "0000:04:00.0", "amdgpu", 1, 129);

	(void)state;
	fake_file("0123456789", "sys/class/devcoredump/devcd1/data");
	fake_link(gpu.sysfs_path, "sys/class/devcoredump/devcd1/failing_device");
	assert_int_equal(take_dump(&other, 100), -ENOENT);
	assert_int_equal(take_dump(&gpu, 4), 0);
	assert_string_equal(read_back("saved"), "0123");
	assert_string_equal(read_back("class/devcoredump/devcd1/data"), "1");
}

static void the_error_file_of_i915_counts_only_when_it_holds_an_error(void **state)
{
	const struct gpu gpu = fake_gpu("pci", CARD, "i915", 0, 128);

	(void)state;
	fake_file("No error state collected", "sys/devices/" CARD "/drm/card0/error");
	assert_int_equal(take_dump(&gpu, 100), -ENOENT);
	fake_file("GPU HANG: ecode 9:1:0", "sys/devices/" CARD "/drm/card0/error");
	assert_int_equal(take_dump(&gpu, 100), 0);
	assert_string_equal(read_back("saved"), "GPU HANG: ecode 9:1:0");
}

static void the_bus_is_reset_only_if_the_driver_asks_for_it(void **state)
{
	const struct gpu gpu = fake_gpu("pci", CARD, "xe", 0, 128);

	(void)state;
	fake_file("", "sys/devices/" CARD "/driver/unbind");
	fake_file("", "sys/devices/" CARD "/driver/bind");
	fake_file("", "sys/devices/" CARD "/reset");
	assert_int_equal(gpu_rebind(&gpu, true, false), 0);
	assert_string_equal(read_back("devices/" CARD "/driver/unbind"), CARD);
	assert_string_equal(read_back("devices/" CARD "/driver/bind"), CARD);
	assert_string_equal(read_back("devices/" CARD "/reset"), "");
	assert_int_equal(gpu_rebind(&gpu, true, true), 0);
	assert_string_equal(read_back("devices/" CARD "/reset"), "1");
}

#define IN_TREE(test) cmocka_unit_test_setup_teardown(test, fake_sysfs_setup, fake_sysfs_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_TREE(a_dump_is_cut_to_size_and_dropped_for_its_own_gpu_alone),
		IN_TREE(the_error_file_of_i915_counts_only_when_it_holds_an_error),
		IN_TREE(the_bus_is_reset_only_if_the_driver_asks_for_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
