/* Calls in which the program waits for the device. They are where it learns of a failure. */
#pragma once

#include "kernels/opencl/queue.h"

/* Takes what the driver returned from a blocking call on the queue, and returns what the program gets. */
cl_int wait_ended(struct queue *queue, cl_int error);

/* Waits as a blocking call would have. */
cl_int wait_for_command(cl_command_queue queue, cl_event event);
