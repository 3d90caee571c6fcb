/* gpunice-canary GPU: sends a tiny kernel to the GPU, and tells the service how that goes. */
#include "drm/compute.h"
#include "kernels/control/handover.h"
#include "kernels/icd/devices.h"
#include "kernels/workload/workload.h"
#include "lib/text/message.h"
#include "service/canary/protocol.h"

/* The first launch also loads the kernel, so only the last is a measure of the wait. */
#define LAUNCHES 2

/* Not every runtime tells an address, and not every GPU has one. Then only a sole GPU will do. */
static int find_device(const char *name)
{
	struct device_list list;
	int nameless = -1, gpu_count = 0;

	device_list_read(&list, clGetPlatformIDs, clGetDeviceIDs);
	for (unsigned i = 0; i < list.count; i++) {
		char address[PCI_ADDRESS_SIZE];
		const bool has_address = device_pci_address(clGetDeviceInfo, list.devices[i], address);
		cl_device_type type = 0;

		if (has_address && strcmp(address, name) == 0)
			return (int)i;
		clGetDeviceInfo(list.devices[i], CL_DEVICE_TYPE, sizeof(type), &type, NULL);
		gpu_count += !!(type & CL_DEVICE_TYPE_GPU);
		if (type & CL_DEVICE_TYPE_GPU && !has_address)
			nameless = (int)i;
	}
	return gpu_count == 1 ? nameless : -1;
}

static bool tell(char byte)
{
	return write(STDIN_FILENO, &byte, 1) == 1;
}

int main(int argc, char **argv)
{
	struct workload workload;

	if (argc != 2) {
		say("gpunice-canary is for the service to run");
		return EXIT_FAILURE;
	}
	/* It stands for the desktop, so no rule may hold it. Mesa offers no GPU unless it is asked to. */
	setenv(SERVICE_SOCKET_VARIABLE, "", 1);
	setenv("RUSTICL_ENABLE", gpu_rusticl_driver(&gpu_system_roots, argv[1]) ?: "", 0);
	const int index = find_device(argv[1]);
	if (index < 0) {
		say("no OpenCL runtime offers GPU %s, so there is no telling whether it answers", argv[1]);
		return EXIT_SUCCESS;
	}

	cl_int error = workload_open(&workload, index) ?: workload_set_rounds(&workload, 1);
	for (int i = 0; i < LAUNCHES && !error && tell(CANARY_SAYS_SENDING); i++)
		error = workload_run(&workload, 1, NULL);
	if (error)
		say("GPU %s failed a tiny kernel with %s", argv[1], opencl_error_name(error));
	else
		tell(CANARY_SAYS_ANSWERED);
	workload_close(&workload);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
