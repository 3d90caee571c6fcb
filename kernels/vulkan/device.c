#include "kernels/vulkan/device.h"

#include "kernels/vulkan/check.h"
#include "kernels/vulkan/commands.h"
#include "kernels/vulkan/submit.h"

#define VENDOR_INTEL 0x8086
#define FAMILIES_MAX 32

static VkLayerDeviceCreateInfo *find_loader_info(const VkDeviceCreateInfo *info, VkLayerFunction function)
{
	VkLayerDeviceCreateInfo *link = chain_find(info->pNext, TYPE(LOADER_DEVICE_CREATE_INFO));

	while (link->function != function)
		link = chain_find(link->pNext, TYPE(LOADER_DEVICE_CREATE_INFO));
	return link;
}

/* NULL if the queues are to stay as they are. Without the extension a priority is taken, and does nothing. */
static const char *priority_extension(const struct device *device, VkPhysicalDevice physical)
{
	static const char *const names[] = { VK_KHR_GLOBAL_PRIORITY_EXTENSION_NAME,
					     VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME };
	/* The program's queue also carries what runs whole, which i915 can reset in a lowered context. */
	const int needed = device->gpu->vendor == VENDOR_INTEL ? LOW_QUEUES_ALL : LOW_QUEUES_SLICES;

	for (size_t i = 0; job_page->settings.low_queues >= needed && i < ARRAY_SIZE(names); i++)
		if (gpu_has_extension(device->instance, physical, names[i]))
			return names[i];
	return NULL;
}

static bool lower_queues(struct arena *arena, VkDeviceCreateInfo *info, const char *extension)
{
	const uint32_t count = info->queueCreateInfoCount;
	VkDeviceQueueCreateInfo *queues = arena_copy(arena, info->pQueueCreateInfos, count * sizeof(*queues));
	VkDeviceQueueGlobalPriorityCreateInfoKHR *lows = arena_allocate(arena, count * sizeof(*lows));
	const char **extensions =
		arena_allocate(arena, (info->enabledExtensionCount + 1) * sizeof(*extensions));
	uint32_t extension_count = 0;

	if (arena->is_incomplete)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		lows[i] = (VkDeviceQueueGlobalPriorityCreateInfoKHR){
			TYPE(DEVICE_QUEUE_GLOBAL_PRIORITY_CREATE_INFO_KHR), queues[i].pNext,
			VK_QUEUE_GLOBAL_PRIORITY_LOW_KHR
		};
		if (!chain_find(queues[i].pNext, lows[i].sType))
			queues[i].pNext = &lows[i];
	}
	for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
		if (strcmp(info->ppEnabledExtensionNames[i], extension) != 0)
			extensions[extension_count++] = info->ppEnabledExtensionNames[i];
	extensions[extension_count++] = extension;
	info->pQueueCreateInfos = queues;
	info->enabledExtensionCount = extension_count;
	info->ppEnabledExtensionNames = extensions;
	return true;
}

static VkResult create_below(struct device *device, VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
			     const VkAllocationCallbacks *allocator, VkDevice *ret)
{
	VkDevice loaders_own = *ret;
	VkLayerDeviceCreateInfo *chain = find_loader_info(info, VK_LAYER_LINK_INFO);
	const VkLayerDeviceLink *link = chain->u.pLayerInfo;
	const PFN_vkCreateDevice create = (PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(
		device->instance->handle, "vkCreateDevice");
	const char *extension = priority_extension(device, physical);
	VkDeviceCreateInfo lowered = *info;
	struct arena arena = { 0 };

	device->find_function = link->pfnNextGetDeviceProcAddr;
	device->set_loader_data = find_loader_info(info, VK_LOADER_DATA_CALLBACK)->u.pfnSetDeviceLoaderData;
	chain->u.pLayerInfo = link->pNext;
	const bool is_lowered = extension && lower_queues(&arena, &lowered, extension) &&
				create(physical, &lowered, allocator, ret) == VK_SUCCESS;
	arena_free(&arena);
	if (is_lowered)
		return VK_SUCCESS;
	/* The loader hands both of these down, and an attempt has changed them. */
	chain->u.pLayerInfo = link->pNext;
	*ret = loaders_own;
	return create(physical, info, allocator, ret);
}

/* The extension's name first: a layer below may answer for a core function that the device lacks. */
static PFN_vkVoidFunction load(const struct device *device, const char *name)
{
	char with_suffix[VK_MAX_EXTENSION_NAME_SIZE];

	snprintf(with_suffix, sizeof(with_suffix), "%sKHR", name);
	return device->find_function(device->handle, with_suffix)
		       ?: device->find_function(device->handle, name);
}

static void load_functions(struct device *device)
{
#define LOAD(name) device->name = (PFN_vk##name)load(device, "vk" #name);
	DEVICE_FUNCTIONS(LOAD)
	for (unsigned i = 0; logged_hooks[i].name; i++)
		device->logged_commands[i] = load(device, logged_hooks[i].name);
}

static void free_nothing(void *record)
{
	(void)record;
}

static void add_queue(struct device *device, const VkDeviceQueueCreateInfo *info, uint32_t index,
		      const VkQueueFamilyProperties *family, bool may_pace)
{
	const VkDeviceQueueInfo2 which = { TYPE(DEVICE_QUEUE_INFO_2), NULL, info->flags,
					   info->queueFamilyIndex, index };
	struct queue *queue = &device->queues[device->queue_count++];

	queue->device = device;
	queue->family = info->queueFamilyIndex;
	queue->timestamp_bits = family->timestampValidBits;
	queue->is_paced = may_pace && !info->flags && (family->queueFlags & VK_QUEUE_COMPUTE_BIT) &&
			  queue->timestamp_bits > 0;
	queue->lane.device = &device->gpu->core;
	pthread_mutex_init(&queue->lock, NULL);
	STAILQ_INIT(&queue->held);
	if (info->flags)
		device->GetDeviceQueue2(device->handle, &which, &queue->handle);
	else
		device->GetDeviceQueue(device->handle, queue->family, index, &queue->handle);
	device->set_loader_data(device->handle, queue->handle);
	object_add(&queue->object, KIND_QUEUE, queue->handle, free_nothing);
}

static void add_queues(struct device *device, VkPhysicalDevice physical, const VkDeviceCreateInfo *info)
{
	const VkDeviceGroupDeviceCreateInfo *group =
		chain_find(info->pNext, TYPE(DEVICE_GROUP_DEVICE_CREATE_INFO));
	VkQueueFamilyProperties families[FAMILIES_MAX] = { 0 };

	device->instance->GetPhysicalDeviceQueueFamilyProperties(physical, &(uint32_t){ FAMILIES_MAX },
								 families);
	for (uint32_t i = 0; i < info->queueCreateInfoCount; i++) {
		const VkDeviceQueueCreateInfo *queues = &info->pQueueCreateInfos[i];

		for (uint32_t index = 0; index < queues->queueCount; index++)
			add_queue(device, queues, index,
				  &families[MIN(queues->queueFamilyIndex, FAMILIES_MAX - 1)],
				  !group || group->physicalDeviceCount < 2);
	}
}

static bool may_cut(const struct device *device)
{
	if (!job_sliceable || device->gpu->api_version < VK_API_VERSION_1_1 ||
	    instance_serves_opencl(device->instance))
		return false;
	for (unsigned i = 0; i < device->queue_count; i++)
		if (device->queues[i].is_paced)
			return check_passes(&device->queues[i]);
	return false;
}

static void destroy_record(void *record)
{
	struct device *device = record;

	for (unsigned i = 0; i < device->queue_count; i++)
		object_forget(KIND_QUEUE, device->queues[i].handle);
	free(device->queues);
	free(device);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkDevice *ret)
{
	struct device *device = calloc(1, sizeof(*device));
	size_t queue_count = 1;

	if (!device)
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	for (uint32_t i = 0; i < info->queueCreateInfoCount; i++)
		queue_count += info->pQueueCreateInfos[i].queueCount;
	device->instance = instance_of(physical);
	device->gpu = gpu_get(device->instance, physical);
	device->queues = calloc(queue_count, sizeof(*device->queues));
	const VkResult result = device->gpu && device->queues && submit_start()
					? create_below(device, physical, info, allocator, ret)
					: VK_ERROR_OUT_OF_HOST_MEMORY;
	if (result < 0) {
		destroy_record(device);
		return result;
	}

	device->handle = *ret;
	pthread_mutex_init(&device->sending, NULL);
	device->instance->GetPhysicalDeviceMemoryProperties(physical, &device->memory);
	if (!instance_serves_opencl(device->instance))
		device_attach(&device->gpu->core);
	load_functions(device);
	add_queues(device, physical, info);
	object_add(&device->object, KIND_DEVICE, *(void **)device->handle, destroy_record);
	submit_follow(device);
	device->cuts_dispatches = may_cut(device);
	return result;
}

static void destroy_device(VkDevice handle, const VkAllocationCallbacks *allocator)
{
	struct device *device = device_of(handle);
	const PFN_vkDestroyDevice destroy = device->DestroyDevice;

	submit_forget(device);
	for (unsigned i = 0; i < device->queue_count; i++)
		if (device->queues[i].has_timers)
			timers_destroy(device, &device->queues[i].timers);
	object_drop(device);
	destroy(handle, allocator);
}

const struct hook device_hooks[] = {
	HOOK(CreateDevice, create_device),
	HOOK(DestroyDevice, destroy_device),
	{ 0 },
};
