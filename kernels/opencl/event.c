#include "kernels/opencl/event.h"

#include "kernels/core/worker.h"
#include "kernels/opencl/hold.h"

typedef void (*event_callback)(cl_event, cl_int, void *);

struct callback {
	cl_event handle;	     /* retained */
	struct sliced_event *sliced; /* held, if the event is a sliced launch's */
	event_callback run;
	void *user_data;
	cl_int trigger;
};

struct user_event {
	struct object object;
	_Atomic bool set;
};

static _Atomic unsigned pending_user_events;
static _Atomic bool failed_user_event;
/*
 * Set while a thread runs a callback. A thread-local variable would link the layer to the dynamic loader too.
 */
static pthread_key_t running_callback;

cl_int event_status(cl_event event)
{
	cl_int status;

	return driver.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, NULL)
		       ?: status;
}

cl_int event_outcome(const struct device *device, cl_event event)
{
	const cl_int status = event_status(event);

	/* Intel's CPU runtime calls a failed command complete, and only a wait tells. */
	return status == CL_COMPLETE && device->runtime == RUNTIME_OTHER ? driver.clWaitForEvents(1, &event)
									 : status;
}

bool event_in_callback(void)
{
	return pthread_getspecific(running_callback);
}

struct span event_span(cl_event event)
{
	cl_ulong start_ns, end_ns;

	if (driver.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start_ns), &start_ns,
					   NULL) ||
	    driver.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end_ns), &end_ns, NULL))
		return (struct span){ 0 };
	return (struct span){ start_ns, end_ns };
}

static void wake_worker(cl_event event, cl_int status, void *completed)
{
	(void)event, (void)status;
	if (completed)
		*(_Atomic bool *)completed = true;
	worker_wake();
}

void event_wake_worker(cl_event event, _Atomic bool *completed)
{
	driver.clSetEventCallback(event, CL_COMPLETE, wake_worker, (void *)completed);
}

bool event_allows_building(const struct device *device)
{
	return device->runtime != RUNTIME_OTHER || !event_in_callback();
}

bool user_event_is_pending(void)
{
	return pending_user_events > 0;
}

bool user_event_has_failed(void)
{
	return failed_user_event;
}

static void settle_user_event(struct user_event *event)
{
	if (event && !atomic_exchange(&event->set, true))
		pending_user_events--;
}

static void destroy_user_event(void *record)
{
	settle_user_event(record);
	free(record);
}

static cl_event create_user_event(cl_context context, cl_int *error_ret)
{
	cl_event handle = driver.clCreateUserEvent(context, error_ret);
	struct user_event *event = handle ? calloc(1, sizeof(*event)) : NULL;

	if (event) {
		pending_user_events++;
		object_add(&event->object, OBJECT_USER_EVENT, handle, destroy_user_event);
	}
	return handle;
}

static cl_int set_user_event(cl_event handle, cl_int status)
{
	if (status < CL_COMPLETE)
		failed_user_event = true;
	if (status <= CL_COMPLETE)
		settle_user_event(object_find(OBJECT_USER_EVENT, handle));
	return driver.clSetUserEventStatus(handle, status);
}

static void destroy_sliced_event(void *record)
{
	struct sliced_event *event = record;

	driver.clReleaseEvent(event->marker);
	free(event);
}

struct sliced_event *sliced_event_add(cl_event handle, cl_event marker)
{
	struct sliced_event *event = calloc(1, sizeof(*event));

	if (event) {
		event->handle = handle;
		event->marker = marker;
		driver.clRetainEvent(marker);
		object_add(&event->object, OBJECT_SLICED_EVENT, handle, destroy_sliced_event);
	}
	return event;
}

/* Returns a held record, or NULL. */
static struct queue *hold_queue_of(cl_event handle)
{
	cl_command_queue queue_handle = NULL;

	driver.clGetEventInfo(handle, CL_EVENT_COMMAND_QUEUE, sizeof(queue_handle), &queue_handle, NULL);
	return object_hold_handle(OBJECT_QUEUE, queue_handle);
}

cl_int event_failure(cl_event handle)
{
	if (!queue_any_slice_failed())
		return CL_SUCCESS;

	const struct sliced_event *sliced = object_find(OBJECT_SLICED_EVENT, handle);
	struct queue *queue = hold_queue_of(handle);
	const cl_int failure = queue_failure(queue);

	object_drop(queue);
	return sliced && sliced->failure ? sliced->failure : failure;
}

static void free_callback(struct callback *callback)
{
	object_drop(callback->sliced);
	driver.clReleaseEvent(callback->handle);
	free(callback);
}

static void on_driver_callback(cl_event source, cl_int status, void *data)
{
	struct callback *callback = data;

	(void)source;
	if (status == CL_COMPLETE)
		status = callback->trigger == CL_COMPLETE ? event_failure(callback->handle)
							  : callback->trigger;
	const void *outer = pthread_getspecific(running_callback);
	pthread_setspecific(running_callback, callback);
	callback->run(callback->handle, status, callback->user_data);
	pthread_setspecific(running_callback, outer);
	free_callback(callback);
}

static cl_int set_callback(cl_event handle, cl_int trigger, event_callback run, void *user_data)
{
	struct sliced_event *sliced = object_find(OBJECT_SLICED_EVENT, handle);
	/* The last slice starts long after the launch has. The marker is what completes at that time. */
	const bool on_marker = sliced && (trigger == CL_RUNNING || trigger == CL_SUBMITTED);

	if (!run || driver.clRetainEvent(handle) != CL_SUCCESS)
		return driver.clSetEventCallback(handle, trigger, run, user_data);
	struct callback *callback = malloc(sizeof(*callback));
	if (!callback) {
		driver.clReleaseEvent(handle);
		return CL_OUT_OF_HOST_MEMORY;
	}

	*callback = (struct callback){ handle, object_hold(sliced), run, user_data, trigger };
	const cl_int error =
		trigger == CL_COMPLETE || on_marker
			? hold_set_callback(on_marker ? sliced->marker : handle, on_driver_callback, callback)
			: driver.clSetEventCallback(handle, trigger, on_driver_callback, callback);
	if (error)
		free_callback(callback);
	return error;
}

static cl_int get_event_info(cl_event handle, cl_event_info name, size_t size, void *value, size_t *size_ret)
{
	const cl_int error = driver.clGetEventInfo(handle, name, size, value, size_ret);
	cl_int *status = value;

	if (error || !value || name != CL_EVENT_COMMAND_EXECUTION_STATUS)
		return error;
	const struct sliced_event *sliced =
		*status > CL_RUNNING ? object_find(OBJECT_SLICED_EVENT, handle) : NULL;
	if (sliced && event_status(sliced->marker) == CL_COMPLETE)
		*status = CL_RUNNING;
	else if (*status == CL_COMPLETE)
		*status = event_failure(handle);
	return CL_SUCCESS;
}

static bool profiling_is_hidden(cl_event handle)
{
	struct queue *queue = hold_queue_of(handle);
	const bool hidden = queue && queue->hides_profiling;

	object_drop(queue);
	return hidden;
}

static cl_int get_profiling_info(cl_event handle, cl_profiling_info name, size_t size, void *value,
				 size_t *size_ret)
{
	if (profiling_is_hidden(handle))
		return CL_PROFILING_INFO_NOT_AVAILABLE;

	const cl_int error = driver.clGetEventProfilingInfo(handle, name, size, value, size_ret);
	const struct sliced_event *event = !error && value ? object_find(OBJECT_SLICED_EVENT, handle) : NULL;
	cl_ulong *time_ns = value;

	if (event && event->start_ns && name == CL_PROFILING_COMMAND_START)
		*time_ns = event->start_ns;
	if (event && event->start_ns && name <= CL_PROFILING_COMMAND_SUBMIT)
		*time_ns = MIN(*time_ns, event->submit_ns);
	return error;
}

static cl_int retain_event(cl_event handle)
{
	object_hold_handle(OBJECT_SLICED_EVENT, handle);
	object_hold_handle(OBJECT_USER_EVENT, handle);
	return driver.clRetainEvent(handle);
}

static cl_int release_event(cl_event handle)
{
	object_drop_handle(OBJECT_SLICED_EVENT, handle);
	object_drop_handle(OBJECT_USER_EVENT, handle);
	return driver.clReleaseEvent(handle);
}

void event_install(cl_icd_dispatch *table)
{
	pthread_key_create(&running_callback, NULL);
	table->clCreateUserEvent = create_user_event;
	table->clSetUserEventStatus = set_user_event;
	table->clSetEventCallback = set_callback;
	table->clGetEventInfo = get_event_info;
	table->clGetEventProfilingInfo = get_profiling_info;
	table->clRetainEvent = retain_event;
	table->clReleaseEvent = release_event;
}
