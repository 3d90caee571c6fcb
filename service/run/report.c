#include "service/run/report.h"

#include "service/common/message.h"
#include "service/policy/value.h"

#include <inttypes.h>

static const struct page_kernel *kernel_at(const struct page *page, unsigned index)
{
	return index < PAGE_KERNELS ? &page->kernels[index] : &page->other_kernels;
}

static void print_totals(const struct page *page)
{
	uint64_t launches = 0, sliced = 0;

	for (unsigned i = 0; i <= PAGE_KERNELS; i++) {
		for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
			launches += kernel_at(page, i)->launches[verdict];
		sliced += kernel_at(page, i)->launches[VERDICT_SLICED];
	}
	say("launches: %" PRIu64 " (%" PRIu64 " sliced, %" PRIu64 " whole)", launches, sliced,
	    launches - sliced);
	say("slices: %" PRIu64, page->slices);
	say("longest slice: %s", page->slices ? format_rough_duration(page->longest_slice_ns).text : "none");
}

static void print_shares(const struct page *page, int share_asked)
{
	for (unsigned i = 0; i < DEVICES_MAX; i++) {
		const struct page_device *device = &page->devices[i];
		const double span_ns = (double)device->last_end_ns - (double)device->first_start_ns;

		if (span_ns > 0 && span_ns < 0x1p62)
			say("share reached: %.1f%% of device %u (%s asked; busy for %s of %s)",
			    MIN(100 * (double)device->busy_ns / span_ns, 100), i,
			    format_percent(share_asked).text, format_rough_duration(device->busy_ns).text,
			    format_rough_duration((int64_t)span_ns).text);
	}
}

static void print_whole_launches(const struct page_kernel *kernel)
{
	for (enum verdict verdict = VERDICT_SLICED + 1; verdict < VERDICT_COUNT; verdict++) {
		const uint64_t count = kernel->launches[verdict];

		if (count > 0)
			say("ran whole: %.*s, %" PRIu64 " launch%s: %s", PAGE_NAME_SIZE, kernel->name, count,
			    count == 1 ? "" : "es", verdict_text(verdict));
	}
}

void report_print(const struct page *page, int share_asked)
{
	const struct page_kernel *longest = &page->other_kernels;

	print_totals(page);
	print_shares(page, share_asked);
	for (unsigned i = 0; i <= PAGE_KERNELS; i++) {
		print_whole_launches(kernel_at(page, i));
		if (kernel_at(page, i)->longest_whole_ns > longest->longest_whole_ns)
			longest = kernel_at(page, i);
	}
	if (longest->longest_whole_ns > 0)
		say("longest whole launch: %s, of %.*s",
		    format_rough_duration(longest->longest_whole_ns).text, PAGE_NAME_SIZE, longest->name);
}
