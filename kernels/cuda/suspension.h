/*
 * The times in which nothing is recorded, queried or held: while a stream is captured, as a query from any
 * thread could spoil its graph, and while a context may be going.
 */
#pragma once

#include "kernels/cuda/context.h"

/* Needs front_end_lock. */
bool suspension_is_on(void);

/* Around the worker's queries, whose end a suspension awaits. False if one is on. They need the lock. */
bool suspension_begin_queries(void);
void suspension_end_queries(void);

/* Around the start of a capture. */
int suspension_begin_capture(bool *ret_began);
int suspension_note_capture(bool began, int result, void *stream);

/* After the end of a capture, or of its stream. */
int suspension_end_capture(int result, void *stream);

/* Around a call that may destroy a context. The second is given its handle if it is gone, and else NULL. */
int suspension_begin_destroy(bool *ret_began);
int suspension_end_destroy(bool began, int result, void *context);
