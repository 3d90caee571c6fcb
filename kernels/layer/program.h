/* Programs: which of them hold the prelude, through source, binaries, compiling and linking. */
#pragma once

#include "kernels/layer/cost.h"
#include "kernels/layer/layer.h"
#include "kernels/layer/scan.h"

struct program {
	struct object object;
	char *source; /* as the program gave it, if we adapted it */

	/* Under layer_lock. The verdict is the worst of all builds, which may be for different devices. */
	struct scan_result code;
	struct function *functions;
};

/* Returns a held record, or NULL when out of memory. */
struct function *program_function(struct program *program, const char *name);

struct program *program_add(cl_program handle, struct scan_result code);
struct scan_result program_code(cl_program handle);

/* Records what a build found, and forgets the costs of the code before it. */
void program_note_build(struct program *program, struct scan_result code);

/* WHOLE_RUNTIME_CHECK unless all the devices pass. With no devices given, those of the program. */
struct scan_result program_check_devices(cl_program handle, cl_uint count, const cl_device_id *devices);

void build_install(cl_icd_dispatch *table);
