#include "kernels/cuda/driver.h"

#define IMPOSSIBLE_BYTES (SIZE_MAX / 4)

const enum api driver_api = API_HIP;

/* A device's context is its place here. */
static char handles[DEVICES_MAX];

static struct {
	int (*set_device)(int device);
	int (*get_stream_device)(void *stream);
	int (*allocate)(void **ret, size_t bytes);
	int (*get_last_error)(void);
	const char *(*get_function_name)(void *function);
	const char *(*get_host_function_name)(void *function, void *stream);
	const char *(*get_error_name)(int error);
} hip;

/* From ROCm 6.2 on, hipEventQuery() reads the event's stream, which the program may have destroyed. */
static int query_event(void *event)
{
	float ms;

	return DRIVER_CALL(driver.get_elapsed_ms, &ms, event, event);
}

void driver_load(void)
{
	driver = (struct driver_calls){
		.get_device = driver_symbol("hipGetDevice"),
		.get_pci_address = driver_symbol("hipDeviceGetPCIBusId"),
		.get_device_name = driver_symbol("hipDeviceGetName"),
		.is_capturing = driver_symbol("hipStreamIsCapturing"),
		.create_event = driver_symbol("hipEventCreateWithFlags"),
		.record_event = driver_symbol("hipEventRecord"),
		.query_event = query_event,
		.get_elapsed_ms = driver_symbol("hipEventElapsedTime"),
		.free = driver_symbol("hipFree"),
	};
	hip.set_device = driver_symbol("hipSetDevice");
	hip.get_stream_device = driver_symbol("hipGetStreamDeviceId");
	hip.allocate = driver_symbol("hipMalloc");
	hip.get_last_error = driver_symbol("hipGetLastError");
	hip.get_function_name = driver_symbol("hipKernelNameRef");
	hip.get_host_function_name = driver_symbol("hipKernelNameRefByPtr");
	hip.get_error_name = driver_symbol("hipGetErrorName");
}

void *driver_stream_context(void *stream)
{
	int device = -1;

	if ((uintptr_t)stream > (uintptr_t)PER_THREAD_STREAM && hip.get_stream_device)
		device = hip.get_stream_device(stream);
	else if (DRIVER_CALL(driver.get_device, &device) != 0)
		return NULL;
	return device >= 0 && device < DEVICES_MAX ? &handles[device] : NULL;
}

uint64_t driver_context_id(void *context)
{
	return context != NULL;
}

/* Returns the device to go back to, or -1. */
int driver_enter_context(void *context)
{
	const int wanted = (int)((char *)context - handles);
	int current;

	return DRIVER_CALL(driver.get_device, &current) == 0 && current != wanted &&
			       DRIVER_CALL(hip.set_device, wanted) == 0
		       ? current
		       : -1;
}

void driver_leave_context(int entered)
{
	if (entered >= 0)
		hip.set_device(entered);
}

/* Nothing tells, and long kernels are known to stall desktops on these GPUs. */
bool driver_can_preempt(int device)
{
	(void)device;
	return false;
}

const char *driver_kernel_name(void *function, enum launched launched)
{
	if (launched == LAUNCHED_HOST_FUNCTION)
		return hip.get_host_function_name ? hip.get_host_function_name(function, NULL) : NULL;
	return hip.get_function_name ? hip.get_function_name(function) : NULL;
}

const char *driver_error_name(int error)
{
	return hip.get_error_name ? hip.get_error_name(error) : NULL;
}

void driver_forget_error(void)
{
	if (hip.get_last_error)
		hip.get_last_error();
}

/* Only a call that fails can set the last error. */
int driver_fail_allocation(void)
{
	void *address;

	DRIVER_CALL(hip.allocate, &address, IMPOSSIBLE_BYTES);
	return DRIVER_OUT_OF_MEMORY;
}
