/*
 * A stand-in for ROCm's libamdhip64.so.5. As in ROCm 6, every call overwrites the thread's last error, and
 * some calls are made of others that the library exports.
 */
#include "tests/cuda/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* NOLINTBEGIN(misc-unused-parameters, bugprone-macro-parentheses, bugprone-reserved-identifier,
 * clang-diagnostic-*) */

#define EXPORT __attribute__((visibility("default")))
#define FUNCTION(name, parameters, result)                                                                   \
	EXPORT int name parameters                                                                           \
	{                                                                                                    \
		return last_error = enter() ?: gpu_leave(result);                                            \
	}

#define GRID unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz

struct dim3 {
	unsigned x, y, z;
};

struct properties {
	char name[256];
	size_t memory_bytes;
};

static _Thread_local int last_error;

/* The runtime starts by itself, and every thread has the device's one context. */
static int enter(void)
{
	const int error = gpu_enter();

	gpu_current = gpu_primary;
	if (error || gpu_primary->id)
		return error;
	return gpu_init() ?: gpu_retain_primary(&gpu_current);
}

EXPORT int hipGetLastError(void)
{
	const int error = last_error;

	last_error = 0;
	return error;
}

EXPORT const char *hipGetErrorName(int error)
{
	return error == ILLEGAL_ADDRESS ? "hipErrorIllegalAddress" : "hipErrorUnknown";
}

EXPORT const char *hipKernelNameRef(const struct function *function)
{
	return function ? function->name : NULL;
}

EXPORT const char *hipKernelNameRefByPtr(const struct function *function, void *stream)
{
	return function ? function->name : NULL;
}

EXPORT int hipGetStreamDeviceId(void *stream)
{
	return 0;
}

FUNCTION(hipInit, (unsigned flags), 0);
FUNCTION(hipGetDevice, (int *ret), SET(ret, 0));
FUNCTION(hipSetDevice, (int device), 0);
FUNCTION(hipDeviceGetPCIBusId, (char *ret, int size, int device), snprintf(ret, size, "0000:0b:00.0") < 0);
FUNCTION(hipDeviceTotalMem, (size_t * ret, int device), gpu_memory_info(NULL, ret));
FUNCTION(hipGetDeviceProperties, (struct properties * ret, int device),
	 gpu_memory_info(NULL, &ret->memory_bytes));
FUNCTION(hipDeviceSynchronize, (void), gpu_wait_for_context());
FUNCTION(hipDeviceReset, (void), gpu_reset_primary());

FUNCTION(hipModuleLoadData, (const void **ret, const void *image), SET(ret, image));
FUNCTION(hipModuleGetFunction, (struct function * *ret, void *module, const char *name),
	 gpu_get_function(ret, name, false));
FUNCTION(hipModuleLaunchKernel,
	 (struct function * function, GRID, unsigned shared, void *stream, void **arguments, void **extra),
	 gpu_launch(function, x *y *z, stream, arguments));
FUNCTION(hipModuleLaunchCooperativeKernel,
	 (struct function * function, GRID, unsigned shared, void *stream, void **arguments),
	 gpu_launch(function, x *y *z, stream, arguments));
FUNCTION(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j,
	 (struct function * function, GRID, size_t shared, void *stream, void **arguments, void **extra,
	  void *start, void *end, unsigned flags),
	 gpu_launch(function, x *y *z, stream, arguments));
FUNCTION(hipLaunchKernel_spt,
	 (struct function * function, struct dim3 grid, struct dim3 block, void **arguments, size_t shared,
	  void *stream),
	 gpu_launch(function, grid.x, stream ?: GPU_PER_THREAD_STREAM, arguments));
FUNCTION(hipGraphLaunch, (void *graph, void *stream), gpu_launch_graph(graph, stream));
FUNCTION(hipGraphInstantiate, (void **ret, void *graph), SET(ret, graph));

EXPORT int hipLaunchKernel(struct function *function, struct dim3 grid, struct dim3 block, void **arguments,
			   size_t shared, void *stream)
{
	return hipModuleLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
				     stream, arguments, NULL);
}

FUNCTION(hipStreamCreateWithFlags, (void **ret, unsigned flags), gpu_create_stream(ret));
FUNCTION(hipStreamDestroy, (void *stream), gpu_destroy_stream(stream));
FUNCTION(hipStreamSynchronize, (void *stream), gpu_wait_for_stream(stream));
FUNCTION(hipStreamBeginCapture, (void *stream, int mode), gpu_begin_capture(stream));
FUNCTION(hipStreamEndCapture, (void *stream, void **ret), gpu_end_capture(stream, ret));
FUNCTION(hipStreamIsCapturing, (void *stream, int *ret), gpu_is_capturing(stream, ret));

FUNCTION(hipEventCreateWithFlags, (void **ret, unsigned flags), gpu_create_event(ret));
/* Builds of ROCm 6 read from the stream's record in both, though it may be hipStreamLegacy or freed. */
FUNCTION(hipEventRecord, (void *event, void *stream),
	 stream == (void *)1 ? (abort(), 0) : gpu_record(event, stream));
FUNCTION(hipEventQuery, (void *event), gpu_query_by_stream(event));
FUNCTION(hipEventElapsedTime, (float *ret, void *start, void *end), gpu_elapsed(ret, start, end));

FUNCTION(hipMemGetInfo, (size_t * ret_free, size_t *ret_total), gpu_memory_info(ret_free, ret_total));
FUNCTION(hipMalloc, (void **ret, size_t bytes), gpu_allocate(ret, bytes, gpu_current));
FUNCTION(hipMemAllocPitch, (void **ret, size_t *ret_pitch, size_t width, size_t height, unsigned element),
	 gpu_allocate_pitched(ret, ret_pitch, width, height));
FUNCTION(hipMallocAsync, (void **ret, size_t bytes, void *stream),
	 gpu_allocate_in_stream(ret, bytes, stream));
FUNCTION(hipMallocFromPoolAsync, (void **ret, size_t bytes, void *pool, void *stream),
	 gpu_allocate_in_stream(ret, bytes, stream));
FUNCTION(hipFree, (void *address), gpu_free(address));
FUNCTION(hipFreeAsync, (void *address, void *stream), gpu_free(address));
FUNCTION(hipArrayCreate, (void **ret, const size_t *width), gpu_allocate(ret, *width, gpu_current));
FUNCTION(hipArray3DCreate, (void **ret, const size_t *width), gpu_allocate(ret, *width, gpu_current));
FUNCTION(hipMipmappedArrayCreate, (void **ret, const size_t *width, unsigned levels),
	 gpu_allocate(ret, *width, gpu_current));
FUNCTION(hipMallocArray, (void **ret, const void *format, size_t width, size_t height, unsigned flags),
	 gpu_allocate(ret, width, gpu_current));
FUNCTION(hipArrayDestroy, (void *array), gpu_free(array));
FUNCTION(hipMipmappedArrayDestroy, (void *array), gpu_free(array));
FUNCTION(hipMemCreate, (void **ret, size_t bytes, const void *properties, uint64_t flags),
	 gpu_allocate(ret, bytes, NULL));
FUNCTION(hipMemRelease, (void *handle), gpu_free(handle));
FUNCTION(hipMemMap, (void *address, size_t bytes, size_t offset, void *handle, uint64_t flags),
	 gpu_map(address, bytes, handle));
FUNCTION(hipMemUnmap, (void *address, size_t bytes), gpu_unmap(address, bytes));
FUNCTION(hipMemRetainAllocationHandle, (void **ret, void *address), gpu_retain_mapped(ret, address));

EXPORT int hipMallocManaged(void **ret, size_t bytes, unsigned flags)
{
	return hipMalloc(ret, bytes);
}
/* NOLINTEND(misc-unused-parameters, bugprone-macro-parentheses, bugprone-reserved-identifier,
 * clang-diagnostic-*) */
