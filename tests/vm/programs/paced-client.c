/*
 * Stands in for an OpenCL program whose share the layer keeps, on the test driver. It pays for its jobs on
 * the page's share clock, and counts there the time that they run, as a runtime's profiling gives it.
 */
#include "kernels/control/share.h"
#include "kernels/core/job.h"
#include "tests/vm/simgpu/runtime.h"

#include <fcntl.h>

static int64_t read_work_ns(int fdinfo)
{
	char text[1024] = "";
	const char *line = pread(fdinfo, text, sizeof(text) - 1, 0) > 0 ? strstr(text, "simgpu-work:") : NULL;

	if (!line)
		errx(EXIT_FAILURE, "the driver does not tell how long jobs ran");
	return strtoll(strchr(line, ':') + 1, NULL, 10);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "Usage: paced-client NODE MILLISECONDS JOBS\n"
			"Sends that many jobs of that length at a time, for ever.");
	const struct simgpu_submit job = { .length_us = strtoul(argv[2], NULL, 10) * 1000 };
	const long count = strtol(argv[3], NULL, 10);
	const int64_t work_ns = count * job.length_us * 1000;
	AUTO_CLOSE const int fd = open(argv[1], O_RDWR | O_CLOEXEC);
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	AUTO_CLOSE const int fdinfo = open(path, O_RDONLY | O_CLOEXEC);
	if (fdinfo < 0)
		errx(EXIT_FAILURE, "cannot open %s", argv[1]);
	runtime_start(fd);
	/* An emulated service can take longer than the layer waits. */
	while (!job_join(API_OPENCL))
		sleep_ns(HEARTBEAT_NS);
	for (struct page_device *device = &job_page->devices[0];;) {
		const int64_t now = now_ns();
		const int64_t start_ns = share_book(&device->paid_until_ns, job_share(now), work_ns, now);

		if (start_ns > now)
			sleep_ns(start_ns - now);
		job_process->running_since_ns = now_ns();
		for (long i = 0; i < count; i++)
			if (!runtime_submit(fd, &job))
				err(EXIT_FAILURE, "cannot submit a job");
		if (ioctl(fd, DRM_IOCTL_SIMGPU_WAIT) < 0)
			err(EXIT_FAILURE, "a job failed");
		const int64_t used_ns = read_work_ns(fdinfo) - device->busy_ns;
		share_settle(&device->paid_until_ns, job_share(now), used_ns - work_ns);
		device->busy_ns += used_ns;
		job_process->running_since_ns = 0;
	}
}
