/*
 * The GPU behind the stand-ins for libcuda.so.1 and libamdhip64.so.5. It has one engine, computes nothing and
 * needs no thread, as all times are known at the launch. Results are CUDA's codes, which HIP shares.
 *
 * A kernel whose name starts with "spin" or has "nccl" in it lasts for as many nanoseconds as its first
 * argument says. "wait" lasts until "signal" is launched, and "fault" ends its context. Any other lasts a
 * millisecond. A launch of "load" waits for its stream and blocks its context's queries meanwhile, as loading
 * a module does. At exit, the file GPU_LOG gets what really ran. Using a handle that is gone aborts.
 */
#pragma once

#include "base/base.h"

#define GPU_MEMORY_BYTES (UINT64_C(8) << 30)
#define GPU_PER_THREAD_STREAM ((void *)2)

enum {
	INVALID_VALUE = 1,
	OUT_OF_MEMORY = 2,
	NOT_INITIALIZED = 3,
	INVALID_CONTEXT = 201,
	INVALID_HANDLE = 400,
	NOT_FOUND = 500,
	NOT_READY = 600,
	ILLEGAL_ADDRESS = 700,
	CONTEXT_IS_DESTROYED = 709,
	NOT_SUPPORTED = 801,
	CAPTURE_UNSUPPORTED = 900,
	CAPTURE_INVALIDATED = 901,
	CAPTURE_UNMATCHED = 903,
};

struct context {
	unsigned long long id; /* 0: it is gone. The primary one keeps its address and gets a new id. */
	unsigned references;
	int64_t fault_ns;
	int64_t locked_until_ns;
};

struct function {
	bool is_kernel; /* a CUkernel, which launches like a CUfunction and is named by another call */
	bool is_loaded;
	char name[128];
};

extern bool gpu_forgives_old_events;
extern struct context *const gpu_primary;
extern _Thread_local struct context *gpu_current;

/* Every call is made between these. gpu_enter() fails in a forked child. */
int gpu_enter(void);
int gpu_leave(int result);

int gpu_init(void);
int gpu_create_context(struct context **ret);
int gpu_retain_primary(struct context **ret);
int gpu_release_primary(void);
int gpu_destroy_context(struct context *context);
int gpu_reset_primary(void);

int gpu_get_function(struct function **ret, const char *name, bool is_kernel);
int gpu_launch(struct function *function, unsigned groups, void *stream, void **arguments);

int gpu_create_stream(void **ret);
int gpu_destroy_stream(void *stream);
int gpu_stream_context(void *stream, struct context **ret);
int gpu_wait_for_stream(void *stream);
int gpu_wait_for_context(void);

int gpu_create_event(void **ret);
int gpu_destroy_event(void *event);
int gpu_record(void *event, void *stream);
int gpu_query(void *event);
int gpu_query_by_stream(void *event);
int gpu_wait_for_event(void *event);
int gpu_elapsed(float *ret_ms, void *start, void *end);

int gpu_begin_capture(void *stream);
int gpu_end_capture(void *stream, void **ret_graph);
int gpu_is_capturing(void *stream, int *ret_status);
int gpu_launch_graph(void *graph, void *stream);

/* Addresses are given out again as soon as they are free. A NULL owner means that no context frees it. */
int gpu_allocate(void **ret, size_t bytes, const struct context *owner);
int gpu_allocate_pitched(void **ret, size_t *ret_pitch, size_t width, size_t height);
int gpu_allocate_in_stream(void **ret, size_t bytes, void *stream);
int gpu_free(void *address);
int gpu_memory_info(size_t *ret_free, size_t *ret_total);
int gpu_map(void *address, size_t bytes, void *handle);
int gpu_unmap(void *address, size_t bytes);
int gpu_retain_mapped(void **ret_handle, const void *address);
void gpu_free_context_memory(const struct context *context);

#define SET(pointer, value) (*(pointer) = (value), 0)
