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
	const uint32_t index = spy->started_entries++;

	(void)status;
	if (index < SPY_LAUNCHES)
		spy->entries[index] = (struct spy_entry){
			timestamp(event, CL_PROFILING_COMMAND_SUBMIT),
			timestamp(event, CL_PROFILING_COMMAND_START),
			timestamp(event, CL_PROFILING_COMMAND_END),
			(uintptr_t)items,
		};
	spy->finished_entries++;
}

static cl_int launch(LAUNCH_PARAMETERS)
{
	uintptr_t items = 1;
	cl_event own;
	const cl_int error = below.clEnqueueNDRangeKernel(queue, kernel, work_dim, offset, global, local,
							  wait_count, wait_list, &own);

	if (error)
		return error;
	for (cl_uint d = 0; global && d < work_dim; d++)
		items *= global[d];
	if (!is_probe_kernel(kernel)) {
		spy->enqueued++;
		below.clSetEventCallback(own, CL_COMPLETE, on_complete,
					 (void *)items); /* NOLINT(*-int-to-ptr) */
	}
	if (event)
		*event = own;
	else
		below.clReleaseEvent(own);
	return CL_SUCCESS;
}

void test_layer_install(cl_icd_dispatch *table)
{
	spy = map_shared_file(getenv("SPY_FILE") ?: "SPY_FILE is not set/", sizeof(*spy));
	table->clEnqueueNDRangeKernel = launch;
}
