#include "kernels/core/meter.h"

#include "kernels/control/share.h"

/* rusticl 22 answers every query with a small constant. */
#define SMALLEST_TIMESTAMP 16
/* A timestamp counter that wraps gives a length like no launch's. */
#define LONGEST_BELIEVED_NS (3600 * NS_PER_S)

static int64_t last_stop_ns, last_stop_end_ns;

bool meter_measure(struct core_device *device, struct span span, struct measurement *ret)
{
	if (span.start_ns < SMALLEST_TIMESTAMP || span.end_ns < span.start_ns ||
	    span.end_ns - span.start_ns > LONGEST_BELIEVED_NS)
		return false;
	device->has_timestamps = true;

	const int64_t took_ns = (int64_t)(span.end_ns - span.start_ns);
	/* Short work may be sampled, and its time is then multiplied. */
	span.end_ns += MIN(device->untimed_ns, took_ns / 16);
	*ret = (struct measurement){
		.took_ns = took_ns,
		.new_ns = spans_add(&device->recent, span),
		.timing = device->is_cpu ? TIMED_BY_CPU_DEVICE : TIMED_BY_GPU,
	};
	return true;
}

void meter_note_stop(int64_t stopped_ns, int64_t now_ns)
{
	last_stop_ns = stopped_ns;
	last_stop_end_ns = now_ns;
}

void meter_discount_stop(const struct core_device *device, struct measurement *measurement, int64_t now_ns)
{
	if (now_ns - measurement->took_ns < last_stop_end_ns &&
	    measurement->took_ns > last_stop_ns / 10 * 9) {
		measurement->took_ns = MAX(measurement->took_ns - last_stop_ns, device_slice_ns(device));
		measurement->new_ns = MIN(measurement->new_ns, measurement->took_ns);
	}
}

void meter_settle(struct core_device *device, const struct measurement *measurement, int64_t booked_ns,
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
