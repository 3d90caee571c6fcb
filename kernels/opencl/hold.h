/*
 * How a program waits while it is held. A GPU's runtime spins in any wait for a command behind a user event,
 * in its callback thread too, and Intel's takes 254 KiB or more for each such command. So on those devices
 * the program sleeps here until the gates have opened, and only then waits in the driver.
 */
#pragma once

#include "kernels/opencl/launch.h"

/* Call these once the gate holds a command, and after it has been set. */
void hold_gate_closed(struct launch *launch);
void hold_gate_opened(struct launch *launch);

/* Counts a command that is about to be enqueued, and first sleeps while too many stand behind closed gates.
 */
void hold_make_room(struct queue *queue, cl_uint wait_count);

/* Whether a command of the queue may be waiting for a gate, its own or another queue's. */
bool hold_may_block(const struct queue *queue);

void hold_sleep_for_queue(struct queue *queue);
void hold_sleep_for_events(cl_uint count, const cl_event *events);

/* A clSetEventCallback that is put off while the event may be behind a gate. The caller keeps the event
 * alive. */
cl_int hold_set_callback(cl_event event, void (*run)(cl_event, cl_int, void *), void *data);

/* Sets those that need wait no longer. For the worker. */
void hold_release_callbacks(void);
