/* This library as a part of its process and job. */
#pragma once

#include "kernels/cuda/driver.h"

/* Guards all records of this front end. Nothing sleeps or launches while it holds this. Taken before
 * core_lock. */
extern pthread_mutex_t front_end_lock;

/* False where every call should pass: outside a job, in a forked child, and during exit. */
extern _Atomic bool front_end_is_active;

/* Joins the job at its first call, and returns front_end_is_active. */
bool front_end_join(void);

/* False for a call that is counted already: one by the library itself, inside a hook, or by an OpenCL
 * runtime. */
bool front_end_enter(const void *caller);
void front_end_leave(void);

/* Has the user told, once the job is joined, that the program got a function which we cannot hook. */
void front_end_note_unknown_version(const char *name);
