#include "kernels/core/device.h"

/* More than any slice, so that a paused job's launches wait behind gates. */
#define PAUSED_DEBT_NS (3600 * NS_PER_S)
#define DIRECT_SMOOTHING 64

uint64_t device_key(const struct core_device *device, const uint8_t uuid[UUID_SIZE])
{
	if (*device->address)
		return hash_bytes(HASH_START, device->address, strlen(device->address));
	return hash_bytes(hash_bytes(HASH_START, uuid, UUID_SIZE), device->name, strlen(device->name));
}

void device_attach(struct core_device *device)
{
	device->counters = page_device(job_page, device->key, device->index, device->address, device->name);
}

int64_t device_slice_ns(const struct core_device *device)
{
	const int64_t own_ns = device->counters->slice_ns;
	const int64_t slice_ns = own_ns > 0 ? own_ns : job_page->settings.slice_ns;

	return MAX(slice_ns, 1);
}

static int64_t debt_ns(const struct core_device *device, int64_t now_ns)
{
	if (job_is_paused(now_ns))
		return PAUSED_DEBT_NS;
	return job_is_supervised(now_ns) ? device->counters->paid_until_ns - now_ns : 0;
}

struct admission_facts device_facts(const struct core_device *device, int64_t now_ns)
{
	return (struct admission_facts){
		.slice_ns = device_slice_ns(device),
		.share = job_share(now_ns),
		.backlog_ns = device->backlog_ns,
		.debt_ns = debt_ns(device, now_ns),
		.gate_load_ns = NO_GATE,
		.has_timestamps = device->has_timestamps,
		.watched_for_hangs = job_page->settings.hang_timeout_ns > 0,
	};
}

void device_note_direct(struct core_device *device, const struct admission_facts *facts, int64_t now_ns)
{
	/* The backlog also holds work that has ended unseen, and the clock runs ahead where estimates are
	 * high. */
	const int64_t ahead_ns = MAX(MIN(device->direct_until_ns - now_ns, facts->backlog_ns), 0);
	const int64_t queue_ns = ahead_ns + facts->estimate_ns;
	_Atomic int64_t *mean_ns = &device->counters->direct_queue_ns;

	device->direct_until_ns = now_ns + queue_ns;
	atomic_store_explicit(mean_ns, *mean_ns - *mean_ns / DIRECT_SMOOTHING + queue_ns / DIRECT_SMOOTHING,
			      memory_order_relaxed);
}
