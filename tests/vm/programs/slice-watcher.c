/* Joins its job as if it worked on a device at that address, and prints its slice length whenever that
 * changes. */
#include "kernels/core/job.h"

#include <err.h>
#include <inttypes.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "Usage: slice-watcher ADDRESS");
	if (!job_join(API_OPENCL))
		errx(EXIT_FAILURE, "the supervisor has not answered in time");

	struct page_device *device = page_device(job_page, 1, 0, argv[1], "stand-in");
	device->first_start_ns = now_ns();
	for (int64_t shown_ns = 0;; sleep_ns(HEARTBEAT_NS / 4)) {
		const int64_t slice_ns = device->slice_ns;

		device->last_end_ns = now_ns();
		if (slice_ns != shown_ns &&
		    dprintf(STDOUT_FILENO, "%" PRId64 "us\n", slice_ns / NS_PER_US) < 0)
			return EXIT_FAILURE;
		shown_ns = slice_ns;
	}
}
