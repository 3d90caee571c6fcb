#include "kernels/vulkan/log.h"

#include "kernels/vulkan/gpu.h"

#define UNKNOWN_NAME "command buffer"

struct hold {
	struct hold *next;
	const void *handle;
	struct object *record;
};

/* Destroying a pool frees its buffers. */
struct pool {
	struct object object;
	LIST_HEAD(, buffer) buffers;
};

struct buffer {
	struct object object;
	struct device *device;
	struct log *log;
	LIST_ENTRY(buffer) link;
};

struct named {
	struct object object;
	struct function *function;
};

struct function *function_named(const char *name)
{
	struct named *named = object_find(KIND_FUNCTION, name);

	if (named)
		return named->function;
	named = malloc(sizeof(*named));
	if (!named || !(named->function = function_new(name))) {
		free(named);
		return NULL;
	}
	object_add(&named->object, KIND_FUNCTION, name, NULL);
	return named->function;
}

struct log *log_of(VkCommandBuffer buffer)
{
	return ((struct buffer *)object_find(KIND_BUFFER, buffer))->log;
}

struct log *log_hold_locked(VkCommandBuffer buffer)
{
	struct log *log = ((struct buffer *)object_find_locked(KIND_BUFFER, buffer))->log;

	log->object.references++;
	return log;
}

void log_append(struct log *log, struct command *command)
{
	*(log->last_command ? &log->last_command->next : &log->commands) = command;
	log->last_command = command;
}

void log_add_step(struct log *log, const struct step *step)
{
	struct step *copy = step->function ? arena_copy(&log->arena, step, sizeof(*step)) : NULL;

	log->contents += step->signature.key + (uintptr_t)step->function;
	log->whole.items += step->is_transfer ? 0 : step->items;
	log->arena.is_incomplete |= !copy;
	if (!copy)
		return;
	*(log->last_step ? &log->last_step->next : &log->steps) = copy;
	log->last_step = copy;
	log->step_count++;
}

void *log_keep(struct log *log, unsigned kind, const void *handle)
{
	if (log->holds && log->holds->record->kind == kind && log->holds->handle == handle)
		return log->holds->record;

	struct hold *hold = arena_allocate(&log->arena, sizeof(*hold));
	void *record = hold ? object_hold_handle(kind, handle) : NULL;

	log->arena.is_incomplete |= !record;
	if (record) {
		*hold = (struct hold){ log->holds, handle, record };
		log->holds = hold;
	}
	return record;
}

void log_give_up(struct log *log, enum verdict verdict, const char *name)
{
	if (verdict == WHOLE_DRAWS)
		job_note_drawing();
	log->whole.items++;
	/* A render pass explains the unknown commands around it. */
	if (log->whole.verdict == VERDICT_SLICED || verdict == WHOLE_DRAWS) {
		log->whole.verdict = verdict;
		log->whole_name = name;
	}
}

static void destroy_log(void *record)
{
	struct log *log = record;

	for (const struct hold *hold = log->holds; hold; hold = hold->next)
		object_drop(hold->record);
	arena_free(&log->arena);
	free(log);
}

static VkResult begin_buffer(VkCommandBuffer handle, const VkCommandBufferBeginInfo *info)
{
	struct buffer *buffer = object_find(KIND_BUFFER, handle);
	struct log *log = calloc(1, sizeof(*log));

	if (!log)
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	object_init(&log->object, destroy_log);
	log->device = buffer->device;
	log->arena.is_incomplete = info->pNext;
	/* The driver first, as the old log may be all that keeps a layout. */
	const VkResult result = buffer->device->BeginCommandBuffer(handle, info);
	object_drop(buffer->log);
	buffer->log = log;
	return result;
}

static VkResult end_buffer(VkCommandBuffer handle)
{
	struct log *log = log_of(handle);
	struct step *whole = &log->whole;

	if (log->arena.is_incomplete || log->device->misses_commands)
		log_give_up(log, WHOLE_UNKNOWN_COMMAND, UNKNOWN_NAME);
	if (whole->verdict != VERDICT_SLICED) {
		whole->function = function_named(log->whole_name);
		whole->signature = cost_sign_grid(whole->items, log->contents, log->device->gpu->core.index);
		log->steps = whole;
		log->step_count = 1;
		if (!whole->function)
			return VK_ERROR_OUT_OF_HOST_MEMORY;
	}
	return log->device->EndCommandBuffer(handle);
}

static void destroy_buffer_record(void *record)
{
	struct buffer *buffer = record;

	LIST_REMOVE(buffer, link);
	object_drop(buffer->log);
	free(buffer);
}

static void free_buffers(VkDevice handle, VkCommandPool pool, uint32_t count, const VkCommandBuffer *buffers)
{
	for (uint32_t i = 0; i < count; i++)
		object_drop_handle(KIND_BUFFER, buffers[i]);
	device_of(handle)->FreeCommandBuffers(handle, pool, count, buffers);
}

static VkResult allocate_buffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
				 VkCommandBuffer *ret)
{
	struct device *device = device_of(handle);
	struct pool *pool = object_find(KIND_POOL, KEY(info->commandPool));
	const VkResult result = device->AllocateCommandBuffers(handle, info, ret);

	for (uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; i++) {
		struct buffer *buffer = calloc(1, sizeof(*buffer));

		if (!buffer) {
			free_buffers(handle, info->commandPool, info->commandBufferCount, ret);
			memset(ret, 0, info->commandBufferCount * sizeof(*ret));
			return VK_ERROR_OUT_OF_HOST_MEMORY;
		}
		buffer->device = device;
		LIST_INSERT_HEAD(&pool->buffers, buffer, link);
		object_add(&buffer->object, KIND_BUFFER, ret[i], destroy_buffer_record);
	}
	return result;
}

static void destroy_pool_record(void *record)
{
	struct pool *pool = record;

	while (!LIST_EMPTY(&pool->buffers))
		object_drop(LIST_FIRST(&pool->buffers));
	free(pool);
}

static VkResult create_pool(VkDevice handle, const VkCommandPoolCreateInfo *info,
			    const VkAllocationCallbacks *allocator, VkCommandPool *ret)
{
	struct pool *pool = calloc(1, sizeof(*pool));
	const VkResult result = pool ? device_of(handle)->CreateCommandPool(handle, info, allocator, ret)
				     : VK_ERROR_OUT_OF_HOST_MEMORY;

	if (result == VK_SUCCESS)
		object_add(&pool->object, KIND_POOL, KEY(*ret), destroy_pool_record);
	else
		free(pool);
	return result;
}

static void destroy_pool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks *allocator)
{
	object_drop_handle(KIND_POOL, KEY(pool));
	device_of(handle)->DestroyCommandPool(handle, pool, allocator);
}

const struct hook log_hooks[] = {
	HOOK(CreateCommandPool, create_pool),
	HOOK(DestroyCommandPool, destroy_pool),
	HOOK(AllocateCommandBuffers, allocate_buffers),
	HOOK(FreeCommandBuffers, free_buffers),
	HOOK(BeginCommandBuffer, begin_buffer),
	HOOK(EndCommandBuffer, end_buffer),
	{ 0 },
};
