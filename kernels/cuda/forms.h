/* The forms of hook that CUDA and HIP have in common. Device addresses and handles are all as wide as
 * pointers. */
#pragma once

#include "kernels/cuda/array.h"
#include "kernels/cuda/hook.h"
#include "kernels/cuda/suspension.h"

struct dim3 {
	unsigned x, y, z;
};

/* The start of both APIs' structures for it. */
struct launch_config {
	struct dim3 grid, block;
	unsigned shared_bytes;
	void *stream;
};

static inline uint64_t grid_items(struct dim3 grid, struct dim3 block)
{
	return (uint64_t)grid.x * grid.y * grid.z * block.x * block.y * block.z;
}

/* What a graph allocates is not counted, as nothing tells when it runs or is freed. */
static inline uint64_t bytes_unless_captured(uint64_t bytes, void *stream)
{
	int status = 0;

	return front_end_join() && DRIVER_CALL(driver.is_capturing, stream, &status) == 0 && status ? 0
												    : bytes;
}

#define GRID_PARAMETERS unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz
#define GRID_ARGUMENTS x, y, z, bx, by, bz
#define GRID_ITEMS ((uint64_t)x * y * z * bx * by * bz)

/* Launches */

#define LAUNCH(name, version, parameters, arguments, what, count, queue)                                     \
	HOOK(name, version, parameters, arguments, struct launch,                                            \
	     (call.function = function, call.launched = (what), call.items = (count),                        \
	      call.stream = STREAM(name, queue), launch_begin(&call)),                                       \
	     launch_end(&call, result))

#define LAUNCH_KERNEL(name, version)                                                                         \
	LAUNCH(name, version,                                                                                \
	       (void *function, GRID_PARAMETERS, unsigned shared, void *stream, void **values,               \
		void **extra),                                                                               \
	       (function, GRID_ARGUMENTS, shared, stream, values, extra), LAUNCHED_FUNCTION, GRID_ITEMS,     \
	       stream)

#define LAUNCH_COOPERATIVE(name, version)                                                                    \
	LAUNCH(name, version,                                                                                \
	       (void *function, GRID_PARAMETERS, unsigned shared, void *stream, void **values),              \
	       (function, GRID_ARGUMENTS, shared, stream, values), LAUNCHED_FUNCTION, GRID_ITEMS, stream)

#define LAUNCH_CONFIGURED(name, version)                                                                     \
	LAUNCH(name, version,                                                                                \
	       (const struct launch_config *config, void *function, void **values, void **extra),            \
	       (config, function, values, extra), LAUNCHED_FUNCTION,                                         \
	       config ? grid_items(config->grid, config->block) : 0, config ? config->stream : NULL)

#define LAUNCH_GRAPH(name, version)                                                                          \
	LAUNCH(name, version, (void *function, void *stream), (function, stream), LAUNCHED_GRAPH, 1, stream)

/* Streams */

#define CAPTURE(name, version, parameters, arguments)                                                        \
	HOOK(name, version, parameters, arguments, bool, suspension_begin_capture(&call),                    \
	     suspension_note_capture(call, result, STREAM(name, stream)))

#define BEGIN_CAPTURE(name, version) CAPTURE(name, version, (void *stream, int mode), (stream, mode))

#define BEGIN_CAPTURE_TO_GRAPH(name, version)                                                                \
	CAPTURE(name, version,                                                                               \
		(void *stream, void *graph, void *nodes, void *edges, size_t count, int mode),               \
		(stream, graph, nodes, edges, count, mode))

#define END_CAPTURE(name, version)                                                                           \
	HOOK(name, version, (void *stream, void **ret), (stream, ret), bool, 0,                              \
	     suspension_end_capture(result, STREAM(name, stream)))

#define DESTROY_STREAM(name, version)                                                                        \
	HOOK(name, version, (void *stream), (stream), bool, 0, suspension_end_capture(result, stream))

#define WAIT_FOR_STREAM(name, version)                                                                       \
	HOOK(name, version, (void *stream), (stream), struct wait_call,                                      \
	     fault_begin_wait(&call, STREAM(name, stream), false), fault_end_wait(&call, result))

#define WAIT_FOR_ALL(name, version)                                                                          \
	HOOK(name, version, (void), (), struct wait_call, fault_begin_wait(&call, NULL, true),               \
	     fault_end_wait(&call, result))

/* Memory */

#define ALLOCATE(name, version, parameters, arguments, size)                                                 \
	HOOK(name, version, parameters, arguments, struct memory_call,                                       \
	     allocation_begin(&call, context_allocations(), size),                                           \
	     allocation_end(&call, result, ALLOCATION_ADDRESS, ret))

#define ALLOCATE_PLAIN(name, version) ALLOCATE(name, version, (void **ret, size_t bytes), (ret, bytes), bytes)

#define ALLOCATE_WITH_FLAGS(name, version)                                                                   \
	ALLOCATE(name, version, (void **ret, size_t bytes, unsigned flags), (ret, bytes, flags), bytes)

#define ALLOCATE_ROWS(name, version, parameters, arguments, address, pitch, width, rows)                     \
	HOOK(name, version, parameters, arguments, struct memory_call,                                       \
	     allocation_begin(&call, context_allocations(), bytes_times(width, rows)),                       \
	     allocation_end_pitched(&call, result, address, pitch, rows))

#define ALLOCATE_PITCHED(name, version)                                                                      \
	ALLOCATE_ROWS(name, version,                                                                         \
		      (void **ret, size_t *ret_pitch, size_t width, size_t height, unsigned element),        \
		      (ret, ret_pitch, width, height, element), ret, ret_pitch, width, height)

#define ALLOCATE_ORDERED(name, version, parameters, arguments)                                               \
	HOOK(name, version, parameters, arguments, struct memory_call,                                       \
	     allocation_begin(&call, POOL_OWNER, bytes_unless_captured(bytes, STREAM(name, stream))),        \
	     allocation_end(&call, result, ALLOCATION_ADDRESS, ret))

#define ALLOCATE_IN_STREAM(name, version)                                                                    \
	ALLOCATE_ORDERED(name, version, (void **ret, size_t bytes, void *stream), (ret, bytes, stream))

#define ALLOCATE_FROM_POOL(name, version)                                                                    \
	ALLOCATE_ORDERED(name, version, (void **ret, size_t bytes, void *pool, void *stream),                \
			 (ret, bytes, pool, stream))

#define CREATE_ARRAY(name, version)                                                                          \
	ALLOCATE(name, version, (void **ret, const struct array_descriptor *array), (ret, array),            \
		 array_bytes(array))

#define CREATE_ARRAY_3D(name, version)                                                                       \
	ALLOCATE(name, version, (void **ret, const struct array_3d_descriptor *array), (ret, array),         \
		 array_3d_bytes(array, 1))

#define CREATE_MIPMAPPED_ARRAY(name, version)                                                                \
	ALLOCATE(name, version, (void **ret, const struct array_3d_descriptor *array, unsigned levels),      \
		 (ret, array, levels), array_3d_bytes(array, levels))

#define CREATE_PHYSICAL(name, version, is_on_device)                                                         \
	HOOK(name, version, (void **ret, size_t bytes, const int *properties, uint64_t flags),               \
	     (ret, bytes, properties, flags), struct memory_call,                                            \
	     allocation_begin(&call, NULL, (is_on_device) ? bytes : 0),                                      \
	     allocation_end(&call, result, ALLOCATION_HANDLE, ret))

#define RELEASE(name, version, parameters, arguments, kind)                                                  \
	HOOK(name, version, parameters, arguments, struct memory_call,                                       \
	     allocation_begin_free(&call, kind, handle), allocation_end_free(&call, result))

#define FREE(name, version) RELEASE(name, version, (void *handle), (handle), ALLOCATION_ADDRESS)
#define FREE_IN_STREAM(name, version)                                                                        \
	RELEASE(name, version, (void *handle, void *stream), (handle, stream), ALLOCATION_ADDRESS)
#define RELEASE_PHYSICAL(name, version) RELEASE(name, version, (void *handle), (handle), ALLOCATION_HANDLE)

#define RETAIN_PHYSICAL(name, version)                                                                       \
	HOOK(name, version, (void **ret, void *address), (ret, address), bool, 0,                            \
	     allocation_note_retained(result, ret))

#define MAP(name, version)                                                                                   \
	HOOK(name, version, (void *address, size_t bytes, size_t offset, void *handle, uint64_t flags),      \
	     (address, bytes, offset, handle, flags), bool, 0,                                               \
	     allocation_note_mapped(result, address, bytes, handle))

#define UNMAP(name, version)                                                                                 \
	HOOK(name, version, (void *address, size_t bytes), (address, bytes), bool, 0,                        \
	     allocation_note_unmapped(result, address, bytes))

#define SHOW_CAP(name, version, parameters, arguments, free_bytes, total_bytes)                              \
	HOOK(name, version, parameters, arguments, bool, (front_end_join(), 0),                              \
	     allocation_show_cap(result, free_bytes, total_bytes))

#define GET_MEMORY_INFO(name, version)                                                                       \
	SHOW_CAP(name, version, (size_t * ret_free, size_t * ret_total), (ret_free, ret_total), ret_free,    \
		 ret_total)
#define GET_TOTAL_MEMORY(name, version)                                                                      \
	SHOW_CAP(name, version, (size_t * ret, int device), (ret, device), NULL, ret)
