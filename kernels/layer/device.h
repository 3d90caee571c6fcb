/* What the layer knows of each device. A sub-device counts as the device that it is a part of. */
#pragma once

#include "kernels/control/page.h"
#include "kernels/layer/layer.h"

enum check_state {
	CHECK_UNKNOWN,
	CHECK_PASSED,
	CHECK_FAILED,
	CHECK_NOT_RUN,
};

struct device {
	struct page_device *counters;
	unsigned index;
	char address[PCI_ADDRESS_SIZE]; /* as running_device on the page */
	unsigned wave_items_per_unit;	/* on a GPU; an upper bound */
	size_t max_local_size[3];
	_Atomic enum check_state check;
	bool is_cpu;
	bool breaks_on_gates;
	_Atomic bool told_of_gates;
	_Atomic bool has_timestamps; /* its profiling times have been seen to make sense */
	int64_t backlog_ns;	     /* ungated work that has not been seen to finish; under layer_lock */
};

const struct device_list *device_list(void);

/* NULL for an invalid handle. */
struct device *device_get(cl_device_id handle);

/* False, after telling the user, if the layer has to leave the device's queues alone. */
bool device_takes_gates(cl_device_id handle);

/* Takes CL_DEVICE_VERSION or CL_DEVICE_OPENCL_C_VERSION. */
int device_major_version(cl_device_id handle, cl_device_info name);
