/*
 * Does to the page of a gpunice run what the service would, and prints its counters.
 * Usage: steer SOCKET [pause | resume | unmanage]
 */
#include "kernels/control/handover.h"

#include <err.h>
#include <inttypes.h>

int main(int argc, char **argv)
{
	const char *action = argc > 2 ? argv[2] : "";
	struct page *page;
	uint32_t slot;
	unsigned running = 0;

	if (argc < 2 || handover_receive(argv[1], 60 * NS_PER_S, &page, &slot) < 0)
		errx(EXIT_FAILURE, "there is no page");
	if (strcmp(action, "pause") == 0)
		page->settings.paused_until_ns = now_ns() + 120 * NS_PER_S;
	if (strcmp(action, "resume") == 0)
		page->settings.paused_until_ns = 0;
	if (strcmp(action, "unmanage") == 0)
		page->settings.managed = page->settings.sliceable = page->settings.low_queues = 0;
	for (unsigned i = 0; i < PAGE_PROCESSES; i++)
		running += page->processes[i].running_since_ns != 0;
	printf("slices %" PRIu64 "\nitems %" PRIu64 "\nrunning %u\n", page->slices, page_finished_items(page),
	       running);
	return EXIT_SUCCESS;
}
