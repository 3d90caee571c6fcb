/* Fills and copies of every kind, cut into parts, against the same calls without the layer. */
#include "tests/opencl/rig.h"

#define BYTES ((size_t)3 << 20)
#define SIDE 512
#define IMAGE_BYTES (SIDE * SIDE * 4)

struct place {
	struct session session;
	cl_mem buffers[2], images[2];
};

typedef cl_int (*transfer_call)(const struct place *place);

#define SEND(function, ...) CALL(&place->session, function, place->session.queue, __VA_ARGS__, 0, NULL, NULL)

static const size_t origin[] = { 3, 5, 0 }, other_origin[] = { 7, 1, 0 }, area[] = { 400, 333, 1 };

/* Returns the contents of all the objects afterwards, to be freed. */
static unsigned char *run(enum side side, transfer_call call, cl_int *ret_error)
{
	const cl_image_desc shape = { .image_type = CL_MEM_OBJECT_IMAGE2D,
				      .image_width = SIDE,
				      .image_height = SIDE };
	const cl_image_format format = { CL_RGBA, CL_UNSIGNED_INT8 };
	struct place own = { .session = session_open(side, 0) }, *place = &own;
	unsigned char *contents = malloc(2 * (BYTES + IMAGE_BYTES));
	uint64_t seed = 5;

	for (size_t i = 0; i < 2 * (BYTES + IMAGE_BYTES); i++)
		contents[i] = random_below(&seed, 256);
	for (size_t i = 0; i < 2; i++) {
		unsigned char *bytes = contents + i * (BYTES + IMAGE_BYTES);

		own.buffers[i] = CALL(&own.session, clCreateBuffer, own.session.context, CL_MEM_COPY_HOST_PTR,
				      BYTES, bytes, NULL);
		own.images[i] = CALL(&own.session, clCreateImage, own.session.context, CL_MEM_COPY_HOST_PTR,
				     &format, &shape, bytes + BYTES, NULL);
	}
	*ret_error = call(place);
	for (size_t i = 0; i < 2; i++) {
		unsigned char *bytes = contents + i * (BYTES + IMAGE_BYTES);

		assert_cl(SEND(clEnqueueReadBuffer, own.buffers[i], CL_TRUE, 0, BYTES, bytes));
		assert_cl(SEND(clEnqueueReadImage, own.images[i], CL_TRUE, (size_t[3]){ 0 },
			       ((size_t[]){ SIDE, SIDE, 1 }), 0, 0, bytes + BYTES));
		assert_cl(CALL(&own.session, clReleaseMemObject, own.buffers[i]) |
			  CALL(&own.session, clReleaseMemObject, own.images[i]));
	}
	session_close(&own.session);
	return contents;
}

/* With VERDICT_COUNT, the driver is to refuse it. */
static void compare(transfer_call call, enum verdict verdict)
{
	cl_int expected_error, error;
	const uint64_t counted = verdict < VERDICT_COUNT ? launches_with(verdict) : 0,
		       slices = rig.page->slices;
	AUTO_FREE unsigned char *expected = run(NATIVE, call, &expected_error),
				*got = run(LAYERED, call, &error);

	assert_int_equal(error, expected_error);
	assert_int_equal(error != CL_SUCCESS, verdict == VERDICT_COUNT);
	assert_true(memcmp(got, expected, 2 * (BYTES + IMAGE_BYTES)) == 0);
	if (verdict < VERDICT_COUNT)
		assert_int_equal(launches_with(verdict), counted + 1);
	if (verdict == VERDICT_SLICED)
		assert_eventually(rig.page->slices >= slices + 3);
}

#define MIXED_COPY (rig_runtime_is("rusticl") ? WHOLE_INDIVISIBLE : VERDICT_SLICED)
#define CASE(name, verdict, ...)                                                                             \
	static cl_int name##_call(const struct place *place)                                                 \
	{                                                                                                    \
		return SEND(__VA_ARGS__);                                                                    \
	}                                                                                                    \
	TEST(name)                                                                                           \
	{                                                                                                    \
		compare(name##_call, verdict);                                                               \
	}

CASE(a_buffer_is_filled, VERDICT_SLICED, clEnqueueFillBuffer, place->buffers[0], "0123456789abcdef", 16, 48,
     BYTES - 1600)
CASE(a_buffer_is_copied, VERDICT_SLICED, clEnqueueCopyBuffer, place->buffers[0], place->buffers[1], 11, 7,
     BYTES - 99)
CASE(a_buffer_is_copied_within_itself, VERDICT_SLICED, clEnqueueCopyBuffer, place->buffers[0],
     place->buffers[0], BYTES / 2, 1, BYTES / 3)
CASE(rows_are_copied, VERDICT_SLICED, clEnqueueCopyBufferRect, place->buffers[0], place->buffers[1],
     ((size_t[]){ 1, 2, 3 }), other_origin, area, 0, 0, 1000, 0)
CASE(planes_are_copied, VERDICT_SLICED, clEnqueueCopyBufferRect, place->buffers[0], place->buffers[1], origin,
     other_origin, ((size_t[]){ 90, 50, 41 }), 100, 6000, 0, 0)
CASE(an_image_is_filled, VERDICT_SLICED, clEnqueueFillImage, place->images[0], ((cl_uint[]){ 1, 2, 3, 4 }),
     origin, area)
CASE(an_image_is_copied, VERDICT_SLICED, clEnqueueCopyImage, place->images[0], place->images[1], origin,
     other_origin, area)
CASE(an_image_is_copied_to_a_buffer, MIXED_COPY, clEnqueueCopyImageToBuffer, place->images[0],
     place->buffers[1], origin, area, 64)
CASE(a_buffer_is_copied_to_an_image, MIXED_COPY, clEnqueueCopyBufferToImage, place->buffers[0],
     place->images[1], 64, origin, area)
CASE(a_migration_is_counted, WHOLE_INDIVISIBLE, clEnqueueMigrateMemObjects, 2, place->buffers, 0)
CASE(an_overlap_is_refused, VERDICT_COUNT, clEnqueueCopyBuffer, place->buffers[0], place->buffers[0], 0,
     BYTES / 3, BYTES / 2)
CASE(a_fill_past_the_end_is_refused, VERDICT_COUNT, clEnqueueFillBuffer, place->buffers[0], "x", 1, 1, BYTES)
CASE(a_fill_of_an_odd_size_is_refused, VERDICT_COUNT, clEnqueueFillBuffer, place->buffers[0], "abcd", 4, 0,
     BYTES - 1)

TEST(shared_virtual_memory_is_filled_and_copied)
{
	cl_device_svm_capabilities capabilities = 0;

	clGetDeviceInfo(rig.device, CL_DEVICE_SVM_CAPABILITIES, sizeof(capabilities), &capabilities, NULL);
	if (!capabilities)
		skip();
	const struct place own = { .session = session_open(LAYERED, 0) }, *place = &own;
	const uint64_t sliced = launches_with(VERDICT_SLICED);
	void *svm = clSVMAlloc(own.session.context, CL_MEM_READ_WRITE, BYTES, 0);
	AUTO_FREE char *got = calloc(1, BYTES);

	assert_cl(SEND(clEnqueueSVMMemFill, svm, "abcd", 4, BYTES));
	assert_cl(SEND(clEnqueueSVMMemcpy, CL_TRUE, got, (char *)svm + 1, BYTES - 2));
	for (size_t i = 0; i < BYTES; i++)
		assert_true(got[i] == (i < BYTES - 2 ? "bcda"[i % 4] : 0));
	assert_int_equal(launches_with(VERDICT_SLICED), sliced + 2);
	clSVMFree(own.session.context, svm);
	session_close(&own.session);
}

TEST(a_job_in_debt_has_its_fills_held_and_charged)
{
	const struct session session = session_open(LAYERED, 0);
	cl_mem buffer = session_zeroed_buffer(&session, BYTES / 4);
	struct page_device *device = rig.page->devices;
	cl_int status = CL_COMPLETE;
	cl_event event;

	assert_eventually(rig.page->processes[0].running_since_ns == 0);
	const int64_t busy_ns = device->busy_ns;
	rig.page->settings.share = SHARE_FULL / 2;
	device->paid_until_ns = now_ns() + 3600 * NS_PER_S;
	assert_cl(clEnqueueFillBuffer(session.queue, buffer, "x", 1, 0, BYTES, 0, NULL, &event) |
		  clFlush(session.queue));
	sleep_ns(300 * NS_PER_MS);
	assert_cl(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, NULL));
	assert_true(status > CL_COMPLETE);
	page_forgive_debts(rig.page, now_ns());
	assert_cl(clFinish(session.queue) | clReleaseEvent(event) | clReleaseMemObject(buffer));
	assert_eventually(device->busy_ns > busy_ns);
	session_close(&session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_buffer_is_filled),
		cmocka_unit_test(a_buffer_is_copied),
		cmocka_unit_test(a_buffer_is_copied_within_itself),
		cmocka_unit_test(rows_are_copied),
		cmocka_unit_test(planes_are_copied),
		cmocka_unit_test(an_image_is_filled),
		cmocka_unit_test(an_image_is_copied),
		cmocka_unit_test(an_image_is_copied_to_a_buffer),
		cmocka_unit_test(a_buffer_is_copied_to_an_image),
		cmocka_unit_test(a_migration_is_counted),
		cmocka_unit_test(an_overlap_is_refused),
		cmocka_unit_test(a_fill_past_the_end_is_refused),
		cmocka_unit_test(a_fill_of_an_odd_size_is_refused),
		cmocka_unit_test(shared_virtual_memory_is_filled_and_copied),
		cmocka_unit_test(a_job_in_debt_has_its_fills_held_and_charged),
	};

	rig_start("5");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
