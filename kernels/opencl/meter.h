/* Measures finished work and charges it to the job. For whoever holds the worker's turn. */
#pragma once

#include "kernels/opencl/device.h"

struct measurement {
	int64_t took_ns;
	int64_t new_ns; /* without the time that it shared with other work of ours */
	cl_ulong start_ns;
};

/* False, with the measurement untouched, if the runtime has no usable times for the event. */
bool meter_read(struct device *device, cl_event event, struct measurement *ret);

/* Notes that the process was stopped for this long, as by Ctrl-Z. */
void meter_note_stop(int64_t stopped_ns, int64_t now_ns);

/* Takes such a stop out of a measurement that spans it: on a CPU device, or one that the host timed. */
void meter_discount_stop(struct measurement *measurement, int64_t now_ns);

/* Counts the work, and corrects what was booked for it on the share clock. */
void meter_settle(struct device *device, const struct measurement *measurement, int64_t booked_ns,
		  int64_t now_ns);
