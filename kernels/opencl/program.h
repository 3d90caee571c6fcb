/* The program's own program objects: what they were made from, their twins, and what their kernels cost. */
#pragma once

#include "kernels/core/cost.h"
#include "kernels/opencl/twin.h"

struct program {
	struct object object;
	cl_context context;
	char *source; /* NULL: it was not made from plain text */
	struct twin
		*saved; /* from the cache, if it was made from binaries; they are never built themselves */

	/* Under core_lock. */
	struct twin *twins;
	struct function *functions;
};

struct program *program_add(cl_program handle, cl_context context);

/* Returns a held record, or NULL when out of memory. */
struct function *program_function(struct program *program, const char *name);

/* Returns the newest twin, held. Accepts NULL. */
struct twin *program_twins(struct program *program);

/* Takes over the twins of a build, and forgets the costs of the code before it. */
void program_note_build(struct program *program, struct twin *twins);

/* Fills in the devices of a program, and returns their count. */
cl_uint program_devices(cl_program handle, cl_device_id ret[DEVICES_MAX]);

void build_install(cl_icd_dispatch *table);
