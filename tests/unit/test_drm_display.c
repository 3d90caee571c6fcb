/* Monitors, from sysfs and their EDID. edid-decode gives the same rates for these timings. */
#include "drm/display.h"
#include "drm/edid.h"
#include "tests/unit/fake_sysfs.h"
#include "tests/unit/unit.h"

#include <limits.h>

#define FULL_HD_AT_60 0x02, 0x3a, 0x80, 0x18, 0x71, 0x38, 0x2d, 0x40
#define FULL_HD_AT_144 0x5a, 0x87, 0x80, 0xa0, 0x70, 0x38, 0x4d, 0x40
#define NAME_DESCRIPTOR 0, 0, 0, 0xfc, 0, 'L', 'C', 'D'
/* 3840 + 160 by 2160 + 62, after a clock of three bytes and the flags. */
#define ULTRA_HD                                                                                             \
	0xff, 0x0e, 0x9f, 0x00, 0x2f, 0x80, 0x1f, 0x00, 0x6f, 0x08, 0x3d, 0x00, 0x02, 0x00, 0x04, 0x00

static const uint8_t office[128] = { [54] = FULL_HD_AT_60, [72] = NAME_DESCRIPTOR };
static const uint8_t gaming[256] = { [54] = FULL_HD_AT_60, [128] = 0x02,	  3, 4, 0,
				     FULL_HD_AT_60,	   [150] = FULL_HD_AT_144 };

TEST(the_fastest_timing_counts_wherever_it_stands)
{
	static const uint8_t panel[128] = { [54] = FULL_HD_AT_60, [108] = FULL_HD_AT_144 };
	/* An audio block with bytes that look like fast modes, and then a video block. */
	static const uint8_t television[256] = {
		[128] = 0x02, 3, 11, 0, 0x23, 63, 63, 63, 0x42, 0x80 | 16, 64
	};
	static const uint8_t displayid_1[256] = { [128] = 0x70, 0x12, 23,   0,	  0,	0x03,	 0,
						  20,		0xf2, 0xf3, 0x01, 0x04, ULTRA_HD };
	static const uint8_t displayid_2[256] = { [128] = 0x70, 0x20, 27, 0,	0,    0x7e, 0,	  1,	   0,
						  0x22,		0,    20, 0x7f, 0x8c, 0x20, 0x04, ULTRA_HD };

	assert_int_equal(edid_highest_hz(office, sizeof(office)), 60);
	assert_int_equal(edid_highest_hz(panel, sizeof(panel)), 144);
	assert_int_equal(edid_highest_hz(gaming, sizeof(gaming)), 144);
	assert_int_equal(edid_highest_hz(television, sizeof(television)), 100);
	assert_int_equal(edid_highest_hz(displayid_1, sizeof(displayid_1)), 144);
	assert_int_equal(edid_highest_hz(displayid_2, sizeof(displayid_2)), 240);
	assert_int_equal(edid_highest_hz(gaming, sizeof(gaming) - 1), 60);
	assert_int_equal(edid_highest_hz(office, sizeof(office) - 1), 0);
}

TEST(rubbish_is_read_within_its_bounds)
{
	static const uint8_t extensions[] = { 0x02, 0x70 }, blocks[] = { 0x03, 0x22, 0x5f };
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		uint8_t edid[256];

		for (size_t i = 0; i < sizeof(edid); i++)
			edid[i] = random_below(&seed, 3) ? random_below(&seed, 256) : blocks[round % 3];
		edid[128] = extensions[round % 2];
		assert_in_range(edid_highest_hz(edid, sizeof(edid)), 0, 1000);
	}
}

static void add_connector(const struct gpu *gpu, const char *name, const char *status, const uint8_t *edid,
			  size_t size)
{
	char path[PATH_MAX];

	fake_file(status, "sys/devices/%s/drm/card0/card0-%s/status", gpu->name, name);
	snprintf(path, sizeof(path), "%s/drm/card0/card0-%s/edid", gpu->sysfs_path, name);
	AUTO_FCLOSE FILE *file = fopen(path, "we");
	assert_int_equal(fwrite(edid, 1, size, file), size);
}

TEST(only_connected_monitors_count)
{
	const struct gpu gpu = fake_gpu("pci", "0000:03:00.0", "amdgpu", 0, 128);

	assert_false(gpu_read_display(&gpu).is_there);
	add_connector(&gpu, "DP-1", "disconnected", gaming, sizeof(gaming));
	assert_false(gpu_read_display(&gpu).is_there);
	add_connector(&gpu, "DP-2", "connected", office, 0);
	assert_true(gpu_read_display(&gpu).is_there);
	assert_int_equal(gpu_read_display(&gpu).highest_hz, 0);
	add_connector(&gpu, "HDMI-A-1", "connected", office, sizeof(office));
	assert_int_equal(gpu_read_display(&gpu).highest_hz, 60);
	add_connector(&gpu, "DP-1", "connected", gaming, sizeof(gaming));
	assert_int_equal(gpu_read_display(&gpu).highest_hz, 144);
}

TEST(an_nvidia_card_without_connectors_may_have_a_display_unless_it_has_no_outputs)
{
	const struct gpu gpu = fake_gpu("pci", "0000:41:00.0", "nvidia", 0, 128);

	fake_file("0x030000", "sys/devices/%s/class", gpu.name);
	assert_true(gpu_read_display(&gpu).is_there);
	fake_file("0x030200", "sys/devices/%s/class", gpu.name);
	assert_false(gpu_read_display(&gpu).is_there);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_fastest_timing_counts_wherever_it_stands,
						fake_sysfs_setup, fake_sysfs_teardown),
		cmocka_unit_test_setup_teardown(rubbish_is_read_within_its_bounds, fake_sysfs_setup,
						fake_sysfs_teardown),
		cmocka_unit_test_setup_teardown(only_connected_monitors_count, fake_sysfs_setup,
						fake_sysfs_teardown),
		cmocka_unit_test_setup_teardown(
			an_nvidia_card_without_connectors_may_have_a_display_unless_it_has_no_outputs,
			fake_sysfs_setup, fake_sysfs_teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
