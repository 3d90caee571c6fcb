/*
 * Stands in for an OpenCL program with the layer on the test driver, which no runtime knows: it joins its job
 * with the layer's own code, obeys a pause, and shows its work in flight on the page.
 */
#include "kernels/core/job.h"
#include "tests/vm/simgpu/simgpu.h"

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>

/* A program cannot use its context again after a reset, and has to build its kernels anew. */
#define NEW_CONTEXT_NS (250 * NS_PER_MS)

static const char usage[] =
	"Usage: layered-client NODE MILLISECONDS [FAULT [stuck|exit|go-on]]\n"
	"Runs jobs of that length for ever. After SIGUSR1 one job has the fault: hang, failed-reset, wedge,\n"
	"silent or deaf. After a failed job it waits for ever, as some runtimes do, unless told otherwise.\n";

static volatile sig_atomic_t fault_is_due;

static void on_signal(int signal)
{
	(void)signal;
	fault_is_due = true;
}

static enum simgpu_fault find_fault(const char *name)
{
	static const char *const names[SIMGPU_FAULT_COUNT] = SIMGPU_FAULT_NAMES;

	for (enum simgpu_fault fault = 0; fault < SIMGPU_FAULT_COUNT; fault++)
		if (strcmp(name, names[fault]) == 0)
			return fault;
	errx(2, "%s", usage);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "%s", usage);
	const enum simgpu_fault fault = find_fault(argc > 3 ? argv[3] : "none");
	const char *after_failure = argc > 4 ? argv[4] : "stuck";
	struct simgpu_submit job = { .length_us = strtoul(argv[2], NULL, 10) * 1000 };

	signal(SIGUSR1, on_signal);
	AUTO_CLOSE const int fd = open(argv[1], O_RDWR | O_CLOEXEC);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", argv[1]);
	if (!job_join(API_OPENCL))
		errx(EXIT_FAILURE, "the service has not answered in time");
	snprintf(job_process->running_kernel, PAGE_NAME_SIZE, "crunch");
	for (;;) {
		while (job_is_paused(now_ns()))
			sleep_ns(HEARTBEAT_NS);
		job.fault = fault_is_due ? fault : SIMGPU_FAULT_NONE;
		fault_is_due &= !job.fault;
		job_process->running_since_ns = now_ns();
		const bool failed =
			ioctl(fd, DRM_IOCTL_SIMGPU_SUBMIT, &job) < 0 || ioctl(fd, DRM_IOCTL_SIMGPU_WAIT) < 0;
		if (failed && strcmp(after_failure, "exit") == 0)
			return EXIT_FAILURE;
		while (failed && strcmp(after_failure, "stuck") == 0)
			pause();
		job_process->running_since_ns = 0;
		if (failed)
			sleep_ns(NEW_CONTEXT_NS);
	}
}
