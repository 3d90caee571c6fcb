#include "tests/model/vulkan/layer.h"

#include <string.h>
#include <vulkan/vk_layer.h>

struct below below;

static PFN_vkGetInstanceProcAddr next_instance_lookup;
static PFN_vkGetDeviceProcAddr next_device_lookup;

void *layer_find(const void *chain, VkStructureType type)
{
	const VkBaseInStructure *item = chain;

	while (item && item->sType != type)
		item = item->pNext;
	return (void *)item;
}

/* Keeps what an earlier instance or device had, if this one is of an older version. */
#define LOOK_UP(name) below.name = (PFN_vk##name)look_up(*made, "vk" #name) ?: below.name;

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
				VkInstance *made)
{
	VkLayerInstanceCreateInfo *link = layer_find(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);

	while (link->function != VK_LAYER_LINK_INFO)
		link = layer_find(link->pNext, link->sType);
	const PFN_vkGetInstanceProcAddr look_up = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;
	const VkResult result =
		((PFN_vkCreateInstance)look_up(NULL, "vkCreateInstance"))(info, allocator, made);
	if (result != VK_SUCCESS)
		return result;
	next_instance_lookup = look_up;
	INSTANCE_CALLS(LOOK_UP)
	return VK_SUCCESS;
}

/* As with a driver that refuses, the link has moved on by the time that it fails. */
static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkDevice *made)
{
	VkLayerDeviceCreateInfo *link = layer_find(info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);

	while (link->function != VK_LAYER_LINK_INFO)
		link = layer_find(link->pNext, link->sType);
	const PFN_vkGetDeviceProcAddr look_up = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
	link->u.pLayerInfo = link->u.pLayerInfo->pNext;
	VkDeviceQueueCreateInfo queues = *info->pQueueCreateInfos; /* lavapipe has one family */
	VkDeviceCreateInfo changed = *info;
	changed.pQueueCreateInfos = &queues;
	const VkResult result =
		layer_admit_device(info, &queues) ?: below.CreateDevice(physical, &changed, allocator, made);
	if (result != VK_SUCCESS)
		return result;
	next_device_lookup = look_up;
	DEVICE_CALLS(LOOK_UP)
	layer_add_device(*made);
	return VK_SUCCESS;
}

static PFN_vkVoidFunction hooked(const char *name, PFN_vkVoidFunction next)
{
	for (const struct hook *hook = layer_hooks; next && hook->name; hook++) {
		const size_t length = strlen(hook->name);

		if (strncmp(name, hook->name, length) == 0 &&
		    (!name[length] || strcmp(name + length, "KHR") == 0))
			return hook->function;
	}
	return next;
}

static PFN_vkVoidFunction look_up_for_device(VkDevice device, const char *name)
{
	if (strcmp(name, "vkGetDeviceProcAddr") == 0)
		return (PFN_vkVoidFunction)look_up_for_device;
	return hooked(name, next_device_lookup(device, name));
}

static PFN_vkVoidFunction look_up_for_instance(VkInstance instance, const char *name)
{
	static const struct hook own[] = {
		{ HOOK(GetInstanceProcAddr, look_up_for_instance) },
		{ HOOK(GetDeviceProcAddr, look_up_for_device) },
		{ HOOK(CreateInstance, create_instance) },
		{ HOOK(CreateDevice, create_device) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (strcmp(name, own[i].name) == 0)
			return own[i].function;
	return instance ? hooked(name, next_instance_lookup(instance, name)) : NULL;
}

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
	pVersionStruct->loaderLayerInterfaceVersion = 2;
	pVersionStruct->pfnGetInstanceProcAddr = look_up_for_instance;
	pVersionStruct->pfnGetDeviceProcAddr = look_up_for_device;
	return VK_SUCCESS;
}
