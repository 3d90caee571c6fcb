/*
 * Joins its job with the layer's own code, and prints the share that the layer would obey whenever that
 * changes.
 */
#include "kernels/core/job.h"

#include <err.h>

int main(void)
{
	if (!job_join(API_OPENCL))
		errx(EXIT_FAILURE, "the service has not answered in time");
	for (int shown = 0;; sleep_ns(HEARTBEAT_NS)) {
		const int share = job_share(now_ns());

		if (share != shown && dprintf(STDOUT_FILENO, "%s at %d%%\n",
					      job_sliceable ? "sliced" : "whole", share / 100) < 0)
			return EXIT_FAILURE;
		shown = share;
	}
}
