/*
 * Events. The program gets the event of a launch's last slice, which is made to answer for the whole.
 * Its user events are counted, since work that waits for one is not on the device.
 */
#pragma once

#include "kernels/opencl/device.h"

struct sliced_event {
	struct object object;
	cl_event handle;
	cl_event marker;		      /* completes when the launch may start */
	_Atomic cl_ulong submit_ns, start_ns; /* of the first slice, on the device's clock */
	_Atomic cl_int failure;
};

/* The record starts with the program's reference. NULL when out of memory. */
struct sliced_event *sliced_event_add(cl_event handle, cl_event marker);

/* The error of a failed slice that the program must get in place of this event's success, if any. */
cl_int event_failure(cl_event handle);

/* The execution status. An event that cannot be asked counts as failed. */
cl_int event_status(cl_event event);

/* The same, where a failure must not be missed. */
cl_int event_outcome(const struct device *device, cl_event event);

bool event_in_callback(void);

/* A build in a callback is undefined, and makes Intel's CPU runtime lose commands. The known runtimes bear
 * it. */
bool event_allows_building(const struct device *device);

bool user_event_is_pending(void);
bool user_event_has_failed(void);

/* On the device's clock; all zero if the runtime gives no times. */
struct span event_span(cl_event event);

/* Has the worker make a pass when the event completes, and sets the flag, if any. */
void event_wake_worker(cl_event event, _Atomic bool *completed);
