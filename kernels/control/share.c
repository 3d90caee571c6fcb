#include "kernels/control/share.h"

#include "kernels/control/page.h"

/* A throttled job makes up for this much of a late wake-up; longer idleness earns it nothing. */
#define CREDIT_NS (20 * NS_PER_MS)

static int64_t price_ns(int share, int64_t work_ns)
{
	return (int64_t)((double)work_ns * SHARE_FULL / share);
}

int64_t share_book(_Atomic int64_t *paid_until_ns, int share, int64_t work_ns, int64_t now_ns)
{
	const int64_t earliest_ns = share < SHARE_FULL ? now_ns - CREDIT_NS : now_ns;
	int64_t seen_ns = *paid_until_ns;
	int64_t start_ns;

	do {
		start_ns = MAX(seen_ns, earliest_ns);
	} while (!atomic_compare_exchange_weak(paid_until_ns, &seen_ns, start_ns + price_ns(share, work_ns)));
	return start_ns;
}

void share_settle(_Atomic int64_t *paid_until_ns, int share, int64_t extra_work_ns)
{
	*paid_until_ns += price_ns(share, extra_work_ns);
}
