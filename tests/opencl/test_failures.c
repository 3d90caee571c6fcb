/* Slices that the driver refuses or fails. Half a result never passes as success. */
#include "tests/opencl/counter.h"

/* The last slice is enqueued first, so this is the second of the middle ones. */
#define A_MIDDLE_SLICE 3

static void note_status(cl_event event, cl_int status, void *seen)
{
	(void)event;
	*(_Atomic cl_int *)seen = status;
}

static void check_wait(_Atomic int *fault, const char *name)
{
	const struct counter counter = counter_open(LAYERED, 0, name);
	_Atomic cl_int called_with = CL_QUEUED;
	cl_event event;

	rig_stderr_begin();
	*fault = A_MIDDLE_SLICE;
	assert_cl(counter_launch(&counter, NULL, &event));
	assert_cl(clSetEventCallback(event, CL_COMPLETE, note_status, &called_with));
	const cl_int waited = clWaitForEvents(1, &event);
	AUTO_FREE char *messages = rig_stderr_end();

	assert_int_equal(*fault, 0);
	assert_int_equal(waited, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
	assert_true(status_of(event) < 0);
	assert_eventually(atomic_load(&called_with) < 0);
	assert_int_equal(occurrences(messages, name), 1);
	clReleaseEvent(event);
	counter_close(&counter);
}

TEST(a_refused_slice_fails_the_wait_the_event_and_the_callback)
{
	check_wait(&rig.quirks->refuse_launch, "refused_slice");
}

TEST(a_failed_slice_fails_the_wait_the_event_and_the_callback)
{
	check_wait(&rig.quirks->fail_launch, "failed_slice");
}

TEST(a_failed_slice_fails_finish_and_blocking_reads_until_the_next_launch)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	cl_command_queue queue = counter.session.queue;
	cl_uint word;
	cl_int error;

	rig.quirks->fail_launch = A_MIDDLE_SLICE;
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_int_not_equal(clFinish(queue), CL_SUCCESS);
	assert_int_not_equal(
		clEnqueueReadBuffer(queue, counter.buffer, CL_TRUE, 0, sizeof(word), &word, 0, NULL, NULL),
		CL_SUCCESS);

	counter_set(&counter, counter.kernel, 0, 9);
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_counter_is(&counter, 9);

	rig.quirks->refuse_launch = A_MIDDLE_SLICE;
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_null(clEnqueueMapBuffer(queue, counter.buffer, CL_TRUE, CL_MAP_READ, 0, sizeof(word), 0, NULL,
				       NULL, &error));
	assert_int_not_equal(error, CL_SUCCESS);
	counter_close(&counter);
}

TEST(a_read_that_does_not_block_shows_the_failure_in_its_event_and_callback)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	_Atomic cl_int called_with = CL_QUEUED;
	cl_event read;
	cl_uint word;

	rig.quirks->refuse_launch = A_MIDDLE_SLICE;
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_cl(clEnqueueReadBuffer(counter.session.queue, counter.buffer, CL_FALSE, 0, sizeof(word), &word,
				      0, NULL, &read));
	assert_cl(clSetEventCallback(read, CL_COMPLETE, note_status, &called_with) |
		  clFlush(counter.session.queue));
	assert_eventually(atomic_load(&called_with) != CL_QUEUED);
	assert_int_equal(called_with, CL_OUT_OF_RESOURCES);
	assert_eventually(status_of(read) == CL_OUT_OF_RESOURCES);
	clReleaseEvent(read);
	counter_close(&counter);
}

TEST(a_later_launch_does_not_hide_a_failure_that_was_never_told)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	const uint64_t slices = rig.page->slices;

	rig.quirks->refuse_launch = A_MIDDLE_SLICE;
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_eventually(rig.page->slices == slices + 2); /* the first and the last */
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_int_not_equal(clFinish(counter.session.queue), CL_SUCCESS);
	counter_close(&counter);
}

TEST(a_launch_whose_last_slice_is_refused_runs_whole)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");

	rig.quirks->refuse_launch = 1;
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_counter_is(&counter, 1);
	assert_int_equal(launches_with(WHOLE_REFUSED), 1);
	counter_close(&counter);
}

enum hearer {
	A_CALLBACK,
	ANOTHER_QUEUE,
	A_LATER_QUEUE,
	AN_EVENT_WAIT,
	AN_EVENT_QUERY,
	HEARER_COUNT,
};

static void fail_a_launch_and_let_hear(const struct counter *counter, enum hearer hearer)
{
	cl_command_queue other = clCreateCommandQueue(counter->session.context, rig.device, 0, NULL);
	_Atomic cl_int called_with = CL_QUEUED;
	cl_event event;
	cl_uint word;

	rig.quirks->refuse_launch = A_MIDDLE_SLICE;
	assert_cl(counter_launch(counter, NULL, &event));
	if (hearer == A_CALLBACK) {
		assert_cl(clSetEventCallback(event, CL_COMPLETE, note_status, &called_with));
		assert_eventually(atomic_load(&called_with) < 0);
	} else if (hearer == AN_EVENT_WAIT) {
		assert_int_not_equal(clWaitForEvents(1, &event), CL_SUCCESS);
	} else if (hearer != ANOTHER_QUEUE) {
		assert_eventually(status_of(event) < 0);
	}
	if (hearer == A_LATER_QUEUE) {
		assert_cl(clReleaseCommandQueue(other));
		other = clCreateCommandQueue(counter->session.context, rig.device, 0, NULL);
	}
	if (hearer == ANOTHER_QUEUE || hearer == A_LATER_QUEUE)
		assert_int_not_equal(clEnqueueReadBuffer(other, counter->buffer, CL_TRUE, 0, sizeof(word),
							 &word, 1, &event, NULL),
				     CL_SUCCESS);
	assert_cl(clReleaseEvent(event) | clReleaseCommandQueue(other));
}

TEST(a_queue_hears_of_its_own_failure_whoever_heard_first)
{
	for (enum hearer hearer = 0; hearer < HEARER_COUNT; hearer++) {
		const struct counter counter = counter_open(LAYERED, 0, "k");

		fail_a_launch_and_let_hear(&counter, hearer);
		assert_cl(counter_launch(&counter, NULL, NULL));
		assert_int_not_equal(clFinish(counter.session.queue), CL_SUCCESS);
		assert_cl(counter_launch(&counter, NULL, NULL) | clFinish(counter.session.queue));
		counter_close(&counter);
	}
}

TEST(a_refused_part_of_a_fill_fails_the_queue)
{
	const struct session session = session_open(LAYERED, 0);
	cl_mem buffer = session_zeroed_buffer(&session, 1 << 20);

	rig.quirks->refuse_fill = A_MIDDLE_SLICE;
	assert_cl(clEnqueueFillBuffer(session.queue, buffer, "x", 1, 0, 4 << 20, 0, NULL, NULL));
	assert_int_not_equal(clFinish(session.queue), CL_SUCCESS);
	assert_cl(clReleaseMemObject(buffer));
	session_close(&session);
}

TEST(an_ignored_error_is_reported_once_for_each_kernel_unless_it_is_an_autotuners)
{
	const struct counter tuned = counter_open(LAYERED, 0, "tuned"),
			     other = counter_open(LAYERED, 0, "unset");
	const struct grid too_wide = { 1, { 0 }, { 1 << 22 }, { 1 << 20 } };
	cl_kernel unset = session_kernel(&other.session, other.program, "unset");

	rig_stderr_begin();
	for (int i = 0; i < 3; i++) {
		assert_int_not_equal(session_launch(&tuned.session, tuned.kernel, &too_wide, NULL),
				     CL_SUCCESS);
		session_launch(&other.session, unset, &counter_grid, NULL);
	}
	AUTO_FREE char *messages = rig_stderr_end();
	assert_int_equal(occurrences(messages, "kernel tuned"), 0);
	assert_int_equal(occurrences(messages, "kernel unset with CL_INVALID_KERNEL_ARGS"), 1);
	assert_cl(clReleaseKernel(unset));
	counter_close(&tuned);
	counter_close(&other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refused_slice_fails_the_wait_the_event_and_the_callback),
		cmocka_unit_test(a_failed_slice_fails_the_wait_the_event_and_the_callback),
		cmocka_unit_test(a_failed_slice_fails_finish_and_blocking_reads_until_the_next_launch),
		cmocka_unit_test(a_read_that_does_not_block_shows_the_failure_in_its_event_and_callback),
		cmocka_unit_test(a_later_launch_does_not_hide_a_failure_that_was_never_told),
		cmocka_unit_test(a_launch_whose_last_slice_is_refused_runs_whole),
		cmocka_unit_test(a_queue_hears_of_its_own_failure_whoever_heard_first),
		cmocka_unit_test(a_refused_part_of_a_fill_fails_the_queue),
		cmocka_unit_test(
			an_ignored_error_is_reported_once_for_each_kernel_unless_it_is_an_autotuners),
	};

	rig_start("6");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
