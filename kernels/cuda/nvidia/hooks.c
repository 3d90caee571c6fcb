/* What we hook in libcuda.so.1, each with its version from cudaTypedefs.h. All else is found in the driver.
 */
#include "kernels/cuda/forms.h"
#include "kernels/cuda/nvidia/contexts.h"

#define LOCATION_DEVICE 1
/* Memory from a pool outlasts the context. */
#define POOL_OWNER NULL

/* Per-thread streams came with CUDA 7. */
#define BOTH(form, name, version)                                                                            \
	form(name, version);                                                                                 \
	form(name##_ptsz, MAX(version, 7000))

struct destroy_call {
	bool began;
	void *context;
};

#define DESTROY(name, version, parameters, arguments, handle, is_gone)                                       \
	HOOK(name, version, parameters, arguments, struct destroy_call,                                      \
	     (call.context = (handle), suspension_begin_destroy(&call.began)),                               \
	     suspension_end_destroy(call.began, result, (is_gone) ? call.context : NULL))

#define DESTROY_CONTEXT(name, version)                                                                       \
	DESTROY(name, version, (void *context), (context), context, result == 0)
#define RESET_PRIMARY(name, version)                                                                         \
	DESTROY(name, version, (int device), (device), driver_primary_context(device), result == 0)
#define RELEASE_PRIMARY(name, version)                                                                       \
	DESTROY(name, version, (int device), (device), driver_primary_context(device),                       \
		!driver_primary_context(device))

BOTH(LAUNCH_KERNEL, cuLaunchKernel, 4000);
BOTH(LAUNCH_COOPERATIVE, cuLaunchCooperativeKernel, 9000);
BOTH(LAUNCH_CONFIGURED, cuLaunchKernelEx, 11060);
BOTH(LAUNCH_GRAPH, cuGraphLaunch, 10000);

#define BEGIN_OLD_CAPTURE(name, version) CAPTURE(name, version, (void *stream), (stream))
BOTH(BEGIN_OLD_CAPTURE, cuStreamBeginCapture, 10000);
BOTH(BEGIN_CAPTURE, cuStreamBeginCapture_v2, 10010);
BOTH(BEGIN_CAPTURE_TO_GRAPH, cuStreamBeginCaptureToGraph, 12030);
BOTH(END_CAPTURE, cuStreamEndCapture, 10000);
DESTROY_STREAM(cuStreamDestroy_v2, 4000);
BOTH(WAIT_FOR_STREAM, cuStreamSynchronize, 2000);
WAIT_FOR_ALL(cuCtxSynchronize, 2000);
HOOK(cuCtxSynchronize_v2, 13000, (void *context), (context), struct wait_call,
     front_end_is_active && (!context || context == driver_stream_context(NULL))
	     ? fault_begin_wait(&call, NULL, true)
	     : 0,
     fault_end_wait(&call, result));

DESTROY_CONTEXT(cuCtxDestroy, 2000);
DESTROY_CONTEXT(cuCtxDestroy_v2, 4000);
DESTROY_CONTEXT(cuCtxDetach, 2000);
DESTROY(cuGreenCtxDestroy, 12040, (void *green), (green), driver_green_context(green), result == 0);
RESET_PRIMARY(cuDevicePrimaryCtxReset, 7000);
RESET_PRIMARY(cuDevicePrimaryCtxReset_v2, 11000);
RELEASE_PRIMARY(cuDevicePrimaryCtxRelease, 7000);
RELEASE_PRIMARY(cuDevicePrimaryCtxRelease_v2, 11000);

ALLOCATE_PLAIN(cuMemAlloc_v2, 3020);
ALLOCATE_PITCHED(cuMemAllocPitch_v2, 3020);
ALLOCATE_WITH_FLAGS(cuMemAllocManaged, 6000);
BOTH(ALLOCATE_IN_STREAM, cuMemAllocAsync, 11020);
BOTH(ALLOCATE_FROM_POOL, cuMemAllocFromPoolAsync, 11020);
FREE(cuMemFree_v2, 3020);
BOTH(FREE_IN_STREAM, cuMemFreeAsync, 11020);
CREATE_ARRAY(cuArrayCreate_v2, 3020);
CREATE_ARRAY_3D(cuArray3DCreate_v2, 3020);
CREATE_MIPMAPPED_ARRAY(cuMipmappedArrayCreate, 5000);
FREE(cuArrayDestroy, 2000);
FREE(cuMipmappedArrayDestroy, 5000);
/* The third member of its properties is the kind of location. */
CREATE_PHYSICAL(cuMemCreate, 10020, (properties && properties[2] == LOCATION_DEVICE));
RELEASE_PHYSICAL(cuMemRelease, 10020);
RETAIN_PHYSICAL(cuMemRetainAllocationHandle, 11000);
MAP(cuMemMap, 10020);
UNMAP(cuMemUnmap, 10020);
GET_MEMORY_INFO(cuMemGetInfo_v2, 3020);
GET_TOTAL_MEMORY(cuDeviceTotalMem_v2, 3020);
