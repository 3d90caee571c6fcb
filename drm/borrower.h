#pragma once

/*
 * Calls the function in a short-lived process that shares our memory, and returns its result. Only there may
 * another process's DRM files be borrowed. The function leaves them open, and they are let go without
 * waiting. -ECANCELED if the process was killed first.
 */
int gpu_run_borrower(int (*function)(void *data), void *data);
