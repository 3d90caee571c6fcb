/* The layer's one thread. It opens gates, sends slices and takes the measurements. */
#pragma once

#include "kernels/opencl/launch.h"

/* Starts a detached thread on which no signal handler of the program runs. */
bool thread_start(void *(*run)(void *), void *data);

/* False if there is no thread, and so nobody to open a gate. */
bool worker_start(void);

/* Takes over a launch, once it is enqueued. An ungated one without an event was refused by the driver. */
void worker_follow(struct launch *launch);

/* Has the worker make a pass when the event completes, and sets the flag, if any. */
void worker_wake_on(cl_event event, _Atomic bool *completed);

/* Accounts for finished work in the caller's thread, so that a wait that returns leaves nothing untold. */
void worker_collect(void);

/* Ends the pause that the worker takes when the process exits. */
void worker_resume(void);
