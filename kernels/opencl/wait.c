#include "kernels/opencl/wait.h"

#include "kernels/core/worker.h"
#include "kernels/opencl/hold.h"

#define FIRST_VENDOR_ERROR (-100)

/* What runtimes return once a launch has faulted or the GPU was reset. */
static bool means_device_fault(cl_int error)
{
	return error == CL_OUT_OF_RESOURCES || error == CL_INVALID_COMMAND_QUEUE ||
	       error < FIRST_VENDOR_ERROR;
}

cl_int wait_ended(struct queue *queue, cl_int error)
{
	worker_collect();
	/* A launch without an event shows its failure only here. The latest is the likeliest. */
	struct page_kernel *untracked = queue ? queue->last_untracked : NULL;
	if (untracked && means_device_fault(error))
		report_failure(untracked, error);
	if (untracked)
		queue->last_untracked = NULL;

	/*
	 * CL_OUT_OF_RESOURCES is the one error for a failure on the device that every such call may return.
	 */
	return queue_tell_failure(queue) != CL_SUCCESS && !error ? CL_OUT_OF_RESOURCES : error;
}

cl_int wait_for_command(cl_command_queue queue, cl_event event)
{
	worker_resume();
	driver.clFlush(queue);
	hold_sleep_for_events(1, &event);
	return driver.clWaitForEvents(1, &event);
}

static cl_int finish(cl_command_queue handle)
{
	struct queue *queue = object_find(OBJECT_QUEUE, handle);
	cl_event marker = NULL;

	worker_resume();
	if (queue && hold_may_block(queue) && driver.clFlush(handle) == CL_SUCCESS)
		hold_sleep_for_queue(queue);
	/* rusticl's clFinish waits only for commands that were not yet flushed, so give it one. */
	if (queue && queue->device->runtime == RUNTIME_RUSTICL &&
	    atomic_exchange(&queue->flushed_by_us, false))
		driver.clEnqueueMarkerWithWaitList(handle, 0, NULL, &marker);
	const cl_int error = driver.clFinish(handle);
	if (marker)
		driver.clReleaseEvent(marker);
	return wait_ended(queue, error);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
	worker_resume();
	hold_sleep_for_events(count, events);
	cl_int error = driver.clWaitForEvents(count, events);
	const bool waited = events && (!error || error == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);

	worker_collect();
	for (cl_uint i = 0; waited && i < count; i++)
		if (event_failure(events[i]) != CL_SUCCESS)
			error = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
	return error;
}

void wait_install(cl_icd_dispatch *table)
{
	table->clFinish = finish;
	table->clWaitForEvents = wait_for_events;
}
