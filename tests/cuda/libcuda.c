/*
 * A stand-in for NVIDIA's libcuda.so.1, from the driver API's documentation. With OLD_DRIVER it is as of CUDA
 * 11.0, and lacks all that came later.
 */
#include "tests/cuda/gpu.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* NOLINTBEGIN(misc-unused-parameters, bugprone-macro-parentheses, clang-diagnostic-*) */

#define PER_THREAD_FLAG 2
#define EXPORT __attribute__((visibility("default")))

struct entry {
	const char *name, *suffix;
	int version;
	void *function;
};

#define FUNCTION(name, suffix, version, parameters, result)                                                  \
	EXPORT int name##suffix parameters                                                                   \
	{                                                                                                    \
		return gpu_enter() ?: gpu_leave(result);                                                     \
	}                                                                                                    \
	__attribute__((used, section("entries"),                                                             \
		       aligned(8))) static const struct entry entry_##name##suffix = { #name, #suffix,       \
										       version,              \
										       name##suffix }

/* For a function with a parameter `stream`, where 0 means another stream in the second form. */
#define STREAM_FUNCTION(name, suffix, version, parameters, result)                                           \
	FUNCTION(name, suffix, version, parameters, result);                                                 \
	FUNCTION(name, suffix##_ptsz, MAX(version, 7000), parameters,                                        \
		 (stream = stream ?: GPU_PER_THREAD_STREAM, result))

#define DOES_NOTHING(name, suffix) FUNCTION(name, suffix, 2000, (void), 0)
#define UNSUPPORTED(name, suffix) FUNCTION(name, suffix, 2000, (void), NOT_SUPPORTED)

#define GRID unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz, unsigned shared

struct launch_config {
	unsigned grid[3], block[3], shared;
	void *stream;
};

struct array {
	size_t width, height;
};

static _Thread_local struct context *pushed[16];
static _Thread_local unsigned push_count;

static int push(struct context *context)
{
	pushed[push_count++] = gpu_current;
	return SET(&gpu_current, context);
}

static int pop(struct context **ret)
{
	if (ret)
		*ret = gpu_current;
	return SET(&gpu_current, push_count > 0 ? pushed[--push_count] : NULL);
}

static int attribute(int which)
{
	static const int values[] = {
		[1] = 1024, [8] = 49152, [9] = 65536, [10] = 32, [13] = 1500000, [14] = 512,
		[16] = 8,   [33] = 1,	 [75] = 8,    [76] = 6,	 [90] = 1,	 [97] = 49152,
	};

	return which >= 0 && which < (int)ARRAY_SIZE(values) ? values[which] : 0;
}

static int print(char *text, int size, const char *value)
{
	return snprintf(text, size, "%s", value) < size ? 0 : INVALID_VALUE;
}

FUNCTION(cuInit, , 2000, (unsigned flags), gpu_init());
FUNCTION(cuDriverGetVersion, , 2020, (int *ret), SET(ret, 13000));
FUNCTION(cuGetErrorName, , 6000, (int error, const char **ret),
	 SET(ret, error == ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR_UNKNOWN"));
FUNCTION(cuGetErrorString, , 6000, (int error, const char **ret), SET(ret, "an error of the stand-in"));
FUNCTION(cuDeviceGetCount, , 2000, (int *ret), SET(ret, 1));
FUNCTION(cuDeviceGet, , 2000, (int *ret, int index), SET(ret, index));
FUNCTION(cuDeviceGetName, , 2000, (char *ret, int size, int device), print(ret, size, "Stand-in GPU"));
FUNCTION(cuDeviceGetPCIBusId, , 4010, (char *ret, int size, int device), print(ret, size, "0000:0A:00.0"));
FUNCTION(cuDeviceGetUuid, , 9020, (char *ret, int device), print(ret, 16, "stand-in-uuid-0"));
FUNCTION(cuDeviceGetAttribute, , 2000, (int *ret, int which, int device), SET(ret, attribute(which)));
FUNCTION(cuDeviceComputeCapability, , 2000, (int *major, int *minor, int device),
	 SET(major, 8) ?: SET(minor, 6));
FUNCTION(cuDeviceTotalMem, _v2, 3020, (size_t * ret, int device), gpu_memory_info(NULL, ret));

FUNCTION(cuCtxCreate, _v2, 3020, (struct context * *ret, unsigned flags, int device),
	 gpu_create_context(ret) ?: push(*ret));
FUNCTION(cuCtxDestroy, _v2, 4000, (struct context * context),
	 gpu_destroy_context(context)
		 ?: context == gpu_current ? pop(NULL)
					   : 0);
FUNCTION(cuCtxPushCurrent, _v2, 4000, (struct context * context), push(context));
FUNCTION(cuCtxPopCurrent, _v2, 4000, (struct context * *ret), pop(ret));
FUNCTION(cuCtxSetCurrent, , 4000, (struct context * context), SET(&gpu_current, context));
FUNCTION(cuCtxGetCurrent, , 4000, (struct context * *ret), SET(ret, gpu_current));
FUNCTION(cuCtxGetDevice, , 2000, (int *ret), gpu_current ? SET(ret, 0) : INVALID_CONTEXT);
FUNCTION(cuCtxGetStreamPriorityRange, , 5050, (int *ret_lowest, int *ret_highest),
	 SET(ret_lowest, 0) ?: SET(ret_highest, -5));
FUNCTION(cuCtxSynchronize, , 2000, (void), gpu_wait_for_context());
FUNCTION(cuDevicePrimaryCtxRetain, , 7000, (struct context * *ret, int device), gpu_retain_primary(ret));
FUNCTION(cuDevicePrimaryCtxGetState, , 7000, (int device, unsigned *flags, int *active),
	 SET(flags, 0) ?: SET(active, gpu_primary->id != 0));
FUNCTION(cuDevicePrimaryCtxRelease, , 7000, (int device), gpu_release_primary());
FUNCTION(cuDevicePrimaryCtxRelease, _v2, 11000, (int device), gpu_release_primary());
FUNCTION(cuDevicePrimaryCtxReset, , 7000, (int device), gpu_reset_primary());
FUNCTION(cuDevicePrimaryCtxReset, _v2, 11000, (int device), gpu_reset_primary());

FUNCTION(cuModuleLoadData, , 2000, (const void **ret, const void *image), SET(ret, image));
FUNCTION(cuModuleLoadDataEx, , 2010, (const void **ret, const void *image), SET(ret, image));
FUNCTION(cuModuleGetFunction, , 2000, (struct function * *ret, void *module, const char *name),
	 gpu_get_function(ret, name, false));
FUNCTION(cuModuleGetGlobal, _v2, 3020, (void **ret, size_t *ret_bytes),
	 SET(ret_bytes, 1024) ?: gpu_allocate(ret, *ret_bytes, gpu_current));
FUNCTION(cuFuncGetAttribute, , 2020, (int *ret, int which, void *function), SET(ret, which == 0 ? 1024 : 0));
FUNCTION(cuLinkCreate, _v2, 6050, (unsigned count, void *options, void *values, const char **ret),
	 SET(ret, "link"));
FUNCTION(cuLinkComplete, , 5050, (void *link, const char **ret, size_t *ret_size),
	 SET(ret, "code") ?: SET(ret_size, 4));

STREAM_FUNCTION(cuLaunchKernel, , 4000,
		(struct function * function, GRID, void *stream, void **arguments, void **extra),
		gpu_launch(function, x *y *z, stream, arguments));
STREAM_FUNCTION(cuLaunchCooperativeKernel, , 9000,
		(struct function * function, GRID, void *stream, void **arguments),
		gpu_launch(function, x *y *z, stream, arguments));
STREAM_FUNCTION(cuGraphLaunch, , 10000, (void *graph, void *stream), gpu_launch_graph(graph, stream));
FUNCTION(cuGraphInstantiate, _v2, 11000, (void **ret, void *graph), SET(ret, graph));

FUNCTION(cuStreamCreate, , 2000, (void **ret, unsigned flags), gpu_create_stream(ret));
FUNCTION(cuStreamDestroy, _v2, 4000, (void *stream), gpu_destroy_stream(stream));
STREAM_FUNCTION(cuStreamGetCtx, , 9020, (void *stream, struct context **ret),
		gpu_stream_context(stream, ret));
STREAM_FUNCTION(cuStreamSynchronize, , 2000, (void *stream), gpu_wait_for_stream(stream));
STREAM_FUNCTION(cuStreamBeginCapture, , 10000, (void *stream), gpu_begin_capture(stream));
STREAM_FUNCTION(cuStreamBeginCapture, _v2, 10010, (void *stream, int mode), gpu_begin_capture(stream));
STREAM_FUNCTION(cuStreamEndCapture, , 10000, (void *stream, void **ret), gpu_end_capture(stream, ret));
STREAM_FUNCTION(cuStreamIsCapturing, , 10000, (void *stream, int *ret), gpu_is_capturing(stream, ret));

FUNCTION(cuEventCreate, , 2000, (void **ret, unsigned flags), gpu_create_event(ret));
FUNCTION(cuEventDestroy, _v2, 4000, (void *event), gpu_destroy_event(event));
STREAM_FUNCTION(cuEventRecord, , 2000, (void *event, void *stream), gpu_record(event, stream));
FUNCTION(cuEventQuery, , 2000, (void *event), gpu_query(event));
FUNCTION(cuEventSynchronize, , 2000, (void *event), gpu_wait_for_event(event));
FUNCTION(cuEventElapsedTime, , 2000, (float *ret, void *start, void *end), gpu_elapsed(ret, start, end));

FUNCTION(cuMemGetInfo, _v2, 3020, (size_t * ret_free, size_t *ret_total),
	 gpu_memory_info(ret_free, ret_total));
FUNCTION(cuMemAlloc, , 2000, (unsigned *ret, unsigned bytes), NOT_SUPPORTED);
FUNCTION(cuMemAlloc, _v2, 3020, (void **ret, size_t bytes), gpu_allocate(ret, bytes, gpu_current));
FUNCTION(cuMemAllocManaged, , 6000, (void **ret, size_t bytes, unsigned flags),
	 gpu_allocate(ret, bytes, gpu_current));
FUNCTION(cuMemAllocPitch, _v2, 3020,
	 (void **ret, size_t *ret_pitch, size_t width, size_t height, unsigned element),
	 gpu_allocate_pitched(ret, ret_pitch, width, height));
FUNCTION(cuMemFree, _v2, 3020, (void *address), gpu_free(address));
FUNCTION(cuArrayCreate, _v2, 3020, (void **ret, const struct array *array),
	 gpu_allocate(ret, array->width, gpu_current));
FUNCTION(cuArray3DCreate, _v2, 3020, (void **ret, const struct array *array),
	 gpu_allocate(ret, array->width, gpu_current));
FUNCTION(cuMipmappedArrayCreate, , 5000, (void **ret, const struct array *array, unsigned levels),
	 gpu_allocate(ret, array->width, gpu_current));
FUNCTION(cuArrayDestroy, , 2000, (void *array), gpu_free(array));
FUNCTION(cuMipmappedArrayDestroy, , 5000, (void *array), gpu_free(array));
FUNCTION(cuMemCreate, , 10020, (void **ret, size_t bytes, const void *properties, uint64_t flags),
	 gpu_allocate(ret, bytes, NULL));
FUNCTION(cuMemRelease, , 10020, (void *handle), gpu_free(handle));
FUNCTION(cuMemMap, , 10020, (void *address, size_t bytes, size_t offset, void *handle, uint64_t flags),
	 gpu_map(address, bytes, handle));
FUNCTION(cuMemUnmap, , 10020, (void *address, size_t bytes), gpu_unmap(address, bytes));
FUNCTION(cuMemRetainAllocationHandle, , 11000, (void **ret, void *address), gpu_retain_mapped(ret, address));

#ifndef OLD_DRIVER
STREAM_FUNCTION(cuMemAllocAsync, , 11020, (void **ret, size_t bytes, void *stream),
		gpu_allocate_in_stream(ret, bytes, stream));
STREAM_FUNCTION(cuMemAllocFromPoolAsync, , 11020, (void **ret, size_t bytes, void *pool, void *stream),
		gpu_allocate_in_stream(ret, bytes, stream));
STREAM_FUNCTION(cuMemFreeAsync, , 11020, (void *address, void *stream), gpu_free(address));
FUNCTION(cuLaunchKernelEx, , 11060,
	 (const struct launch_config *config, struct function *function, void **arguments, void **extra),
	 config ? gpu_launch(function, config->grid[0], config->stream, arguments) : INVALID_VALUE);
FUNCTION(cuLaunchKernelEx, _ptsz, 11060,
	 (const struct launch_config *config, struct function *function, void **arguments, void **extra),
	 config ? gpu_launch(function, config->grid[0], config->stream ?: GPU_PER_THREAD_STREAM, arguments)
		: INVALID_VALUE);
FUNCTION(cuCtxGetId, , 12000, (const struct context *context, unsigned long long *ret),
	 context->id ? SET(ret, context->id) : CONTEXT_IS_DESTROYED);
FUNCTION(cuLibraryGetKernel, , 12000, (struct function * *ret, void *library, const char *name),
	 gpu_get_function(ret, name, true));
FUNCTION(cuFuncGetName, , 12030, (const char **ret, const struct function *function),
	 function && !function->is_kernel ? SET(ret, function->name) : INVALID_HANDLE);
FUNCTION(cuKernelGetName, , 12030, (const char **ret, const struct function *function),
	 function && function->is_kernel ? SET(ret, function->name) : INVALID_HANDLE);
STREAM_FUNCTION(cuStreamBeginCaptureToGraph, , 12030, (void *stream), gpu_begin_capture(stream));
FUNCTION(cuCtxSynchronize, _v2, 13000, (struct context * context), gpu_wait_for_context());
/* What a driver of the future may add: the same name, with other parameters. */
FUNCTION(cuLaunchKernel, _v9, 99000, (int *ret), SET(ret, 99));

/* The newest version that is no newer than the one asked for. */
static int look_up(const char *name, void **ret, int version, uint64_t flags)
{
	/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
	extern const struct entry __start_entries[], __stop_entries[];
	int best = 0;

	*ret = NULL;
	for (const struct entry *entry = __start_entries; entry < __stop_entries; entry++) {
		const bool per_thread = strstr(entry->suffix, "_ptsz");
		const int rank = 2 * entry->version + per_thread;

		if (strcmp(entry->name, name) != 0 || entry->version > version || rank < best ||
		    (per_thread && flags != PER_THREAD_FLAG))
			continue;
		best = rank;
		*ret = entry->function;
	}
	return *ret ? 0 : NOT_FOUND;
}

static int look_up_with_status(const char *name, void **ret, int version, uint64_t flags, int *ret_status)
{
	const bool is_missing = look_up(name, ret, version, flags);

	return ret_status ? SET(ret_status, is_missing) : 0;
}

FUNCTION(cuGetProcAddress, , 11030, (const char *name, void **ret, int version, uint64_t flags),
	 look_up(name, ret, version, flags));
FUNCTION(cuGetProcAddress, _v2, 12000,
	 (const char *name, void **ret, int version, uint64_t flags, int *ret_status),
	 look_up_with_status(name, ret, version, flags, ret_status));
#endif

/* A reset that no hook sees, as the runtime may make through the driver's private tables. */
FUNCTION(standInResetUnseen, , 2000, (int device),
	 SET(&gpu_forgives_old_events, true) ?: gpu_reset_primary());
FUNCTION(standInShutDown, , 2000, (int device), gpu_reset_primary());

/* ffmpeg and hashcat do not start without these. */
DOES_NOTHING(cuCtxSetLimit, );
DOES_NOTHING(cuCtxSetCacheConfig, );
DOES_NOTHING(cuDevicePrimaryCtxSetFlags, );
DOES_NOTHING(cuFuncSetAttribute, );
DOES_NOTHING(cuLinkAddData, _v2);
DOES_NOTHING(cuLinkDestroy, );
DOES_NOTHING(cuMemcpy, );
DOES_NOTHING(cuMemcpyAsync, );
DOES_NOTHING(cuMemcpy2D, _v2);
DOES_NOTHING(cuMemcpy2DAsync, _v2);
DOES_NOTHING(cuMemcpyDtoD, _v2);
DOES_NOTHING(cuMemcpyDtoDAsync, _v2);
DOES_NOTHING(cuMemcpyDtoH, _v2);
DOES_NOTHING(cuMemcpyDtoHAsync, _v2);
DOES_NOTHING(cuMemcpyHtoD, _v2);
DOES_NOTHING(cuMemcpyHtoDAsync, _v2);
DOES_NOTHING(cuMemsetD8Async, );
DOES_NOTHING(cuMemsetD32Async, );
DOES_NOTHING(cuModuleUnload, );
DOES_NOTHING(cuStreamQuery, );
DOES_NOTHING(cuStreamWaitEvent, );
DOES_NOTHING(cuTexObjectCreate, );
DOES_NOTHING(cuTexObjectDestroy, );
UNSUPPORTED(cuCtxGetCacheConfig, );
UNSUPPORTED(cuCtxGetSharedMemConfig, );
UNSUPPORTED(cuCtxSetSharedMemConfig, );
UNSUPPORTED(cuFuncSetCacheConfig, );
UNSUPPORTED(cuFuncSetSharedMemConfig, );
UNSUPPORTED(cuGetExportTable, );
UNSUPPORTED(cuGLGetDevices, _v2);
UNSUPPORTED(cuGraphicsGLRegisterImage, );
UNSUPPORTED(cuGraphicsMapResources, );
UNSUPPORTED(cuGraphicsResourceGetMappedPointer, _v2);
UNSUPPORTED(cuGraphicsSubResourceGetMappedArray, );
UNSUPPORTED(cuGraphicsUnmapResources, );
UNSUPPORTED(cuGraphicsUnregisterResource, );
UNSUPPORTED(cuLinkAddData, );
UNSUPPORTED(cuLinkCreate, );
UNSUPPORTED(cuMemAllocHost, _v2);
UNSUPPORTED(cuMemFreeHost, );
UNSUPPORTED(cuModuleGetGlobal, );
UNSUPPORTED(cuModuleLoad, );
UNSUPPORTED(cuProfilerStart, );
UNSUPPORTED(cuProfilerStop, );
UNSUPPORTED(cuStreamAddCallback, );
/* NOLINTEND(misc-unused-parameters, bugprone-macro-parentheses, clang-diagnostic-*) */
