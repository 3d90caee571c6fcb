/* The test client's view of CUDA or HIP, from a stand-in or from a real library. */
#pragma once

#include "base/base.h"

#define MIB ((size_t)1 << 20)
#define GRID_TYPES unsigned, unsigned, unsigned, unsigned, unsigned, unsigned

struct dim3 {
	unsigned x, y, z;
};

struct launch_config {
	struct dim3 grid, block;
	unsigned shared_bytes;
	void *stream, *attributes;
	unsigned attribute_count;
};

/* Our name, CUDA's name and suffix, HIP's name, and the parameters. */
#define API_FUNCTIONS(X)                                                                                     \
	X(init, "cuInit", "", "hipInit", (unsigned))                                                         \
	X(retain_primary, "cuDevicePrimaryCtxRetain", "", "", (void **, int))                                \
	X(set_context, "cuCtxSetCurrent", "", "", (void *))                                                  \
	X(reset, "cuDevicePrimaryCtxReset", "_v2", "hipDeviceReset", (int))                                  \
	X(wait_for_all, "cuCtxSynchronize", "", "hipDeviceSynchronize", (void))                              \
	X(last_error, "", "", "hipGetLastError", (void))                                                     \
	X(load_module, "cuModuleLoadData", "", "hipModuleLoadData", (void **, const void *))                 \
	X(get_function, "cuModuleGetFunction", "", "hipModuleGetFunction", (void **, void *, const char *))  \
	X(get_kernel, "cuLibraryGetKernel", "", "", (void **, void *, const char *))                         \
	X(launch, "cuLaunchKernel", "", "hipModuleLaunchKernel",                                             \
	  (void *, GRID_TYPES, unsigned, void *, void **, void **))                                          \
	X(launch_ex, "cuLaunchKernelEx", "", "", (const struct launch_config *, void *, void **, void **))   \
	X(launch_cooperative, "cuLaunchCooperativeKernel", "", "hipModuleLaunchCooperativeKernel",           \
	  (void *, GRID_TYPES, unsigned, void *, void **))                                                   \
	X(launch_stub, "", "", "hipLaunchKernel",                                                            \
	  (void *, struct dim3, struct dim3, void **, size_t, void *))                                       \
	X(launch_stub_per_thread, "", "", "hipLaunchKernel_spt",                                             \
	  (void *, struct dim3, struct dim3, void **, size_t, void *))                                       \
	X(launch_ext, "", "",                                                                                \
	  "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j", \
	  (void *, GRID_TYPES, size_t, void *, void **, void **, void *, void *, unsigned))                  \
	X(instantiate, "cuGraphInstantiate", "_v2", "hipGraphInstantiate",                                   \
	  (void **, void *, void *, char *, size_t))                                                         \
	X(launch_graph, "cuGraphLaunch", "", "hipGraphLaunch", (void *, void *))                             \
	X(create_stream, "cuStreamCreate", "", "hipStreamCreateWithFlags", (void **, unsigned))              \
	X(destroy_stream, "cuStreamDestroy", "_v2", "hipStreamDestroy", (void *))                            \
	X(wait_for_stream, "cuStreamSynchronize", "", "hipStreamSynchronize", (void *))                      \
	X(begin_capture, "cuStreamBeginCapture", "_v2", "hipStreamBeginCapture", (void *, int))              \
	X(end_capture, "cuStreamEndCapture", "", "hipStreamEndCapture", (void *, void **))                   \
	X(memory_info, "cuMemGetInfo", "_v2", "hipMemGetInfo", (size_t *, size_t *))                         \
	X(total_memory, "cuDeviceTotalMem", "_v2", "hipDeviceTotalMem", (size_t *, int))                     \
	X(get_properties, "", "", "hipGetDeviceProperties", (void *, int))                                   \
	X(allocate, "cuMemAlloc", "_v2", "hipMalloc", (void **, size_t))                                     \
	X(allocate_managed, "cuMemAllocManaged", "", "hipMallocManaged", (void **, size_t, unsigned))        \
	X(allocate_pitched, "cuMemAllocPitch", "_v2", "hipMemAllocPitch",                                    \
	  (void **, size_t *, size_t, size_t, unsigned))                                                     \
	X(allocate_in_stream, "cuMemAllocAsync", "", "hipMallocAsync", (void **, size_t, void *))            \
	X(allocate_from_pool, "cuMemAllocFromPoolAsync", "", "hipMallocFromPoolAsync",                       \
	  (void **, size_t, void *, void *))                                                                 \
	X(free, "cuMemFree", "_v2", "hipFree", (void *))                                                     \
	X(free_in_stream, "cuMemFreeAsync", "", "hipFreeAsync", (void *, void *))                            \
	X(create_array, "cuArrayCreate", "_v2", "hipArrayCreate", (void **, const void *))                   \
	X(create_array_3d, "cuArray3DCreate", "_v2", "hipArray3DCreate", (void **, const void *))            \
	X(create_mipmapped, "cuMipmappedArrayCreate", "", "hipMipmappedArrayCreate",                         \
	  (void **, const void *, unsigned))                                                                 \
	X(create_channel_array, "", "", "hipMallocArray", (void **, const void *, size_t, size_t, unsigned)) \
	X(destroy_array, "cuArrayDestroy", "", "hipArrayDestroy", (void *))                                  \
	X(destroy_mipmapped, "cuMipmappedArrayDestroy", "", "hipMipmappedArrayDestroy", (void *))            \
	X(create_physical, "cuMemCreate", "", "hipMemCreate", (void **, size_t, const void *, uint64_t))     \
	X(release_physical, "cuMemRelease", "", "hipMemRelease", (void *))                                   \
	X(retain_physical, "cuMemRetainAllocationHandle", "", "hipMemRetainAllocationHandle",                \
	  (void **, void *))                                                                                 \
	X(map, "cuMemMap", "", "hipMemMap", (void *, size_t, size_t, void *, uint64_t))                      \
	X(unmap, "cuMemUnmap", "", "hipMemUnmap", (void *, size_t))

#define API_MEMBER(member, cuda, suffix, hip, parameters)                                                    \
	int(*member) parameters; /* NOLINT(*-macro-parentheses) */

/* A function that the library lacks is NULL. */
extern struct functions {
	void *library, *context;
	bool is_hip;
	API_FUNCTIONS(API_MEMBER)
} api;

/* The way is "dlsym", "look-up", "old-look-up" (cuGetProcAddress before CUDA 12), "per-thread" or "hip". */
void api_open(const char *way);

/* Makes the device's primary context the current one. */
void api_start(void);

void *api_function(const char *name);
void *api_stream(void);
int api_launch(void *function, void *stream, int64_t length_ns);

/* Ends the program unless the call has that result. */
#define EXPECT(wanted, call) api_expect(wanted, call, #call, __LINE__)
#define CHECK(call) EXPECT(0, call)
void api_expect(int wanted, int result, const char *call, int line);

/* The scenarios. Each gets its arguments, and prints lines of a name and a value. */
void run_launches(char **arguments);
void run_memory(char **arguments);
