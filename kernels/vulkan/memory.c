#include "kernels/vulkan/memory.h"

#include "kernels/core/memory.h"
#include "kernels/vulkan/gpu.h"

struct allocation {
	struct object object;
	VkDeviceSize bytes;
};

/* Beside a GPU's own memory, the host's is for staging. On any other GPU all heaps are the same memory. */
static bool heap_counts(const struct gpu *gpu, const VkMemoryHeap *heap)
{
	return !gpu->is_discrete || (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT);
}

/* Programs add heaps up, so each gets its part of the cap, and of the job's usage. */
static void show_cap(VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties *memory,
		     VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget)
{
	const uint64_t cap = memory_cap(), used = job_page->memory_bytes;
	const struct gpu *gpu = cap < UINT64_MAX ? gpu_get(instance_of(handle), handle) : NULL;
	uint64_t total = 0;

	for (uint32_t i = 0; gpu && i < memory->memoryHeapCount; i++)
		total += heap_counts(gpu, &memory->memoryHeaps[i]) ? memory->memoryHeaps[i].size : 0;
	for (uint32_t i = 0; total > cap && i < memory->memoryHeapCount; i++) {
		VkMemoryHeap *heap = &memory->memoryHeaps[i];
		const double part = (double)heap->size / (double)total;

		if (!heap_counts(gpu, heap))
			continue;
		heap->size = (VkDeviceSize)(part * (double)cap) ?: 1;
		if (!budget)
			continue;
		const VkDeviceSize left =
			budget->heapBudget[i] - MIN(budget->heapUsage[i], budget->heapBudget[i]);
		budget->heapUsage[i] = MIN((VkDeviceSize)(part * (double)used), heap->size);
		budget->heapBudget[i] = MIN(budget->heapUsage[i] + left, heap->size) ?: 1;
	}
}

static void get_heaps(VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties *ret)
{
	instance_of(handle)->GetPhysicalDeviceMemoryProperties(handle, ret);
	show_cap(handle, ret, NULL);
}

static void get_heaps_2(VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties2 *ret)
{
	instance_of(handle)->GetPhysicalDeviceMemoryProperties2(handle, ret);
	show_cap(handle, &ret->memoryProperties,
		 chain_find(ret->pNext, TYPE(PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT)));
}

static bool is_charged(const struct device *device, const VkMemoryAllocateInfo *info)
{
	const VkImportMemoryFdInfoKHR *import = chain_find(info->pNext, TYPE(IMPORT_MEMORY_FD_INFO_KHR));
	const uint32_t heap =
		device->memory.memoryTypes[info->memoryTypeIndex % VK_MAX_MEMORY_TYPES].heapIndex;

	return heap_counts(device->gpu, &device->memory.memoryHeaps[heap]) &&
	       !(import && import->handleType) &&
	       !chain_find(info->pNext, TYPE(IMPORT_MEMORY_HOST_POINTER_INFO_EXT)) &&
	       !instance_serves_opencl(device->instance);
}

static void refund(void *record)
{
	memory_refund(((struct allocation *)record)->bytes);
	free(record);
}

static VkResult allocate_memory(VkDevice handle, const VkMemoryAllocateInfo *info,
				const VkAllocationCallbacks *allocator, VkDeviceMemory *ret)
{
	const struct device *device = device_of(handle);

	if (!is_charged(device, info))
		return device->AllocateMemory(handle, info, allocator, ret);
	if (!memory_charge(info->allocationSize))
		return VK_ERROR_OUT_OF_DEVICE_MEMORY;

	struct allocation *allocation = malloc(sizeof(*allocation));
	const VkResult result = allocation ? device->AllocateMemory(handle, info, allocator, ret)
					   : VK_ERROR_OUT_OF_HOST_MEMORY;
	if (result < 0) {
		memory_refund(info->allocationSize);
		free(allocation);
		return result;
	}
	memory_note_peak();
	allocation->bytes = info->allocationSize;
	object_add(&allocation->object, KIND_MEMORY, KEY(*ret), refund);
	return result;
}

static void free_memory(VkDevice handle, VkDeviceMemory memory, const VkAllocationCallbacks *allocator)
{
	object_drop_handle(KIND_MEMORY, KEY(memory));
	device_of(handle)->FreeMemory(handle, memory, allocator);
}

bool host_buffer_create(const struct device *device, VkDeviceSize size, VkBufferUsageFlags usage,
			struct host_buffer *ret)
{
	const VkMemoryPropertyFlags wanted =
		VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
	const VkBufferCreateInfo info = { .sType = TYPE(BUFFER_CREATE_INFO), .size = size, .usage = usage };
	VkMemoryAllocateInfo memory = { .sType = TYPE(MEMORY_ALLOCATE_INFO) };
	VkMemoryRequirements needs;

	if (device->CreateBuffer(device->handle, &info, NULL, &ret->handle) < 0)
		return false;
	device->GetBufferMemoryRequirements(device->handle, ret->handle, &needs);
	memory.allocationSize = needs.size;
	/* Every buffer can have such a type. */
	while (!(needs.memoryTypeBits >> memory.memoryTypeIndex & 1) ||
	       (~device->memory.memoryTypes[memory.memoryTypeIndex].propertyFlags & wanted))
		memory.memoryTypeIndex++;
	return device->AllocateMemory(device->handle, &memory, NULL, &ret->memory) == VK_SUCCESS &&
	       device->BindBufferMemory(device->handle, ret->handle, ret->memory, 0) == VK_SUCCESS &&
	       device->MapMemory(device->handle, ret->memory, 0, VK_WHOLE_SIZE, 0, &ret->bytes) == VK_SUCCESS;
}

void host_buffer_destroy(const struct device *device, const struct host_buffer *buffer)
{
	device->DestroyBuffer(device->handle, buffer->handle, NULL);
	device->FreeMemory(device->handle, buffer->memory, NULL);
}

void host_buffer_publish(const struct device *device, VkCommandBuffer commands, VkPipelineStageFlags stage,
			 VkAccessFlags access)
{
	const VkMemoryBarrier barrier = { TYPE(MEMORY_BARRIER), NULL, access, VK_ACCESS_HOST_READ_BIT };

	device->CmdPipelineBarrier(commands, stage, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0,
				   NULL);
}

const struct hook heap_hooks[] = {
	HOOK(GetPhysicalDeviceMemoryProperties, get_heaps),
	HOOK(GetPhysicalDeviceMemoryProperties2, get_heaps_2),
	{ 0 },
};

const struct hook memory_hooks[] = {
	HOOK(AllocateMemory, allocate_memory),
	HOOK(FreeMemory, free_memory),
	{ 0 },
};
