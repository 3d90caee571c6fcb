/* Discovery and scheduler timeouts, on a stand-in sysfs. */
#include "drm/private.h"
#include "drm/timeouts.h"
#include "tests/unit/fake_sysfs.h"

#include <fcntl.h>
#include <sys/mman.h>

#define I915_ENGINES "sys/devices/0000:00:02.0/drm/card0/engine"

static void test_no_gpu_is_no_error(void **state)
{
	AUTO_FREE struct gpu *gpus = NULL;

	(void)state;
	assert_int_equal(gpu_discover(&fake_roots, &gpus), 0);
}

static void test_nodes_are_grouped_by_device(void **state)
{
	AUTO_FREE struct gpu *gpus = NULL;

	(void)state;
	fake_gpu("pci", "0000:03:00.0", "amdgpu", 0, 129);
	fake_gpu("pci", "0000:00:02.0", "i915", 10, 128);
	fake_gpu("platform", "fde60000.gpu", "panfrost", GPU_NO_NODE, 130);
	fake_file("1", "sys/devices/0000:00:02.0/boot_vga");
	fake_file("0", "sys/devices/0000:03:00.0/boot_vga");
	fake_file("drm 1.1.0", "sys/class/drm/version");
	fake_link("sys/devices/0000:03:00.0/drm/card0", "sys/class/drm/card0-DP-1/device");
	fake_link("sys/devices/unplugged", "sys/class/drm/card7");

	assert_int_equal(gpu_discover(&fake_roots, &gpus), 3);
	assert_string_equal(gpus[0].name, "0000:00:02.0");
	assert_string_equal(gpus[0].driver, "i915");
	assert_int_equal(gpus[0].card_minor, 10);
	assert_int_equal(gpus[0].render_minor, 128);
	assert_true(gpus[0].is_pci && gpus[0].is_boot_display);
	assert_string_equal(gpus[1].driver, "amdgpu");
	assert_false(gpus[1].is_boot_display);
	assert_string_equal(gpus[2].name, "fde60000.gpu");
	assert_false(gpus[2].is_pci);
	assert_true(gpu_has_minor(&gpus[2], 130));
	assert_false(gpu_has_minor(&gpus[2], GPU_NO_NODE));
}

static void test_unusual_devices_get_their_driver(void **state)
{
	AUTO_FREE struct gpu *gpus = NULL;

	(void)state;
	fake_link("sys/bus/virtio/drivers/virtio_gpu", "sys/devices/0000:00:10.0/virtio3/driver");
	assert_string_equal(fake_gpu("pci", "0000:00:10.0", "virtio-pci", 0, 128).driver, "virtio_gpu");
	assert_string_equal(fake_gpu("platform", "vgem", NULL, 1, 129).driver, "vgem");

	const struct gpu headless = fake_gpu("pci", "0000:41:00.0", "nvidia", GPU_NO_NODE, GPU_NO_NODE);
	assert_true(gpu_backend_of(&headless)->usage_from_nvml);
	fake_gpu("pci", "0000:42:00.0", "nvidia", 2, 130);
	assert_int_equal(gpu_discover(&fake_roots, &gpus), 4);
}

static void test_mesas_driver_follows_the_gpus(void **state)
{
	(void)state;
	fake_gpu("platform", "ae01000.display-controller", "msm_dpu", 0, 128);
	fake_gpu("platform", "fb000000.gpu", "panthor", 1, 129);
	fake_gpu("pci", "0000:41:00.0", "nvidia", 2, 130);
	assert_string_equal(gpu_rusticl_driver(&fake_roots, "ae01000.display-controller"), "freedreno");
	assert_string_equal(gpu_rusticl_driver(&fake_roots, "fb000000.gpu"), "panfrost");
	assert_null(gpu_rusticl_driver(&fake_roots, "0000:41:00.0"));
	assert_null(gpu_rusticl_driver(&fake_roots, "gone"));
}

static void test_the_partitions_of_an_mi300_belong_to_it(void **state)
{
	AUTO_FREE struct gpu *gpus = NULL;

	(void)state;
	fake_gpu("pci", "0000:05:00.0", "amdgpu", 1, 128);
	fake_gpu("pci", "0000:26:00.0", "amdgpu", 9, 136);
	fake_gpu("pci", "0000:46:00.0", "amdgpu", 17, 144);
	for (int i = 0; i < 14; i++) {
		char device[64];

		snprintf(device, sizeof(device), "sys/devices/platform/amdgpu_xcp_%d", i);
		fake_file("unsupported", "%s/power/runtime_status", device);
		fake_link(device, "sys/class/drm/card%d/device", 2 + i + i / 7);
		fake_link(device, "sys/class/drm/renderD%d/device", 129 + i + i / 7);
	}
	assert_int_equal(gpu_discover(&fake_roots, &gpus), 3);
	for (int minor = 128; minor < 146; minor++)
		for (int i = 0; i < 3; i++)
			assert_int_equal(gpu_has_minor(&gpus[i], minor),
					 minor < 145 && (minor - 128) / 8 == i);
}

static void test_only_an_active_gpu_is_awake(void **state)
{
	const struct gpu gpu = fake_gpu("pci", "0000:03:00.0", "xe", 0, 128);
	static const char *const asleep[] = { "suspended", "suspending", "resuming", "error" };

	(void)state;
	assert_true(gpu_is_awake(&gpu));
	fake_power_state(&gpu, "unsupported");
	assert_true(gpu_is_awake(&gpu));
	for (size_t i = 0; i < ARRAY_SIZE(asleep); i++) {
		fake_power_state(&gpu, asleep[i]);
		assert_false(gpu_is_awake(&gpu));
	}
}

static void test_a_display_needs_a_real_connector(void **state)
{
	const struct gpu gpu = fake_gpu("pci", "0000:03:00.0", "amdgpu", 1, 128);
	const char *card = "sys/devices/0000:03:00.0/drm/card1";

	(void)state;
	fake_file("connected", "%s/card1-Writeback-1/status", card);
	fake_file("disconnected", "%s/card1-DP-1/status", card);
	fake_file("disabled", "%s/card1-DP-1/enabled", card);
	assert_false(gpu_drives_display(&gpu));
	fake_file("connected", "%s/card1-DP-1/status", card);
	assert_true(gpu_drives_display(&gpu));
	fake_file("unknown", "%s/card1-DP-1/status", card);
	fake_file("enabled", "%s/card1-DP-1/enabled", card);
	assert_true(gpu_drives_display(&gpu));
}

static void assert_timeouts(const struct gpu *gpu, enum gpu_timeout kind, int64_t first_us, int64_t second_us)
{
	struct gpu_timeouts now;

	assert_int_equal(gpu_timeouts_read(gpu, kind, &now), 0);
	assert_int_equal(now.count, 2);
	assert_int_equal(now.values[0].value_us, first_us);
	assert_int_equal(now.values[1].value_us, second_us);
}

static void test_i915_timeouts_round_up_and_go_back(void **state)
{
	const struct gpu gpu = fake_gpu("pci", "0000:00:02.0", "i915", 0, 128);
	struct gpu_timeouts old;

	(void)state;
	fake_file("640", I915_ENGINES "/bcs0/preempt_timeout_ms");
	fake_file("7500", I915_ENGINES "/rcs0/preempt_timeout_ms");
	fake_file("7500", I915_ENGINES "/rcs0/.defaults/preempt_timeout_ms");

	assert_int_equal(gpu_timeouts_write(&gpu, GPU_TIMEOUT_PREEMPT, 300, &old), 0);
	assert_string_equal(old.values[1].engine, "drm/card0/engine/rcs0");
	assert_timeouts(&gpu, GPU_TIMEOUT_PREEMPT, 1000, 1000);
	assert_int_equal(gpu_timeouts_restore(&gpu, &old), 0);
	assert_timeouts(&gpu, GPU_TIMEOUT_PREEMPT, 640000, 7500000);

	assert_int_equal(gpu_timeouts_write(&gpu, GPU_TIMEOUT_PREEMPT, -1, &old), -EINVAL);
	assert_int_equal(gpu_timeouts_write(&gpu, GPU_TIMEOUT_JOB, 1000, &old), -EOPNOTSUPP);
	assert_int_equal(gpu_timeouts_write(&gpu, GPU_TIMEOUT_TIMESLICE, 1000, &old), -EOPNOTSUPP);
}

static void test_a_refused_timeout_changes_no_engine(void **state)
{
	const struct gpu gpu = fake_gpu("pci", "0000:00:02.0", "i915", 0, 128);
	AUTO_CLOSE int sealed = memfd_create("timeout", MFD_ALLOW_SEALING);
	struct gpu_timeouts old;
	char path[64];

	(void)state;
	fake_file("640", I915_ENGINES "/bcs0/preempt_timeout_ms");
	/* A file that not even root can write. */
	dprintf(sealed, "7500\n");
	assert_int_equal(fcntl(sealed, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK), 0);
	assert_true(FORMAT_INTO(path, "/proc/self/fd/%d", sealed));
	fake_link(path, I915_ENGINES "/rcs0/preempt_timeout_ms");

	assert_int_equal(gpu_timeouts_write(&gpu, GPU_TIMEOUT_PREEMPT, 5000, &old), -EPERM);
	assert_int_equal(old.count, 0);
	assert_timeouts(&gpu, GPU_TIMEOUT_PREEMPT, 640000, 7500000);
}

static void test_xe_timeouts_leave_a_sleeping_gpu_alone(void **state)
{
	const struct gpu gpu = fake_gpu("pci", "0000:03:00.0", "xe", 0, 128);
	struct gpu_timeouts old, unused;

	(void)state;
	fake_file("1000", "sys/devices/%s/tile0/gt0/engines/ccs/timeslice_duration_us", gpu.name);
	fake_file("2000", "sys/devices/%s/tile0/gt1/engines/vcs/timeslice_duration_us", gpu.name);
	assert_int_equal(gpu_timeouts_write(&gpu, GPU_TIMEOUT_TIMESLICE, 250, &old), 0);
	assert_timeouts(&gpu, GPU_TIMEOUT_TIMESLICE, 250, 250);

	fake_power_state(&gpu, "suspended");
	assert_int_equal(gpu_timeouts_read(&gpu, GPU_TIMEOUT_TIMESLICE, &unused), -EAGAIN);
	assert_int_equal(gpu_timeouts_write(&gpu, GPU_TIMEOUT_TIMESLICE, 1, &unused), -EAGAIN);
	assert_int_equal(gpu_timeouts_restore(&gpu, &old), 0);
	fake_power_state(&gpu, "active");
	assert_timeouts(&gpu, GPU_TIMEOUT_TIMESLICE, 1000, 2000);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, fake_sysfs_setup, fake_sysfs_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_no_gpu_is_no_error),
		TEST(test_nodes_are_grouped_by_device),
		TEST(test_unusual_devices_get_their_driver),
		TEST(test_mesas_driver_follows_the_gpus),
		TEST(test_the_partitions_of_an_mi300_belong_to_it),
		TEST(test_only_an_active_gpu_is_awake),
		TEST(test_a_display_needs_a_real_connector),
		TEST(test_i915_timeouts_round_up_and_go_back),
		TEST(test_a_refused_timeout_changes_no_engine),
		TEST(test_xe_timeouts_leave_a_sleeping_gpu_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
