/* Fills, copies and migrations. They take the device's time as kernels do, so they are paced and cut alike.
 */
#pragma once

#include "kernels/opencl/layer.h"

#define TRANSFER_PATTERN_MAX 128

enum transfer_kind {
	TRANSFER_FILL_BUFFER,
	TRANSFER_FILL_SVM,
	TRANSFER_FILL_IMAGE,
	TRANSFER_COPY_BUFFER,
	TRANSFER_COPY_SVM,
	TRANSFER_COPY_RECTANGLE,
	TRANSFER_COPY_IMAGE,
	TRANSFER_IMAGE_TO_BUFFER,
	TRANSFER_BUFFER_TO_IMAGE,
	TRANSFER_MIGRATE,
	TRANSFER_MIGRATE_SVM,
};

struct transfer_end {
	cl_mem memory;
	char *svm;
	size_t at[3];
	size_t row_pitch, slice_pitch;
};

struct transfer {
	enum transfer_kind kind;
	struct transfer_end from, to;
	size_t region[3]; /* in pixels if an end is an image, and else in bytes */
	size_t pixel_bytes;
	bool is_divisible;
	size_t pattern_size;
	_Alignas(16) char pattern[TRANSFER_PATTERN_MAX];

	/* A migration's; they are the program's own, and last only as long as its call. */
	cl_uint object_count;
	const void *objects;
	const size_t *object_sizes;
	cl_mem_migration_flags flags;
};

/* What reports call it. */
const char *transfer_name(const struct transfer *transfer);
uint64_t transfer_bytes(const struct transfer *transfer);

/* It is divided into parts of this many bytes: planes, rows, or pieces of a range. The last may be shorter.
 */
uint64_t transfer_part_bytes(const struct transfer *transfer);
struct transfer transfer_parts(const struct transfer *whole, size_t first, size_t count);

cl_int transfer_send(const struct transfer *transfer, cl_command_queue queue, cl_uint wait_count,
		     const cl_event *wait_list, cl_event *event);
