#pragma once

/*
 * Calls the function in a short-lived process that shares our memory, and returns its result. The function
 * leaves open the DRM files that it borrows, and they are let go without blocking their owners. -ECANCELED if
 * the process was killed first.
 */
int gpu_run_in_subprocess(int (*function)(void *data), void *data);
