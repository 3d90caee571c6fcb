/*
 * The layer's records of OpenCL objects, found by handle. OpenCL tells nobody when a queue or a kernel is
 * destroyed, so a record counts the program's references itself, beside the layer's own holds.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

enum object_kind {
	OBJECT_QUEUE,
	OBJECT_PROGRAM,
	OBJECT_KERNEL,
	OBJECT_MEMORY,
	OBJECT_SAMPLER,
	OBJECT_SVM,
	OBJECT_SLICED_EVENT,
	OBJECT_USER_EVENT,
};

/* The first member of every record. */
struct object {
	const void *handle; /* NULL: not in the table */
	enum object_kind kind;
	unsigned references; /* the program's and the layer's together; under layer_lock */
	void (*destroy)(void *record);
	struct object *next;
};

/* Both start with one reference. `destroy` runs with no lock held. */
void object_init(struct object *object, void (*destroy)(void *record));
void object_add(struct object *object, enum object_kind kind, const void *handle,
		void (*destroy)(void *record));

/* The record lives for as long as the program may use the handle. */
void *object_find(enum object_kind kind, const void *handle);
void *object_find_locked(enum object_kind kind, const void *handle);

/* Both accept NULL. object_hold() returns its argument. */
void *object_hold(void *record);
void object_drop(void *record);

/* For clRetain* and clRelease*. Drop before the driver does, or it may give the handle to another object. */
void *object_hold_handle(enum object_kind kind, const void *handle);
void object_drop_handle(enum object_kind kind, const void *handle);
