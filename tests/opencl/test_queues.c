/* Order, events, errors and threads, with every launch sliced. */
#include "tests/opencl/counter.h"

#include <pthread.h>

#define SLICES 4
#define THREADS 4
#define LAUNCHES_PER_THREAD 25

TEST(arguments_are_those_at_the_time_of_the_call)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	cl_event hold = clCreateUserEvent(counter.session.context, NULL);
	const uint32_t seen = rig.spy->enqueued;
	cl_uint expected = 0;

	for (cl_uint i = 0; i < 20; i++) {
		counter_set(&counter, counter.kernel, 3, i);
		assert_cl(counter_launch(&counter, i == 0 ? hold : NULL, NULL));
		expected = expected * 3 + i;
	}
	assert_cl(clSetUserEventStatus(hold, CL_COMPLETE));
	assert_counter_is(&counter, expected);
	assert_int_equal(rig.spy->enqueued - seen, 20 * SLICES);
	clReleaseEvent(hold);
	counter_close(&counter);
}

TEST(local_null_and_released_arguments_reach_every_slice)
{
	const struct session session = session_open(LAYERED, 0);
	cl_program program = session_build(
		&session,
		"kernel void k(global uint *out, global uint *in, global uint *none, local uint *shared, uint4 v) {\n"
		"  shared[get_local_id(0)] = in[get_global_id(0)] + v.w; barrier(CLK_LOCAL_MEM_FENCE);\n"
		"  out[get_global_id(0)] = shared[7 - get_local_id(0)] + (none ? 100 : 1); }",
		NULL);
	cl_kernel kernel = session_kernel(&session, program, "k");
	cl_mem out = session_zeroed_buffer(&session, COUNTER_ITEMS),
	       in = session_zeroed_buffer(&session, COUNTER_ITEMS);
	cl_event hold = clCreateUserEvent(session.context, NULL);
	const uint64_t sliced = launches_with(VERDICT_SLICED);

	assert_cl(clSetKernelArg(kernel, 0, sizeof(out), &out) | clSetKernelArg(kernel, 1, sizeof(in), &in) |
		  clSetKernelArg(kernel, 2, sizeof(cl_mem), NULL) | clSetKernelArg(kernel, 3, 32, NULL) |
		  clSetKernelArg(kernel, 4, sizeof(cl_uint4), &(cl_uint4){ { 0, 0, 0, 6 } }));
	assert_cl(clEnqueueNDRangeKernel(session.queue, kernel, 1, NULL, counter_grid.global,
					 counter_grid.local, 1, &hold, NULL));
	assert_cl(clReleaseMemObject(in) | clReleaseKernel(kernel) | clReleaseProgram(program));
	assert_cl(clSetUserEventStatus(hold, CL_COMPLETE));

	AUTO_FREE cl_uint *got = session_read(&session, out, COUNTER_ITEMS);
	for (size_t i = 0; i < COUNTER_ITEMS; i++)
		assert_int_equal(got[i], 7);
	assert_int_equal(launches_with(VERDICT_SLICED), sliced + 1);
	clReleaseEvent(hold);
	clReleaseMemObject(out);
	session_close(&session);
}

static void note_destruction(cl_mem memory, void *destroyed)
{
	(void)memory;
	*(_Atomic bool *)destroyed = true;
}

TEST(an_image_reaches_every_slice_and_no_slice_keeps_a_buffer_alive)
{
	const struct session session = session_open(LAYERED, 0);
	cl_program program = session_build(
		&session,
		"kernel void k(global uint *out, read_only image2d_t in) { out[get_global_id(0)] = read_imageui(in, (int2)(0, 0)).y; }",
		NULL);
	const cl_image_desc shape = { .image_type = CL_MEM_OBJECT_IMAGE2D,
				      .image_width = 1,
				      .image_height = 1 };
	cl_mem image = clCreateImage(session.context, CL_MEM_COPY_HOST_PTR,
				     &(cl_image_format){ CL_RGBA, CL_UNSIGNED_INT8 }, &shape,
				     (cl_uchar[]){ 6, 7, 8, 9 }, NULL);
	cl_mem out = session_zeroed_buffer(&session, COUNTER_ITEMS);
	cl_kernel kernel = session_kernel(&session, program, "k");
	const uint64_t sliced = launches_with(VERDICT_SLICED);
	static _Atomic bool destroyed;

	assert_cl(clSetKernelArg(kernel, 0, sizeof(out), &out) |
		  clSetKernelArg(kernel, 1, sizeof(image), &image));
	assert_cl(session_launch(&session, kernel, &counter_grid, NULL));
	AUTO_FREE cl_uint *got = session_read(&session, out, COUNTER_ITEMS);
	for (size_t i = 0; i < COUNTER_ITEMS; i++)
		assert_int_equal(got[i], 7);
	assert_int_equal(launches_with(VERDICT_SLICED), sliced + 1);

	assert_cl(clSetMemObjectDestructorCallback(out, note_destruction, &destroyed));
	assert_cl(clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL) | clReleaseMemObject(out));
	/* A runtime may keep its last commands until their queue is gone. */
	assert_cl(clReleaseCommandQueue(session.queue));
	assert_eventually(atomic_load(&destroyed));
	assert_cl(clReleaseKernel(kernel) | clReleaseProgram(program) | clReleaseMemObject(image) |
		  clReleaseContext(session.context));
}

TEST(shared_virtual_memory_and_cloned_kernels_are_sliced)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	cl_command_queue queue = counter.session.queue;
	const size_t size = COUNTER_ITEMS * sizeof(cl_uint);
	const uint64_t sliced = launches_with(VERDICT_SLICED);
	cl_device_svm_capabilities capabilities = 0;

	clGetDeviceInfo(rig.device, CL_DEVICE_SVM_CAPABILITIES, sizeof(capabilities), &capabilities, NULL);
	if (!capabilities) {
		counter_close(&counter);
		skip();
	}
	cl_uint *svm = clSVMAlloc(counter.session.context, CL_MEM_READ_WRITE, size, 0);
	assert_cl(clEnqueueSVMMemFill(queue, svm, &(cl_uint){ 4 }, sizeof(cl_uint), size, 0, NULL, NULL));
	assert_cl(clSetKernelArgSVMPointer(counter.kernel, 0, svm));
	assert_cl(clSetKernelExecInfo(counter.kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(svm), &svm));
	cl_kernel clone = clCloneKernel(counter.kernel, NULL);
	assert_cl(session_launch(&counter.session, clone, &counter_grid, NULL));
	assert_cl(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, svm, size, 0, NULL, NULL));
	for (size_t i = 0; i < COUNTER_ITEMS; i++)
		assert_int_equal(svm[i], 5);
	assert_int_equal(launches_with(VERDICT_SLICED), sliced + 1);
	assert_cl(clEnqueueSVMUnmap(queue, svm, 0, NULL, NULL) | clFinish(queue));
	clReleaseKernel(clone);
	clSVMFree(counter.session.context, svm);
	counter_close(&counter);
}

TEST(a_launch_held_by_a_user_event_holds_up_no_other)
{
	/* Intel's GPU runtime and rusticl keep even such a queue in order, with or without the layer. */
	if (!rig_runtime_is("Portable"))
		skip();
	const struct counter counter = counter_open(LAYERED, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, "k");
	cl_event hold = clCreateUserEvent(counter.session.context, NULL), held, free_to_run;

	counter_set(&counter, counter.kernel, 10, 0);
	assert_cl(counter_launch(&counter, hold, &held));
	counter_set(&counter, counter.kernel, 1, 7);
	assert_cl(counter_launch(&counter, NULL, &free_to_run));
	assert_cl(clWaitForEvents(1, &free_to_run));
	assert_true(status_of(held) > CL_RUNNING);
	assert_cl(clSetUserEventStatus(hold, CL_COMPLETE));
	assert_cl(clFinish(counter.session.queue));
	assert_counter_is(&counter, 70);
	assert_cl(clReleaseEvent(hold) | clReleaseEvent(held) | clReleaseEvent(free_to_run));
	counter_close(&counter);
}

TEST(barriers_and_wait_lists_order_an_out_of_order_queue)
{
	const struct counter counter = counter_open(LAYERED, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, "k");
	cl_event last = NULL;
	cl_uint expected = 0;

	for (cl_uint i = 0; i < 40; i++) {
		cl_event next;

		counter_set(&counter, counter.kernel, 3, i);
		if (i % 4 == 1)
			assert_cl(clEnqueueBarrierWithWaitList(counter.session.queue, 0, NULL, NULL));
		assert_cl(counter_launch(&counter, i % 4 == 1 ? NULL : last, &next));
		if (last)
			clReleaseEvent(last);
		last = next;
		expected = expected * 3 + i;
	}
	assert_cl(clWaitForEvents(1, &last));
	clReleaseEvent(last);
	assert_counter_is(&counter, expected);
	counter_close(&counter);
}

TEST(a_failed_user_event_fails_the_launch_and_runs_none_of_it)
{
	struct counter counter = counter_open(LAYERED, 0, "k");
	cl_event hold = clCreateUserEvent(counter.session.context, NULL), event;

	rig_stderr_begin();
	assert_cl(counter_launch(&counter, hold, &event));
	assert_cl(clSetUserEventStatus(hold, -1));
	assert_eventually(status_of(event) <= CL_COMPLETE);
	assert_true(status_of(event) < 0 || clWaitForEvents(1, &event) != CL_SUCCESS);
	AUTO_FREE char *messages = rig_stderr_end();
	assert_string_equal(messages, "");

	clReleaseCommandQueue(counter.session.queue);
	counter.session.queue = clCreateCommandQueue(counter.session.context, rig.device, 0, NULL);
	assert_counter_is(&counter, 0);
	assert_cl(clReleaseEvent(hold) | clReleaseEvent(event));
	counter_close(&counter);
}

static void collect_errors(enum side side, cl_int errors[4])
{
	const struct counter counter = counter_open(side, 0, "k");
	const struct session *session = &counter.session;
	cl_kernel unset = session_kernel(session, counter.program, "k");

	errors[0] = session_launch(session, unset, &counter_grid, NULL);
	errors[1] = session_launch(session, counter.kernel,
				   &(struct grid){ 1, { 0 }, { 1 << 22 }, { 1 << 20 } }, NULL);
	errors[2] = session_launch(session, counter.kernel, &(struct grid){ 1, { 0 }, { 100 }, { 8 } }, NULL);
	errors[3] = session_launch(session, counter.kernel, &(struct grid){ 0, { 0 }, { 64 }, { 8 } }, NULL);
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_counter_is(&counter, 1);
	CALL(session, clReleaseKernel, unset);
	counter_close(&counter);
}

TEST(bad_launches_get_the_drivers_own_errors)
{
	cl_int expected[4], got[4];

	collect_errors(NATIVE, expected);
	collect_errors(LAYERED, got);
	for (size_t i = 0; i < ARRAY_SIZE(got); i++) {
		assert_int_not_equal(expected[i], CL_SUCCESS);
		assert_int_equal(got[i], expected[i]);
	}
}

TEST(profiling_stays_off_unless_the_program_asks)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	const cl_queue_properties asked[] = { CL_QUEUE_PROPERTIES, 0, 0 };
	cl_queue_properties shown[8];
	cl_command_queue_properties flags;
	cl_command_type type;
	cl_event event;
	cl_ulong time;
	size_t size;

	assert_cl(counter_launch(&counter, NULL, &event));
	assert_cl(clWaitForEvents(1, &event));
	/* rusticl answers by itself, asked or not. */
	assert_true(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(time), &time, NULL) ==
			    CL_PROFILING_INFO_NOT_AVAILABLE ||
		    rig_runtime_is("rusticl"));
	assert_cl(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof(type), &type, NULL));
	assert_int_equal(type, CL_COMMAND_NDRANGE_KERNEL);
	assert_cl(clGetCommandQueueInfo(counter.session.queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags,
					NULL));
	assert_int_equal(flags, 0);

	cl_command_queue queue =
		clCreateCommandQueueWithProperties(counter.session.context, rig.device, asked, NULL);
	assert_cl(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof(shown), shown, &size));
	assert_int_equal(size, sizeof(asked));
	assert_memory_equal(shown, asked, size);
	assert_cl(clReleaseCommandQueue(queue) | clReleaseEvent(event));
	counter_close(&counter);
}

TEST(the_layer_keeps_nothing_of_a_released_context)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	cl_context context = counter.session.context;
	cl_uint references = 0;
	cl_event event;

	assert_cl(clRetainContext(context));
	assert_cl(counter_launch(&counter, NULL, &event));
	assert_cl(clReleaseEvent(event));
	assert_counter_is(&counter, 1);
	counter_close(&counter);
	assert_eventually(!clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof(references),
					    &references, NULL) &&
			  references == 1);
	clReleaseContext(context);
}

struct relay {
	const struct counter *counter;
	cl_kernel kernel;
	_Atomic cl_int result;
};

static void launch_from_callback(cl_event event, cl_int status, void *data)
{
	struct relay *relay = data;

	(void)event, (void)status;
	relay->result = session_launch(&relay->counter->session, relay->kernel,
				       &(struct grid){ 1, { 0 }, { COUNTER_ITEMS, 1, 1 }, { 0 } }, NULL);
}

/* With one runtime thread, the local-size probe cannot run until the callback returns. */
TEST(a_callback_may_launch_with_a_local_size_left_to_the_runtime)
{
	const struct counter counter = counter_open(LAYERED, 0, "k");
	cl_program program = session_build(
		&counter.session,
		"kernel void k(global uint *out) { out[get_global_id(0)] += get_local_size(1); }", NULL);
	struct relay relay = { &counter, session_kernel(&counter.session, program, "k"), 1 };
	cl_event hold = clCreateUserEvent(counter.session.context, NULL), event;

	assert_cl(clSetKernelArg(relay.kernel, 0, sizeof(cl_mem), &counter.buffer));
	assert_cl(counter_launch(&counter, hold, &event));
	assert_cl(clSetEventCallback(event, CL_COMPLETE, launch_from_callback, &relay));
	assert_cl(clSetUserEventStatus(hold, CL_COMPLETE));
	assert_eventually(atomic_load(&relay.result) == CL_SUCCESS);
	assert_counter_is(&counter, 2);
	assert_cl(clReleaseEvent(hold) | clReleaseEvent(event));
	assert_cl(clReleaseKernel(relay.kernel) | clReleaseProgram(program));
	counter_close(&counter);
}

struct crew {
	struct counter counter;
	_Atomic unsigned torn_reads, errors;
};

static void *launch_and_read(void *data)
{
	struct crew *crew = data;
	const struct counter *counter = &crew->counter;
	cl_kernel kernel = clCreateKernel(counter->program, "k", NULL);
	cl_uint got[COUNTER_ITEMS];

	counter_set(counter, kernel, 1, 1);
	for (int i = 0; i < LAUNCHES_PER_THREAD; i++) {
		crew->errors += session_launch(&counter->session, kernel, &counter_grid, NULL) ||
				clEnqueueReadBuffer(counter->session.queue, counter->buffer, CL_TRUE, 0,
						    sizeof(got), got, 0, NULL, NULL);
		crew->torn_reads += memcmp(got, got + 1, sizeof(got) - sizeof(*got)) != 0;
	}
	clReleaseKernel(kernel);
	return NULL;
}

static void run_crews(struct crew *crews, size_t count)
{
	const uint64_t sliced = launches_with(VERDICT_SLICED);
	pthread_t threads[THREADS];

	for (size_t i = 0; i < count; i++)
		crews[i].counter = counter_open(LAYERED, 0, "k");
	for (size_t i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, launch_and_read, &crews[i % count]), 0);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (size_t i = 0; i < count; i++) {
		assert_int_equal(crews[i].errors + crews[i].torn_reads, 0);
		assert_counter_is(&crews[i].counter, LAUNCHES_PER_THREAD * THREADS / count);
		counter_close(&crews[i].counter);
	}
	assert_true(launches_with(VERDICT_SLICED) - sliced >= THREADS * (LAUNCHES_PER_THREAD - 1));
}

TEST(threads_on_one_queue_never_see_half_a_launch)
{
	run_crews((struct crew[1]){ 0 }, 1);
}

static cl_event counter_hold;

static void *launch_and_wait(void *data)
{
	const struct counter *counter = data;

	assert_cl(counter_launch(counter, counter_hold, NULL));
	return session_read(&counter->session, counter->buffer, COUNTER_ITEMS);
}

TEST(a_thread_that_waits_for_its_launch_does_not_make_anothers_run_whole)
{
	struct counter counter = counter_open(LAYERED, 0, "k");
	const uint64_t sliced = launches_with(VERDICT_SLICED);
	AUTO_FREE void *result = NULL;
	pthread_t thread;

	counter_hold = clCreateUserEvent(counter.session.context, NULL);
	assert_int_equal(pthread_create(&thread, NULL, launch_and_wait, &counter), 0);
	assert_eventually(launches_with(VERDICT_SLICED) == sliced + 1);
	sleep_ns(50 * NS_PER_MS);
	assert_cl(counter_launch(&counter, NULL, NULL));
	assert_cl(clSetUserEventStatus(counter_hold, CL_COMPLETE));
	pthread_join(thread, &result);
	assert_int_equal(launches_with(VERDICT_SLICED), sliced + 2);
	assert_counter_is(&counter, 2);
	clReleaseEvent(counter_hold);
	counter_close(&counter);
}

TEST(threads_on_queues_of_their_own_get_their_own_results)
{
	run_crews((struct crew[THREADS]){ 0 }, THREADS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments_are_those_at_the_time_of_the_call),
		cmocka_unit_test(local_null_and_released_arguments_reach_every_slice),
		cmocka_unit_test(an_image_reaches_every_slice_and_no_slice_keeps_a_buffer_alive),
		cmocka_unit_test(shared_virtual_memory_and_cloned_kernels_are_sliced),
		cmocka_unit_test(a_launch_held_by_a_user_event_holds_up_no_other),
		cmocka_unit_test(barriers_and_wait_lists_order_an_out_of_order_queue),
		cmocka_unit_test(a_failed_user_event_fails_the_launch_and_runs_none_of_it),
		cmocka_unit_test(bad_launches_get_the_drivers_own_errors),
		cmocka_unit_test(profiling_stays_off_unless_the_program_asks),
		cmocka_unit_test(the_layer_keeps_nothing_of_a_released_context),
		cmocka_unit_test(a_callback_may_launch_with_a_local_size_left_to_the_runtime),
		cmocka_unit_test(threads_on_one_queue_never_see_half_a_launch),
		cmocka_unit_test(a_thread_that_waits_for_its_launch_does_not_make_anothers_run_whole),
		cmocka_unit_test(threads_on_queues_of_their_own_get_their_own_results),
	};

	rig_start("4");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
