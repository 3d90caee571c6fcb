/* What the layer knows of each device. A sub-device counts as the device that it is a part of. */
#pragma once

#include "kernels/core/device.h"
#include "kernels/opencl/layer.h"

/* Those whose habits the layer knows. */
enum runtime {
	RUNTIME_OTHER,
	RUNTIME_POCL,
	RUNTIME_RUSTICL,
	RUNTIME_INTEL_GPU,
};

struct device {
	struct core_device core;
	enum runtime runtime;
	unsigned wave_items_per_unit; /* on a GPU; an upper bound */
	unsigned units_per_group;     /* the compute units that one work-group can keep busy */
	size_t max_local_size[3];
	bool is_amd;
	bool breaks_on_gates;
	bool dislikes_waiting; /* its runtime may spin, and allocate, for each command behind a closed gate */
	_Atomic bool compiled_piece_completed; /* the one that may have been compiled first */

	/* See runtime_check.h. Each is 0 until it is known. */
	_Atomic int id_bits, takes_gates;
};

const struct device_list *device_list(void);

/* NULL for an invalid handle. */
struct device *device_get(cl_device_id handle);

/* Takes CL_DEVICE_VERSION or CL_DEVICE_OPENCL_C_VERSION. */
int device_major_version(cl_device_id handle, cl_device_info name);
