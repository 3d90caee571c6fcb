#include "kernels/opencl/meter.h"

#include "kernels/control/share.h"
#include "kernels/opencl/job.h"
#include "kernels/opencl/spans.h"

/* rusticl 22 answers every query with a small constant. */
#define SMALLEST_TIMESTAMP 16
/* A timestamp counter that wraps gives a length like no launch's. */
#define LONGEST_BELIEVED_NS (3600 * NS_PER_S)

static struct spans recent[DEVICES_MAX];
static int64_t last_stop_ns, last_stop_end_ns;

bool meter_read(struct device *device, cl_event event, struct measurement *ret)
{
	cl_ulong start_ns, end_ns;

	if (driver.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start_ns), &start_ns,
					   NULL) ||
	    driver.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end_ns), &end_ns, NULL) ||
	    start_ns < SMALLEST_TIMESTAMP || end_ns < start_ns || end_ns - start_ns > LONGEST_BELIEVED_NS)
		return false;
	device->has_timestamps = true;
	*ret = (struct measurement){
		.took_ns = (int64_t)(end_ns - start_ns),
		.new_ns = spans_add(&recent[device->index], (struct span){ start_ns, end_ns }),
		.start_ns = start_ns,
	};
	return true;
}

void meter_note_stop(int64_t stopped_ns, int64_t now_ns)
{
	last_stop_ns = stopped_ns;
	last_stop_end_ns = now_ns;
}

void meter_discount_stop(struct measurement *measurement, int64_t now_ns)
{
	if (now_ns - measurement->took_ns < last_stop_end_ns &&
	    measurement->took_ns > last_stop_ns / 10 * 9) {
		measurement->took_ns = MAX(measurement->took_ns - last_stop_ns, job_slice_ns());
		measurement->new_ns = MIN(measurement->new_ns, measurement->took_ns);
	}
}

void meter_settle(struct device *device, const struct measurement *measurement, int64_t booked_ns,
		  int64_t now_ns)
{
	struct page_device *counters = device->counters;
	int64_t unset = 0;

	share_settle(&counters->paid_until_ns, job_share(now_ns), measurement->new_ns - booked_ns);
	counters->busy_ns += measurement->new_ns;
	if (counters->first_start_ns == 0)
		atomic_compare_exchange_strong(&counters->first_start_ns, &unset,
					       now_ns - measurement->took_ns);
	counter_raise_to(&counters->last_end_ns, now_ns);
}
