/*
 * Commands that are not paced. They take the queue's enqueue_lock, so that none lands in the middle of
 * another thread's gated launch, and the blocking ones report a failed slice.
 */
#pragma once

#include "kernels/opencl/queue.h"

#define WAIT_PARAMETERS cl_uint wait_count, const cl_event *wait_list, cl_event *event

/* Makes the call, in a function that has WAIT_PARAMETERS. `blocking` points to its flag, or is NULL. */
#define COMMAND(queue, blocking, call)                                                                       \
	({                                                                                                   \
		struct command command;                                                                      \
		command_begin(&command, queue, blocking, wait_count, &event);                                \
		command_end(&command, call);                                                                 \
	})

struct command {
	struct queue *queue;
	bool blocks;
	bool waits_itself; /* a blocking call made as a non-blocking one, so as not to wait with the lock */
	cl_event own_event;
	cl_event *event;
};

/* It may change the call's flag and its event. */
void command_begin(struct command *command, cl_command_queue handle, cl_bool *blocking, cl_uint wait_count,
		   cl_event **event);
cl_int command_end(const struct command *command, cl_int error);
