#include "drm/nvml.h"
#include "drm/private.h"
#include "tests/unit/fake_sysfs.h"

#define ADDRESS "0000:41:00.0"

static struct nvml_sample recorded[1000];
static unsigned recorded_count;
static int forced_status;

static int find_device(const char *pci_address, void **ret_device)
{
	*ret_device = recorded;
	return strcmp(pci_address, ADDRESS) == 0 ? 0 : 6;
}

static int get_samples(void *device, struct nvml_sample *samples, unsigned *count,
		       unsigned long long after_us)
{
	const unsigned capacity = *count;

	assert_ptr_equal(device, recorded);
	if (forced_status)
		return forced_status;
	*count = 0;
	for (unsigned i = 0; i < recorded_count; i++)
		if (recorded[i].time_us > after_us && ++*count <= capacity)
			samples[*count - 1] = recorded[i];
	if (*count > capacity)
		return 7;
	return *count > 0 ? 0 : 6;
}

static const struct nvml nvml = { .find_device = find_device, .get_samples = get_samples };

static void test_a_missing_or_wrong_library_is_refused(void **state)
{
	struct nvml opened;

	(void)state;
	assert_int_equal(nvml_open("/nonexistent/" NVML_LIBRARY, &opened), -ENOENT);
	assert_int_equal(nvml_open("libm.so.6", &opened), -EOPNOTSUPP);
	nvml_close(&opened);
}

static void test_samples_are_averaged_by_process_and_read_once(void **state)
{
	const struct gpu gpu = fake_gpu("pci", ADDRESS, "nvidia", GPU_NO_NODE, GPU_NO_NODE);
	AUTO_FREE struct nvml_usage *usage = NULL, *again = NULL;
	uint64_t cursor_us = 0;

	(void)state;
	/* Process 0 stands for unfilled entries; process 2 alternates between 20% and 60%. */
	for (recorded_count = 0; recorded_count < 600; recorded_count++)
		recorded[recorded_count] = (struct nvml_sample){
			.pid = recorded_count % 3,
			.time_us = recorded_count + 1,
			.compute_percent = recorded_count % 3 == 1 ? 5 : 20 + 40 * (recorded_count % 2),
		};

	assert_int_equal(nvml_read_usage(&nvml, &gpu, &cursor_us, &usage), 2);
	assert_int_equal(usage[0].pid, 1);
	assert_int_equal(usage[0].percent, 5);
	assert_int_equal(usage[1].pid, 2);
	assert_int_equal(usage[1].percent, 40);
	assert_int_equal(cursor_us, 600);
	assert_int_equal(nvml_read_usage(&nvml, &gpu, &cursor_us, &again), 0);
}

static void test_a_failure_is_not_idleness(void **state)
{
	const struct gpu gpu = fake_gpu("pci", ADDRESS, "nvidia", GPU_NO_NODE, GPU_NO_NODE);
	const struct gpu other = fake_gpu("pci", "0000:42:00.0", "nvidia", GPU_NO_NODE, GPU_NO_NODE);
	struct nvml_usage *usage;
	uint64_t cursor_us = 0;

	(void)state;
	assert_int_equal(nvml_read_usage(&nvml, &other, &cursor_us, &usage), -ENODEV);
	forced_status = 3;
	assert_int_equal(nvml_read_usage(&nvml, &gpu, &cursor_us, &usage), -EOPNOTSUPP);
	forced_status = 15;
	assert_int_equal(nvml_read_usage(&nvml, &gpu, &cursor_us, &usage), -ENODEV);
	forced_status = 7;
	assert_int_equal(nvml_read_usage(&nvml, &gpu, &cursor_us, &usage), -EIO);
	forced_status = 0;
	fake_power_state(&gpu, "suspended");
	assert_int_equal(nvml_read_usage(&nvml, &gpu, &cursor_us, &usage), -EAGAIN);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, fake_sysfs_setup, fake_sysfs_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_missing_or_wrong_library_is_refused),
		TEST(test_samples_are_averaged_by_process_and_read_once),
		TEST(test_a_failure_is_not_idleness),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
