/* Measures finished work and charges it to the job. For whoever makes the worker's pass. */
#pragma once

#include "kernels/core/device.h"
#include "kernels/core/sizer.h"

struct measurement {
	int64_t took_ns;
	int64_t new_ns; /* without the time that it shared with other work of ours */
	enum timing timing;
};

static inline struct measurement measured_by_host(int64_t took_ns)
{
	return (struct measurement){ took_ns, took_ns, TIMED_BY_HOST };
}

/* Takes times on the device's clock. False, with the measurement untouched, if they make no sense. */
bool meter_measure(struct core_device *device, struct span span, struct measurement *ret);

/* Notes that the process was stopped for this long, as by Ctrl-Z. */
void meter_note_stop(int64_t stopped_ns, int64_t now_ns);

/* Takes such a stop out of a measurement that spans it: on a CPU device, or one that the host timed. */
void meter_discount_stop(const struct core_device *device, struct measurement *measurement, int64_t now_ns);

/* Counts the work, and corrects what was booked for it on the share clock. */
void meter_settle(struct core_device *device, const struct measurement *measurement, int64_t booked_ns,
		  int64_t now_ns);
