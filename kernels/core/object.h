/*
 * A front end's records of its API's objects, found by kind and handle. An API need not tell when an object
 * is destroyed, so a record counts the program's references itself, beside the front end's own holds.
 */
#pragma once

#include "kernels/core/exports.h"

/* Each front end numbers its kinds from here on. */
#define FIRST_OBJECT_KIND(api) ((api) << 8)

/* The first member of every record. */
struct object {
	const void *handle; /* NULL: not in the table */
	unsigned kind;
	unsigned references; /* the program's and ours together; under core_lock */
	void (*destroy)(void *record);
	struct object *next;
};

/* Both start with one reference. `destroy` runs with no lock held. */
void object_init(struct object *object, void (*destroy)(void *record));
void object_add(struct object *object, unsigned kind, const void *handle, void (*destroy)(void *record));

/* The record lives for as long as the program may use the handle. */
void *object_find(unsigned kind, const void *handle);
void *object_find_locked(unsigned kind, const void *handle);

/* Both accept NULL. object_hold() returns its argument. */
void *object_hold(void *record);
void object_drop(void *record);

/* For the program's retains and releases. Drop before the driver does, or it may give the handle to another
 * object. */
void *object_hold_handle(unsigned kind, const void *handle);
void object_drop_handle(unsigned kind, const void *handle);

/* Likewise, for a handle that is destroyed while a hold may keep its record: it is no longer found. */
void object_forget(unsigned kind, const void *handle);
