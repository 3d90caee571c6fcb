/*
 * A program's twin: the same code for one device, built with the prelude. It runs the slices and nothing
 * else. The program's own object is built as it was written, so its errors, its binaries and its short
 * launches are the runtime's own. Where a twin cannot be had, launches run whole.
 *
 * A slice's geometry travels in its offsets, where any mark would also be a lawful launch's. So a binary with
 * the prelude must never reach the program.
 */
#pragma once

#include "kernels/opencl/layer.h"
#include "kernels/opencl/scan.h"

struct twin {
	struct object object;
	struct twin *older; /* held: those for the program's other devices */
	cl_context context;
	cl_device_id device;
	struct scan_result code;

	/* What to make it from, until it is needed. */
	char *recipe;
	size_t binary_size; /* 0: the recipe is source */
	char *options;	    /* NULL: it is not to be built */

	pthread_mutex_t lock;
	_Atomic cl_program handle;
};

/* Takes over the reference to `older`, and drops it when out of memory. */
struct twin *twin_new(cl_context context, cl_device_id device, struct scan_result code, struct twin *older);

/* The newest for the device or, failing that, for one that it is a part of. */
struct twin *twin_find(struct twin *newest, cl_device_id device);

/* Makes it if need be. Returns NULL, and the reason, if there is none. Accepts NULL. */
cl_program twin_program(struct twin *twin, enum verdict *ret_verdict);

/* The program's options, as a twin gets them; to be freed. */
char *twin_options(const char *options);

/* A twin is kept in the cache under the binary that the program was given, and found by it again. */
void twin_store(struct twin *twin, const void *plain_binary, size_t size);
void twin_recall(struct twin *twin, const void *plain_binary, size_t size);
