#include "kernels/cuda/allocation.h"

#include "kernels/core/memory.h"
#include "kernels/core/object.h"
#include "kernels/cuda/front_end.h"

#define ABSURD_BYTES (UINT64_C(1) << 52)

/* Under front_end_lock. */
struct allocation {
	struct object object;
	uint64_t bytes;
	unsigned program_references;
	struct allocation *mapped; /* a mapping's memory, which is what is charged */
	LIST_ENTRY(allocation) link;
};

static struct allocation_list ownerless;

uint64_t bytes_times(uint64_t bytes, uint64_t factor)
{
	return __builtin_mul_overflow(bytes, factor, &bytes) ? ABSURD_BYTES : MIN(bytes, ABSURD_BYTES);
}

static struct allocation *find(enum allocation_kind kind, const void *handle)
{
	return object_find(FIRST_OBJECT_KIND(driver_api) + kind, handle);
}

static void destroy(void *record)
{
	struct allocation *allocation = record;

	if (allocation->mapped)
		object_drop(allocation->mapped);
	else
		memory_refund(allocation->bytes);
	free(allocation);
}

static void release(struct allocation *allocation)
{
	if (!allocation || allocation->program_references == 0 || --allocation->program_references > 0)
		return;
	LIST_REMOVE(allocation, link);
	object_drop(allocation);
}

static void release_wholly(struct allocation *allocation)
{
	if (allocation)
		allocation->program_references = MIN(allocation->program_references, 1);
	release(allocation);
}

static struct allocation *add(struct allocation_list *owner, enum allocation_kind kind, const void *handle,
			      uint64_t bytes)
{
	struct allocation *allocation = calloc(1, sizeof(*allocation));

	/* A handle that is given out again was freed, whether or not we saw it. */
	release_wholly(find(kind, handle));
	if (!allocation)
		return NULL;
	object_add(&allocation->object, FIRST_OBJECT_KIND(driver_api) + kind, handle, destroy);
	allocation->bytes = bytes;
	allocation->program_references = 1;
	LIST_INSERT_HEAD(owner, allocation, link);
	return allocation;
}

int allocation_begin(struct memory_call *call, struct allocation_list *owner, uint64_t bytes)
{
	if (!front_end_join() || bytes == 0)
		return 0;
	*call = (struct memory_call){ true, MIN(bytes, ABSURD_BYTES), owner ?: &ownerless, NULL };
	return memory_charge(call->bytes) ? 0 : driver_fail_allocation();
}

int allocation_end(struct memory_call *call, int result, enum allocation_kind kind, void *const *handle)
{
	if (!call->is_counted)
		return result;
	pthread_mutex_lock(&front_end_lock);
	if (result == 0 && *handle && add(call->owner, kind, *handle, call->bytes))
		memory_note_peak();
	else
		memory_refund(call->bytes);
	pthread_mutex_unlock(&front_end_lock);
	return result;
}

int allocation_end_pitched(struct memory_call *call, int result, void *const *address, const size_t *pitch,
			   uint64_t rows)
{
	const uint64_t bytes = call->is_counted && result == 0 ? bytes_times(*pitch, rows) : 0;

	if (bytes > call->bytes && memory_charge(bytes - call->bytes)) {
		call->bytes = bytes;
	} else if (bytes > call->bytes) {
		DRIVER_CALL(driver.free, *address);
		result = driver_fail_allocation();
	}
	return allocation_end(call, result, ALLOCATION_ADDRESS, address);
}

/* Found beforehand, as afterwards the handle may be another thread's. */
int allocation_begin_free(struct memory_call *call, enum allocation_kind kind, const void *handle)
{
	if (front_end_is_active)
		call->allocation = object_hold_handle(FIRST_OBJECT_KIND(driver_api) + kind, handle);
	return 0;
}

int allocation_end_free(struct memory_call *call, int result)
{
	if (!call->allocation)
		return result;
	pthread_mutex_lock(&front_end_lock);
	if (result == 0)
		release(call->allocation);
	object_drop(call->allocation);
	pthread_mutex_unlock(&front_end_lock);
	return result;
}

static bool lock_after_success(int result)
{
	return result == 0 && front_end_is_active && pthread_mutex_lock(&front_end_lock) == 0;
}

int allocation_note_mapped(int result, void *address, size_t bytes, const void *handle)
{
	if (!lock_after_success(result))
		return result;

	/* Memory that is not counted gets a record too, so that a range has no gaps. */
	struct allocation *memory =
		find(ALLOCATION_HANDLE, handle) ?: add(&ownerless, ALLOCATION_HANDLE, handle, 0);
	struct allocation *mapping = memory ? add(&ownerless, ALLOCATION_MAPPING, address, bytes) : NULL;
	if (mapping)
		mapping->mapped = object_hold(memory);
	pthread_mutex_unlock(&front_end_lock);
	return 0;
}

int allocation_note_unmapped(int result, char *address, size_t bytes)
{
	if (!lock_after_success(result))
		return result;

	struct allocation *mapping;
	for (size_t done = 0; done < bytes && (mapping = find(ALLOCATION_MAPPING, address + done));) {
		done += mapping->bytes;
		release(mapping);
	}
	pthread_mutex_unlock(&front_end_lock);
	return 0;
}

int allocation_note_retained(int result, void *const *handle)
{
	if (!lock_after_success(result))
		return result;

	struct allocation *memory = find(ALLOCATION_HANDLE, *handle);
	if (memory && memory->program_references++ == 0) {
		object_hold(memory);
		LIST_INSERT_HEAD(&ownerless, memory, link);
	}
	pthread_mutex_unlock(&front_end_lock);
	return 0;
}

int allocation_show_cap(int result, size_t *free_bytes, size_t *total_bytes)
{
	if (result != 0 || !front_end_is_active)
		return result;

	const uint64_t cap = memory_cap(), used = job_page->memory_bytes;
	if (free_bytes)
		*free_bytes = MIN(*free_bytes, cap - MIN(used, cap));
	if (total_bytes)
		*total_bytes = MIN(*total_bytes, cap);
	return 0;
}

void allocation_free_all(struct allocation_list *owner)
{
	while (!LIST_EMPTY(owner))
		release_wholly(LIST_FIRST(owner));
}
