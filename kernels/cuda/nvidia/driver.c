#include "kernels/control/handover.h"
#include "kernels/cuda/front_end.h"
#include "kernels/cuda/nvidia/contexts.h"

#include <dlfcn.h>

#define ATTRIBUTE_COMPUTE_PREEMPTION 90

const enum api driver_api = API_CUDA;

static struct {
	int (*get_current)(void **ret);
	int (*get_stream_context)(void *stream, void **ret);
	int (*get_id)(void *context, unsigned long long *ret);
	int (*push)(void *context);
	int (*pop)(void **ret);
	int (*get_primary_state)(int device, unsigned *ret_flags, int *ret_active);
	int (*retain_primary)(void **ret, int device);
	int (*release_primary)(int device);
	int (*from_green)(void **ret, void *green);
	int (*get_attribute)(int *ret, int attribute, int device);
	int (*get_function_name)(const char **ret, void *function);
	int (*get_kernel_name)(const char **ret, void *kernel);
	int (*get_error_name)(int error, const char **ret);
} cuda;

/* The driver is loaded with us, under another name. */
void *driver_symbol(const char *name)
{
	static void *_Atomic library;

	if (!library)
		library = dlopen(CUDA_DRIVER_LINK, RTLD_LAZY | RTLD_NOLOAD);

	void *symbol = library ? dlsym(library, name) : NULL;
	if (!symbol)
		dlerror();
	return symbol;
}

void driver_load(void)
{
	driver = (struct driver_calls){
		.get_device = driver_symbol("cuCtxGetDevice"),
		.get_pci_address = driver_symbol("cuDeviceGetPCIBusId"),
		.get_device_name = driver_symbol("cuDeviceGetName"),
		.is_capturing = driver_symbol("cuStreamIsCapturing"),
		.create_event = driver_symbol("cuEventCreate"),
		.record_event = driver_symbol("cuEventRecord"),
		.query_event = driver_symbol("cuEventQuery"),
		.get_elapsed_ms = driver_symbol("cuEventElapsedTime"),
		.free = driver_symbol("cuMemFree_v2"),
	};
	cuda.get_current = driver_symbol("cuCtxGetCurrent");
	cuda.get_stream_context = driver_symbol("cuStreamGetCtx");
	cuda.get_id = driver_symbol("cuCtxGetId");
	cuda.push = driver_symbol("cuCtxPushCurrent_v2");
	cuda.pop = driver_symbol("cuCtxPopCurrent_v2");
	cuda.get_primary_state = driver_symbol("cuDevicePrimaryCtxGetState");
	cuda.retain_primary = driver_symbol("cuDevicePrimaryCtxRetain");
	cuda.release_primary = driver_symbol("cuDevicePrimaryCtxRelease");
	cuda.from_green = driver_symbol("cuCtxFromGreenCtx");
	cuda.get_attribute = driver_symbol("cuDeviceGetAttribute");
	cuda.get_function_name = driver_symbol("cuFuncGetName");
	cuda.get_kernel_name = driver_symbol("cuKernelGetName");
	cuda.get_error_name = driver_symbol("cuGetErrorName");
}

void *driver_stream_context(void *stream)
{
	const bool is_own_stream = (uintptr_t)stream > (uintptr_t)PER_THREAD_STREAM;
	void *context = NULL;

	if (is_own_stream && cuda.get_stream_context)
		return cuda.get_stream_context(stream, &context) == 0 ? context : NULL;
	return DRIVER_CALL(cuda.get_current, &context) == 0 ? context : NULL;
}

uint64_t driver_context_id(void *context)
{
	unsigned long long id = 0;

	return !cuda.get_id || cuda.get_id(context, &id) == 0 ? id + 1 : 0;
}

int driver_enter_context(void *context)
{
	return cuda.pop && DRIVER_CALL(cuda.push, context) == 0;
}

void driver_leave_context(int entered)
{
	void *context;

	if (entered)
		cuda.pop(&context);
}

void *driver_primary_context(int device)
{
	void *context = NULL;
	unsigned flags;
	int is_active = 0;

	/* To retain one that is not active would make it. */
	if (front_end_is_active && cuda.release_primary &&
	    DRIVER_CALL(cuda.get_primary_state, device, &flags, &is_active) == 0 && is_active &&
	    DRIVER_CALL(cuda.retain_primary, &context, device) == 0)
		cuda.release_primary(device);
	return context;
}

void *driver_green_context(void *green)
{
	void *context = NULL;

	return front_end_is_active && DRIVER_CALL(cuda.from_green, &context, green) == 0 ? context : NULL;
}

bool driver_can_preempt(int device)
{
	int value = 0;

	return DRIVER_CALL(cuda.get_attribute, &value, ATTRIBUTE_COMPUTE_PREEMPTION, device) == 0 && value;
}

/* A launch takes a CUkernel too, in a CUfunction's place. */
const char *driver_kernel_name(void *function, enum launched launched)
{
	const char *name = NULL;

	(void)launched;
	return DRIVER_CALL(cuda.get_function_name, &name, function) == 0 ||
			       DRIVER_CALL(cuda.get_kernel_name, &name, function) == 0
		       ? name
		       : NULL;
}

const char *driver_error_name(int error)
{
	const char *name = NULL;

	return DRIVER_CALL(cuda.get_error_name, error, &name) == 0 ? name : NULL;
}

void driver_forget_error(void)
{
}

int driver_fail_allocation(void)
{
	return DRIVER_OUT_OF_MEMORY;
}
