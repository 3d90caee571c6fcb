/* An OpenCL program that knows nothing of gpunice, unless it is asked to spoil its page. */
#include "kernels/workload/workload.h"
#include "tests/vm/simgpu/simgpu.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/random.h>

#define GPU_FD 9

static const char usage[] =
	"Usage: opencl-client MODE, which is one of\n"
	"  version        print the driver's version\n"
	"  compute FILE   run kernels for ever, adding a byte to FILE for each;\n"
	"                 after SIGUSR1, one that takes hours;\n"
	"                 SIGUSR2 hangs the test driver on descriptor 9\n"
	"  bypass NODE    load OpenCL, then keep the test driver busy without it\n"
	"  scribble NODE  open the node, then fill the control page with noise for ever\n";

static void print_version(void)
{
	cl_platform_id platform;
	cl_device_id device;
	char version[256];

	if (clGetPlatformIDs(1, &platform, NULL) ||
	    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) ||
	    clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof(version), version, NULL))
		errx(EXIT_FAILURE, "there is no OpenCL device");
	puts(version);
	fflush(stdout);
}

static volatile sig_atomic_t rounds = 20;

static void on_signal(int signal)
{
	(void)signal;
	rounds = INT32_MAX;
}

static void hang_gpu(int signal)
{
	const struct simgpu_submit job = { .length_us = 640000, .fault = SIMGPU_FAULT_HANG };

	(void)signal;
	/* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call */
	ioctl(GPU_FD, DRM_IOCTL_SIMGPU_SUBMIT, &job);
}

static void compute(int progress_fd)
{
	struct workload workload;

	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, hang_gpu);
	if (workload_open(&workload, 0))
		errx(EXIT_FAILURE, "cannot build the kernel");
	while (workload_set_rounds(&workload, rounds) == CL_SUCCESS &&
	       workload_run(&workload, 64, NULL) == CL_SUCCESS && write(progress_fd, ".", 1) == 1) {
	}
}

static void bypass(int gpu_fd)
{
	const struct simgpu_submit job = { .length_us = 20000 };

	while (ioctl(gpu_fd, DRM_IOCTL_SIMGPU_SUBMIT, &job) == 0 &&
	       ioctl(gpu_fd, DRM_IOCTL_SIMGPU_WAIT) == 0) {
	}
}

static void scribble(void)
{
	AUTO_FCLOSE FILE *maps = fopen("/proc/self/maps", "re");
	char line[512] = "", *rest;

	while (!strstr(line, "memfd:gpunice"))
		if (!maps || !fgets(line, sizeof(line), maps))
			errx(EXIT_FAILURE, "there is no control page");
	const uintptr_t start = strtoumax(line, &rest, 16), end = strtoumax(rest + 1, NULL, 16);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	while (getrandom((void *)start, end - start, 0) > 0)
		sleep_ns(20 * NS_PER_MS);
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "version") == 0) {
		print_version();
		return EXIT_SUCCESS;
	}
	if (argc != 3)
		errx(2, "%s", usage);

	AUTO_CLOSE const int fd = open(argv[2], O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", argv[2]);
	print_version();
	if (strcmp(argv[1], "compute") == 0)
		compute(fd);
	else if (strcmp(argv[1], "bypass") == 0)
		bypass(fd);
	else if (strcmp(argv[1], "scribble") == 0)
		scribble();
	errx(EXIT_FAILURE, "%s has failed or is no mode", argv[1]);
}
