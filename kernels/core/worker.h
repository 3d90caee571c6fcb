/* The one thread that gpunice adds to a program. It follows each front end's work, and runs the pacer. */
#pragma once

#include "kernels/core/pass.h"

/*
 * A front end's part in each pass: it hands the pacer what has become ready, and measures what went past it.
 * Returns whether it has anything left to follow. It may run in a thread that calls worker_collect().
 */
typedef bool (*worker_step)(struct pass *pass);

/* Starts a detached thread on which no signal handler of the program runs. */
bool thread_start(void *(*run)(void *), void *data);

/* False if there is no thread, and so nobody to release held work. Call it before each hold. */
bool worker_start(enum api api, worker_step step);

/* Call it once a step has something new to follow. Unless that is held, the usual case makes no system call.
 */
void worker_note_work(bool is_held);

/* Has the worker make a pass. It takes no lock. */
void worker_wake(void);

/* Accounts for finished work in the caller's thread, so that a wait that returns leaves nothing untold. */
void worker_collect(void);

/* Ends the pause that the worker takes when the process exits. */
void worker_resume(void);
