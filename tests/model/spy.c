/* A witness below gpunice, so that tests need not take its counters on trust. */
#include "tests/model/spy.h"
#include "tests/model/test_layer.h"

static struct spy_log *spy;

static uint64_t timestamp(cl_event event, cl_profiling_info name)
{
	cl_ulong ns = 0;

	below.clGetEventProfilingInfo(event, name, sizeof(ns), &ns, NULL);
	return ns;
}

static void on_complete(cl_event event, cl_int status, void *items)
{
	(void)status;
	spy_append(spy, (struct spy_entry){ .submit_ns = timestamp(event, CL_PROFILING_COMMAND_SUBMIT),
					    .start_ns = timestamp(event, CL_PROFILING_COMMAND_START),
					    .end_ns = timestamp(event, CL_PROFILING_COMMAND_END),
					    .items = (uintptr_t)items });
}

/* With no items, the command is one of gpunice's own checks. */
static cl_int watch(cl_int error, const cl_event *own, uintptr_t items, cl_event *event)
{
	if (error)
		return error;
	if (items > 0) {
		spy->enqueued++;
		below.clSetEventCallback(*own, CL_COMPLETE, on_complete,
					 (void *)items); /* NOLINT(*-int-to-ptr) */
	}
	if (event)
		*event = *own;
	else
		below.clReleaseEvent(*own);
	return CL_SUCCESS;
}

static cl_int launch(LAUNCH_PARAMETERS)
{
	cl_event own;
	const cl_int error = below.clEnqueueNDRangeKernel(queue, kernel, work_dim, offset, global, local,
							  wait_count, wait_list, &own);
	uintptr_t items = !error && !is_probe_kernel(kernel);

	for (cl_uint d = 0; items && global && d < work_dim; d++)
		items *= global[d];
	return watch(error, &own, items, event);
}

static cl_int fill(FILL_PARAMETERS)
{
	cl_event own;

	return watch(below.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, at, size, wait_count,
					       wait_list, &own),
		     &own, size > sizeof(cl_uint) ? size : 0, event);
}

static cl_int copy(COPY_PARAMETERS)
{
	cl_event own;

	return watch(
		below.clEnqueueCopyBuffer(queue, from, to, from_at, to_at, size, wait_count, wait_list, &own),
		&own, size, event);
}

void test_layer_install(cl_icd_dispatch *table)
{
	spy = map_shared_file(getenv("SPY_FILE") ?: "SPY_FILE is not set/", sizeof(*spy));
	table->clEnqueueNDRangeKernel = launch;
	table->clEnqueueFillBuffer = fill;
	table->clEnqueueCopyBuffer = copy;
}
