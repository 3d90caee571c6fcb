/*
 * What the front end needs of CUDA's driver or of HIP's runtime; nvidia/ and hip/ each provide it. The two
 * agree on these results and handles. Any function may be missing from the library.
 */
#pragma once

#include "kernels/core/device.h"

#define DRIVER_OUT_OF_MEMORY 2
#define DRIVER_NOT_READY 600
#define DRIVER_NOT_SUPPORTED 801
#define DRIVER_CAPTURE_WRONG_THREAD 908
#define LEGACY_STREAM ((void *)1)
#define PER_THREAD_STREAM ((void *)2)

#define DRIVER_CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : DRIVER_NOT_SUPPORTED)

/* The functions that differ only in their names. */
extern struct driver_calls {
	int (*get_device)(int *ret);
	int (*get_pci_address)(char *ret, int size, int device);
	int (*get_device_name)(char *ret, int size, int device);
	int (*is_capturing)(void *stream, int *ret_status);
	int (*create_event)(void **ret, unsigned flags);
	int (*record_event)(void *event, void *stream);
	int (*query_event)(void *event);
	int (*get_elapsed_ms)(float *ret, void *start, void *end);
	int (*free)(void *address);
} driver;

extern const enum api driver_api;

enum launched {
	LAUNCHED_FUNCTION,
	LAUNCHED_HOST_FUNCTION, /* HIP knows a kernel by the address of its stub */
	LAUNCHED_GRAPH,
};

/* The library's own function, or NULL. All that follows needs driver_load(). */
void *driver_symbol(const char *name);
void driver_load(void);

/* A stream's context, or NULL. In HIP each device stands for one. */
void *driver_stream_context(void *stream);

/* It changes when the context is reset. 0 if it is gone. */
uint64_t driver_context_id(void *context);

/* Makes a context the thread's own. The second call takes what the first has returned. */
int driver_enter_context(void *context);
void driver_leave_context(int entered);

/* Whether the desktop's work can interrupt a kernel on it. */
bool driver_can_preempt(int device);

/* Both may return NULL. */
const char *driver_kernel_name(void *function, enum launched launched);
const char *driver_error_name(int error);

/* HIP keeps a last error for each thread, which has to agree with what a hook returns. */
void driver_forget_error(void);
int driver_fail_allocation(void);
