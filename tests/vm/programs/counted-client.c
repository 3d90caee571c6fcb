/* Takes turns on the test driver and off it, and counts them on its job's page as the layer counts work. */
#include "kernels/core/job.h"
#include "tests/vm/simgpu/simgpu.h"

#include <err.h>
#include <fcntl.h>
#include <sys/ioctl.h>

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "Usage: counted-client NODE BUSY_MILLISECONDS IDLE_MILLISECONDS SECONDS\n"
			"Prints how many turns it took.");
	const struct simgpu_submit job = { .length_us = strtoul(argv[2], NULL, 10) * 1000 };
	const int64_t end_ns = now_ns() + strtol(argv[4], NULL, 10) * NS_PER_S;
	AUTO_CLOSE const int fd = open(argv[1], O_RDWR | O_CLOEXEC);
	unsigned turns = 0;

	if (fd < 0 || !job_join(API_OPENCL))
		errx(EXIT_FAILURE, "cannot open %s, or there is no gpunice run", argv[1]);
	for (; now_ns() < end_ns; turns++) {
		while (job_is_paused(now_ns()))
			sleep_ns(20 * NS_PER_MS);
		if (ioctl(fd, DRM_IOCTL_SIMGPU_SUBMIT, &job) < 0 || ioctl(fd, DRM_IOCTL_SIMGPU_WAIT) < 0)
			err(EXIT_FAILURE, "%s", argv[1]);
		job_page->devices[0].finished_items++;
		sleep_ns(strtol(argv[3], NULL, 10) * NS_PER_MS);
	}
	printf("%u\n", turns);
	return EXIT_SUCCESS;
}
