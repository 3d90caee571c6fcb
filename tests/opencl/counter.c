#include "tests/opencl/counter.h"

const struct grid counter_grid = { 1, { 0 }, { COUNTER_ITEMS, 1, 1 }, { 8, 1, 1 } };

struct counter counter_open(enum side side, cl_command_queue_properties queue_flags, const char *name)
{
	struct counter counter = { .session = session_open(side, queue_flags) };
	char options[64];

	snprintf(options, sizeof(options), "-DNAME=%s", name);
	counter.program =
		session_build(&counter.session,
			      "kernel void NAME(global uint *out, uint factor, uint addend)\n"
			      "{ out[get_global_id(0)] = out[get_global_id(0)] * factor + addend; }",
			      options);
	counter.kernel = session_kernel(&counter.session, counter.program, name);
	counter.buffer = session_zeroed_buffer(&counter.session, COUNTER_ITEMS);
	counter_set(&counter, counter.kernel, 1, 1);
	return counter;
}

void counter_close(const struct counter *counter)
{
	assert_cl(CALL(&counter->session, clReleaseKernel, counter->kernel));
	assert_cl(CALL(&counter->session, clReleaseProgram, counter->program));
	assert_cl(CALL(&counter->session, clReleaseMemObject, counter->buffer));
	session_close(&counter->session);
}

void counter_set(const struct counter *counter, cl_kernel kernel, cl_uint factor, cl_uint addend)
{
	assert_cl(CALL(&counter->session, clSetKernelArg, kernel, 0, sizeof(cl_mem), &counter->buffer));
	assert_cl(CALL(&counter->session, clSetKernelArg, kernel, 1, sizeof(factor), &factor));
	assert_cl(CALL(&counter->session, clSetKernelArg, kernel, 2, sizeof(addend), &addend));
}

cl_int counter_launch(const struct counter *counter, cl_event after, cl_event *event)
{
	return CALL(&counter->session, clEnqueueNDRangeKernel, counter->session.queue, counter->kernel, 1,
		    NULL, counter_grid.global, counter_grid.local, after ? 1 : 0, after ? &after : NULL,
		    event);
}

void assert_counter_is(const struct counter *counter, cl_uint expected)
{
	AUTO_FREE cl_uint *got = session_read(&counter->session, counter->buffer, COUNTER_ITEMS);

	for (size_t i = 0; i < COUNTER_ITEMS; i++)
		assert_int_equal(got[i], expected);
}

cl_int status_of(cl_event event)
{
	cl_int status;

	assert_cl(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, NULL));
	return status;
}
