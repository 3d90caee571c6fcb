/* The memory cap. Each hook calls a function here before the driver's, and one after it with its result. */
#pragma once

#include "kernels/cuda/driver.h"

#include <sys/queue.h>

enum allocation_kind {
	ALLOCATION_ADDRESS, /* of linear memory or of an array */
	ALLOCATION_HANDLE,  /* of physical memory, which lasts until it is both released and unmapped */
	ALLOCATION_MAPPING,
};

LIST_HEAD(allocation_list, allocation);

struct memory_call {
	bool is_counted;
	uint64_t bytes;
	struct allocation_list *owner;
	struct allocation *allocation;
};

/* Returns 0, or the result for a refused call. Memory that outlasts every context has no owner. */
int allocation_begin(struct memory_call *call, struct allocation_list *owner, uint64_t bytes);
int allocation_end(struct memory_call *call, int result, enum allocation_kind kind, void *const *handle);

/* Only the driver knows how it pads rows. */
int allocation_end_pitched(struct memory_call *call, int result, void *const *address, const size_t *pitch,
			   uint64_t rows);

int allocation_begin_free(struct memory_call *call, enum allocation_kind kind, const void *handle);
int allocation_end_free(struct memory_call *call, int result);

int allocation_note_mapped(int result, void *address, size_t bytes, const void *handle);
int allocation_note_unmapped(int result, char *address, size_t bytes);
int allocation_note_retained(int result, void *const *handle);

/* Shows the cap as the device's size. Either may be NULL. */
int allocation_show_cap(int result, size_t *free_bytes, size_t *total_bytes);

/* For a context that is gone. Needs front_end_lock. */
void allocation_free_all(struct allocation_list *owner);

/* Saturates at a size that no device has, and that can be added up safely. */
uint64_t bytes_times(uint64_t bytes, uint64_t factor);
