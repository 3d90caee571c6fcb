/*
 * Events. The program gets the event of a launch's last slice, which is made to answer for the whole.
 * Its user events are counted, since work that waits for one is not on the device.
 */
#pragma once

#include "kernels/layer/layer.h"
#include "kernels/layer/object.h"

struct sliced_event {
	struct object object;
	cl_event handle;
	cl_event marker;		      /* completes when the launch may start */
	_Atomic cl_ulong submit_ns, start_ns; /* of the first slice, on the device's clock */
	_Atomic cl_int failure;
	struct callback *_Atomic callbacks;
};

/* The record starts with the program's reference. NULL when out of memory. */
struct sliced_event *sliced_event_add(cl_event handle, cl_event marker);

/* Runs the program's callbacks with the failure, which some runtimes omit when a gate fails. */
void sliced_event_announce_failure(struct sliced_event *event);

/* The execution status. An event that cannot be asked counts as failed. */
cl_int event_status(cl_event event);

bool user_event_is_pending(void);
bool user_event_has_failed(void);
