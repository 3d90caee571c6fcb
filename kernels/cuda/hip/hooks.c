/* What we hook in libamdhip64. A symbol without a version satisfies a reference to any, so versions are 0. */
#include "kernels/cuda/forms.h"

/* A reset frees a device's pools. */
#define POOL_OWNER context_allocations()

#define BOTH(form, name)                                                                                     \
	form(name, 0);                                                                                       \
	form(name##_spt, 0)

struct pitched_address {
	void *address;
	size_t pitch;
};

struct properties {
	char name[256];
	size_t memory_bytes;
};

struct properties_6 {
	char name[256], uuid[16], luid[8];
	unsigned node_mask;
	size_t memory_bytes;
};

#define LAUNCH_STUB(name, parameters, arguments)                                                             \
	LAUNCH(name, 0, parameters, arguments, LAUNCHED_HOST_FUNCTION, grid_items(grid, block), stream)
#define STUB_PARAMETERS void *function, struct dim3 grid, struct dim3 block, void **values
#define STUB_ARGUMENTS function, grid, block, values, shared, stream
#define LAUNCH_PLAIN_STUB(name, version)                                                                     \
	LAUNCH_STUB(name, (STUB_PARAMETERS, size_t shared, void *stream), (STUB_ARGUMENTS))
#define LAUNCH_COOPERATIVE_STUB(name, version)                                                               \
	LAUNCH_STUB(name, (STUB_PARAMETERS, unsigned shared, void *stream), (STUB_ARGUMENTS))

/* Their grids are in work-items. */
#define EXT_PARAMETERS                                                                                       \
	void *function, GRID_PARAMETERS, size_t shared, void *stream, void **values, void **extra,           \
		void *start, void *end
#define EXT_ARGUMENTS function, GRID_ARGUMENTS, shared, stream, values, extra, start, end
#define LAUNCH_HCC(name)                                                                                     \
	LAUNCH(name, 0, (EXT_PARAMETERS), (EXT_ARGUMENTS), LAUNCHED_FUNCTION, (uint64_t)x *y *z, stream)
#define LAUNCH_EXT(name)                                                                                     \
	LAUNCH(name, 0, (EXT_PARAMETERS, unsigned flags), (EXT_ARGUMENTS, flags), LAUNCHED_FUNCTION,         \
	       (uint64_t)x *y *z, stream)

#define GET_PROPERTIES(name, type)                                                                           \
	SHOW_CAP(name, 0, (struct type * ret, int device), (ret, device), NULL,                              \
		 ret ? &ret->memory_bytes : NULL)

BOTH(LAUNCH_PLAIN_STUB, hipLaunchKernel);
BOTH(LAUNCH_COOPERATIVE_STUB, hipLaunchCooperativeKernel);
LAUNCH_STUB(hipExtLaunchKernel,
	    (STUB_PARAMETERS, size_t shared, void *stream, void *start, void *end, int flags),
	    (STUB_ARGUMENTS, start, end, flags));
LAUNCH_KERNEL(hipModuleLaunchKernel, 0);
LAUNCH_COOPERATIVE(hipModuleLaunchCooperativeKernel, 0);
LAUNCH_CONFIGURED(hipDrvLaunchKernelEx, 0);
LAUNCH(hipLaunchKernelExC, 0, (const struct launch_config *config, void *function, void **values),
       (config, function, values), LAUNCHED_HOST_FUNCTION,
       config ? grid_items(config->grid, config->block) : 0, config ? config->stream : NULL);
LAUNCH_EXT(hipExtModuleLaunchKernel);
LAUNCH_HCC(hipHccModuleLaunchKernel);
/* NOLINTBEGIN(bugprone-reserved-identifier): the same two under their C++ names, which are all that ROCm 5.2
 * has */
LAUNCH_EXT(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j);
LAUNCH_HCC(_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_);
/* NOLINTEND(bugprone-reserved-identifier) */
BOTH(LAUNCH_GRAPH, hipGraphLaunch);

BOTH(BEGIN_CAPTURE, hipStreamBeginCapture);
BEGIN_CAPTURE_TO_GRAPH(hipStreamBeginCaptureToGraph, 0);
BOTH(END_CAPTURE, hipStreamEndCapture);
DESTROY_STREAM(hipStreamDestroy, 0);
BOTH(WAIT_FOR_STREAM, hipStreamSynchronize);
WAIT_FOR_ALL(hipDeviceSynchronize, 0);
HOOK(hipDeviceReset, 0, (void), (), bool, suspension_begin_destroy(&call),
     suspension_end_destroy(call, result, call &&result == 0 ? driver_stream_context(NULL) : NULL));

ALLOCATE_PLAIN(hipMalloc, 0);
ALLOCATE_WITH_FLAGS(hipExtMallocWithFlags, 0);
ALLOCATE_WITH_FLAGS(hipMallocManaged, 0);
ALLOCATE_PITCHED(hipMemAllocPitch, 0);
ALLOCATE_ROWS(hipMallocPitch, 0, (void **ret, size_t *ret_pitch, size_t width, size_t height),
	      (ret, ret_pitch, width, height), ret, ret_pitch, width, height);
ALLOCATE_ROWS(hipMalloc3D, 0, (struct pitched_address * ret, struct extent extent), (ret, extent),
	      ret ? &ret->address : NULL, ret ? &ret->pitch : NULL, extent.width,
	      bytes_times(extent.height, extent.depth));
ALLOCATE_IN_STREAM(hipMallocAsync, 0);
ALLOCATE_FROM_POOL(hipMallocFromPoolAsync, 0);
FREE(hipFree, 0);
FREE_IN_STREAM(hipFreeAsync, 0);
CREATE_ARRAY(hipArrayCreate, 0);
CREATE_ARRAY_3D(hipArray3DCreate, 0);
CREATE_MIPMAPPED_ARRAY(hipMipmappedArrayCreate, 0);
ALLOCATE(hipMallocArray, 0,
	 (void **ret, const struct channel_format *format, size_t width, size_t height, unsigned flags),
	 (ret, format, width, height, flags),
	 array_channel_bytes(format, (struct extent){ width, height, 1 }, 1, flags));
ALLOCATE(hipMalloc3DArray, 0,
	 (void **ret, const struct channel_format *format, struct extent extent, unsigned flags),
	 (ret, format, extent, flags), array_channel_bytes(format, extent, 1, flags));
ALLOCATE(hipMallocMipmappedArray, 0,
	 (void **ret, const struct channel_format *format, struct extent extent, unsigned levels,
	  unsigned flags),
	 (ret, format, extent, levels, flags), array_channel_bytes(format, extent, levels, flags));
FREE(hipArrayDestroy, 0);
FREE(hipFreeArray, 0);
FREE(hipMipmappedArrayDestroy, 0);
FREE(hipFreeMipmappedArray, 0);
/* Its properties are laid out differently in ROCm 5 and 6, and neither has it in the host's memory. */
CREATE_PHYSICAL(hipMemCreate, 0, true);
RELEASE_PHYSICAL(hipMemRelease, 0);
RETAIN_PHYSICAL(hipMemRetainAllocationHandle, 0);
MAP(hipMemMap, 0);
UNMAP(hipMemUnmap, 0);
GET_MEMORY_INFO(hipMemGetInfo, 0);
GET_TOTAL_MEMORY(hipDeviceTotalMem, 0);
GET_PROPERTIES(hipGetDeviceProperties, properties);
GET_PROPERTIES(hipGetDevicePropertiesR0000, properties);
GET_PROPERTIES(hipGetDevicePropertiesR0600, properties_6);
