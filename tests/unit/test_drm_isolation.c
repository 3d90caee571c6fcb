#include "drm/isolation.h"
#include "drm/private.h"
#include "tests/unit/fake_sysfs.h"

static void kfd_node(int node, int compute_units, int render_minor)
{
	char text[128];

	snprintf(text, sizeof(text), "cpu_cores_count 0\nsimd_count %d\ndrm_render_minor %d\n", compute_units,
		 render_minor);
	fake_file(text, "sys/class/kfd/kfd/topology/nodes/%d/properties", node);
}

static void expect_variables(const char *name, const char *expected)
{
	AUTO_FREE struct gpu *gpus = NULL;
	struct gpu_variable variables[GPU_VARIABLES_MAX];
	char text[512] = "";
	const int count = gpu_discover(&fake_roots, &gpus);

	const size_t length = gpu_isolating_variables(&fake_roots, gpus, count, name, variables);
	for (size_t i = 0; i < length; i++)
		sprintf(text + strlen(text), "%s%s%s ", variables[i].name, variables[i].is_set ? "=" : "",
			variables[i].is_set ? variables[i].value : "");
	assert_string_equal(text, expected);
}

static void test_cuda_and_rocm_see_only_the_chosen_gpu(void **state)
{
	(void)state;
	fake_gpu("pci", "0000:00:02.0", "i915", 0, 128);
	expect_variables("0000:00:02.0", "");

	fake_gpu("pci", "0000:0a:00.0", "nvidia", 1, 129);
	fake_gpu("pci", "0000:01:00.0", "nvidia", 2, 130);
	expect_variables("0000:0a:00.0", "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=1 ");

	/* amdkfd's order is not that of the bus. */
	fake_gpu("pci", "0000:03:00.0", "amdgpu", 3, 131);
	fake_gpu("pci", "0000:04:00.0", "amdgpu", 4, 132);
	kfd_node(0, 0, 0);
	kfd_node(1, 120, 132);
	kfd_node(2, 120, 131);
	expect_variables("0000:03:00.0", "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES= "
					 "ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=0 GPU_DEVICE_ORDINAL ");
	expect_variables("0000:01:00.0", "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0 "
					 "ROCR_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ");
	expect_variables("0000:01:00.0,0000:03:00.0,0000:04:00.0,0000:0a:00.0",
			 "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0,1 "
			 "ROCR_VISIBLE_DEVICES=1,0 HIP_VISIBLE_DEVICES=0,1 GPU_DEVICE_ORDINAL ");
}

static void test_what_computes_and_what_is_integrated(void **state)
{
	const struct gpu apu = { .driver = "amdgpu",
				 .sysfs_path = "/sys/devices/pci0000:00/0000:00:08.1/0000:0e:00.0" };
	const struct gpu card = { .driver = "amdgpu",
				  .sysfs_path = "/sys/devices/pci0000:00/0000:00:01.1/0000:01:00.0" };

	(void)state;
	assert_true(gpu_is_integrated(&apu));
	assert_false(gpu_is_integrated(&card));
	assert_true(gpu_is_integrated(&(struct gpu){ .driver = "xe", .name = "0000:00:02.0" }));
	assert_false(gpu_is_integrated(&(struct gpu){ .driver = "xe", .name = "0000:03:00.0" }));
	assert_true(gpu_can_compute(&(struct gpu){ .driver = "nvidia", .render_minor = GPU_NO_NODE }));
	assert_false(gpu_can_compute(&(struct gpu){ .driver = "ast", .render_minor = GPU_NO_NODE }));
	assert_false(gpu_can_compute(&(struct gpu){ .driver = "vgem", .render_minor = 128 }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_cuda_and_rocm_see_only_the_chosen_gpu, fake_sysfs_setup,
						fake_sysfs_teardown),
		cmocka_unit_test(test_what_computes_and_what_is_integrated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
