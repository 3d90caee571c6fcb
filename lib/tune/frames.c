#include "lib/tune/frames.h"

#include "lib/tune/search.h"

/* A kernel with less of the task's GPU time, such as one that prepares, is too rare to decide. */
#define RARE_PERCENT 1

static double sum_of_launches(const struct page_kernel *kernel)
{
	double sum = 0;

	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		sum += (double)kernel->launches[verdict];
	return sum;
}

/* The length of its launches that take no turn, or too long a one; 0 if it has hardly any. */
static double uncut_ns(const struct page_kernel *kernel, double queued_ns, double allowed_ns)
{
	const double launches = sum_of_launches(kernel), shorts = (double)kernel->launches[WHOLE_SHORT];
	const double mean_ns = (double)kernel->busy_ns / MAX(launches, 1);
	const double uncuttable = launches - shorts - (double)kernel->launches[VERDICT_SLICED];
	const double short_ns = queued_ns > 0 ? MIN(mean_ns, queued_ns) : mean_ns;

	if (uncuttable > launches / 10)
		return MIN(mean_ns, (double)kernel->longest_whole_ns ?: mean_ns);
	/* One that was short only while the user was away is cut when they are back. */
	return shorts > launches / 10 && short_ns <= allowed_ns ? short_ns : 0;
}

/*
 * Slices take turns, so a pass waits for one of them however many tasks there are. But it may wait for the
 * short launches of every task, and each further task makes it meet a long launch more often.
 */
unsigned frames_task_limit(const struct page *page, int64_t slice_ns)
{
	const double allowed_ns = 1.25 * (double)slice_ns;
	double busy_ns = 0, wait_ns = 0, queued_ns = 0;

	for (const struct page_device *device = page->devices; device < page->devices + DEVICES_MAX;
	     device++) {
		busy_ns += (double)device->busy_ns;
		queued_ns = MAX(queued_ns, (double)device->direct_queue_ns);
	}
	for (unsigned i = 0; i < PAGE_KERNELS && page->kernels[i].name_hash != 0; i++)
		if ((double)page->kernels[i].busy_ns >= busy_ns * RARE_PERCENT / 100)
			wait_ns = MAX(wait_ns, uncut_ns(&page->kernels[i], queued_ns, allowed_ns));
	if (wait_ns > 0)
		wait_ns = MAX(wait_ns, 2 * queued_ns - wait_ns); /* a burst ends twice as deep as its mean */
	return wait_ns * SEARCH_COUNT_MAX <= allowed_ns ? 0 : MAX((unsigned)(allowed_ns / wait_ns), 1);
}
