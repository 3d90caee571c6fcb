/* The memory cap and the queue hints. */
#include "tests/opencl/rig.h"

#include <sys/wait.h>

#define MIB ((size_t)1 << 20)
#define CAP (16 * MIB)

static struct session session;

static cl_mem allocate(size_t size, cl_int expected)
{
	cl_int error;
	cl_mem buffer = clCreateBuffer(session.context, CL_MEM_READ_WRITE, size, NULL, &error);

	assert_int_equal(error, expected);
	assert_int_equal(buffer != NULL, expected == CL_SUCCESS);
	return buffer;
}

TEST(the_cap_lowers_the_reported_memory)
{
	cl_ulong total, largest;

	assert_cl(clGetDeviceInfo(rig.device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(total), &total, NULL));
	assert_cl(clGetDeviceInfo(rig.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(largest), &largest, NULL));
	assert_int_equal(total, CAP);
	assert_int_equal(largest, CAP);
}

TEST(allocations_past_the_cap_fail_until_the_last_reference_is_gone)
{
	cl_mem big = allocate(10 * MIB, CL_SUCCESS), rest = allocate(6 * MIB, CL_SUCCESS);
	cl_mem part =
		clCreateSubBuffer(big, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){ 0, MIB }, NULL);

	assert_non_null(part);
	allocate(1, CL_MEM_OBJECT_ALLOCATION_FAILURE);
	allocate(CAP + 1, CL_INVALID_BUFFER_SIZE);
	allocate(SIZE_MAX, CL_INVALID_BUFFER_SIZE);
	assert_cl(clRetainMemObject(big) | clReleaseMemObject(big) | clReleaseMemObject(big));
	allocate(1, CL_MEM_OBJECT_ALLOCATION_FAILURE);
	assert_cl(clReleaseMemObject(part));
	assert_cl(clReleaseMemObject(allocate(10 * MIB, CL_SUCCESS)) | clReleaseMemObject(rest));
	assert_int_equal(rig.page->memory_bytes, 0);
}

TEST(a_refusal_is_told_once_and_is_no_part_of_the_peak)
{
	cl_mem held = allocate(10 * MIB, CL_SUCCESS);

	rig.page->refused_allocations = 0;
	rig_stderr_begin();
	for (int i = 0; i < 3; i++)
		allocate(7 * MIB, CL_MEM_OBJECT_ALLOCATION_FAILURE);
	AUTO_FREE char *messages = rig_stderr_end();
	assert_int_equal(occurrences(messages, "\n"), 1);
	assert_non_null(strstr(messages, "7340032 bytes was refused: the job holds 10.0 MiB"));
	assert_in_range(rig.page->peak_memory_bytes, 10 * MIB, CAP);
	assert_cl(clReleaseMemObject(held));
}

TEST(a_forked_child_gets_no_refund_for_its_parents_buffer)
{
	cl_mem held = allocate(10 * MIB, CL_SUCCESS);
	int status;

	if (rig.on_gpu) {
		assert_cl(clReleaseMemObject(held));
		skip(); /* the child would close the parent's object in the kernel's driver */
	}
	const pid_t child = fork();
	if (child == 0)
		_exit(clReleaseMemObject(held));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	allocate(7 * MIB, CL_MEM_OBJECT_ALLOCATION_FAILURE);
	assert_cl(clReleaseMemObject(held));
	assert_int_equal(rig.page->memory_bytes, 0);
}

TEST(a_refused_allocation_costs_nothing)
{
	cl_int error;

	assert_null(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, MIB, NULL, &error));
	assert_int_equal(error, CL_INVALID_HOST_PTR);
	assert_int_equal(rig.page->memory_bytes, 0);
}

TEST(images_count)
{
	const cl_image_format format = { CL_RGBA, CL_UNSIGNED_INT8 };
	const cl_image_desc shape = { .image_type = CL_MEM_OBJECT_IMAGE2D,
				      .image_width = 2048,
				      .image_height = 1280 };
	cl_int error;
	cl_mem image = clCreateImage(session.context, CL_MEM_READ_WRITE, &format, &shape, NULL, &error);

	assert_cl(error);
	assert_null(clCreateImage(session.context, CL_MEM_READ_WRITE, &format, &shape, NULL, &error));
	assert_int_equal(error, CL_MEM_OBJECT_ALLOCATION_FAILURE);
	assert_cl(clReleaseMemObject(image));
	assert_int_equal(rig.page->memory_bytes, 0);
}

TEST(shared_virtual_memory_counts)
{
	cl_device_svm_capabilities capabilities = 0;

	clGetDeviceInfo(rig.device, CL_DEVICE_SVM_CAPABILITIES, sizeof(capabilities), &capabilities, NULL);
	if (!capabilities)
		skip();
	void *svm = clSVMAlloc(session.context, CL_MEM_READ_WRITE, 10 * MIB, 0);
	assert_non_null(svm);
	assert_null(clSVMAlloc(session.context, CL_MEM_READ_WRITE, 10 * MIB, 0));
	clSVMFree(session.context, svm);
	assert_int_equal(rig.page->memory_bytes, 0);
}

static void assert_new_queue_has_hints(const cl_queue_properties *properties, bool expected)
{
	cl_int error;

	rig.quirks->last_priority_hint = rig.quirks->last_throttle_hint = 0;
	cl_command_queue queue = properties ? clCreateCommandQueueWithProperties(session.context, rig.device,
										 properties, &error)
					    : clCreateCommandQueue(session.context, rig.device, 0, &error);
	assert_cl(error);
	assert_int_equal(rig.quirks->last_priority_hint, expected ? CL_QUEUE_PRIORITY_LOW_KHR : 0);
	assert_int_equal(rig.quirks->last_throttle_hint, expected ? CL_QUEUE_THROTTLE_LOW_KHR : 0);
	clReleaseCommandQueue(queue);
}

TEST(queues_get_low_hints_where_the_runtime_lists_and_takes_them)
{
	rig.quirks->lists_hints = true;
	assert_new_queue_has_hints(NULL, true);
	assert_new_queue_has_hints(
		(cl_queue_properties[]){ CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_HIGH_KHR, 0 }, true);
	/* The program's queues all keep the priority of its first. */
	rig.page->settings.low_queues = LOW_QUEUES_SLICES;
	assert_new_queue_has_hints(NULL, true);
	rig.quirks->refuses_hints = true;
	assert_new_queue_has_hints(NULL, false);
	assert_new_queue_has_hints((cl_queue_properties[]){ 0 }, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_cap_lowers_the_reported_memory),
		cmocka_unit_test(allocations_past_the_cap_fail_until_the_last_reference_is_gone),
		cmocka_unit_test(a_refused_allocation_costs_nothing),
		cmocka_unit_test(a_refusal_is_told_once_and_is_no_part_of_the_peak),
		cmocka_unit_test(a_forked_child_gets_no_refund_for_its_parents_buffer),
		cmocka_unit_test(images_count),
		cmocka_unit_test(shared_virtual_memory_counts),
		cmocka_unit_test(queues_get_low_hints_where_the_runtime_lists_and_takes_them),
	};

	rig_start(NULL);
	rig.page->settings.memory_max_bytes = CAP;
	rig.page->settings.low_queues = LOW_QUEUES_ALL;
	session = session_open(LAYERED, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
