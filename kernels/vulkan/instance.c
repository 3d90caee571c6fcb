#include "kernels/vulkan/instance.h"

#include "kernels/control/handover.h"
#include "kernels/vulkan/gpu.h"

#define PHYSICAL_DEVICES_MAX 64

static VkResult create_as_written(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
				  VkInstance *ret)
{
	VkLayerInstanceCreateInfo *chain = chain_find(info->pNext, TYPE(LOADER_INSTANCE_CREATE_INFO));
	const VkApplicationInfo *application = info->pApplicationInfo ?: &(VkApplicationInfo){ 0 };
	struct instance *instance = calloc(1, sizeof(*instance));

	if (!instance)
		return VK_ERROR_OUT_OF_HOST_MEMORY;
	while (chain->function != VK_LAYER_LINK_INFO)
		chain = chain_find(chain->pNext, TYPE(LOADER_INSTANCE_CREATE_INFO));
	instance->find_function = chain->u.pLayerInfo->pfnNextGetInstanceProcAddr;
	chain->u.pLayerInfo = chain->u.pLayerInfo->pNext;

	const PFN_vkCreateInstance create =
		(PFN_vkCreateInstance)instance->find_function(NULL, "vkCreateInstance");
	const VkResult result = create(info, allocator, ret);
	if (result < 0) {
		free(instance);
		return result;
	}

#define LOAD(name) instance->name = (PFN_vk##name)instance->find_function(*ret, "vk" #name);
	INSTANCE_FUNCTIONS(LOAD)
	instance->handle = *ret;
	instance->may_serve_opencl = strcmp(application->pEngineName ?: "", "mesa zink") == 0 ||
				     strcmp(application->pApplicationName ?: "", "clvk") == 0;
	object_add(&instance->object, KIND_INSTANCE, *(void **)*ret, free);
	return result;
}

/* A dispatch can have a base from Vulkan 1.1 on. */
static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator,
				VkInstance *ret)
{
	VkApplicationInfo application = { .sType = TYPE(APPLICATION_INFO) };
	VkInstanceCreateInfo raised = *info;

	if (info->pApplicationInfo)
		application = *info->pApplicationInfo;
	application.apiVersion = MAX(application.apiVersion, VK_API_VERSION_1_1);
	raised.pApplicationInfo = &application;
	return create_as_written(&raised, allocator, ret);
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
	struct instance *instance = instance_of(handle);
	const PFN_vkDestroyInstance destroy = instance->DestroyInstance;

	object_drop(instance);
	destroy(handle, allocator);
}

static bool is_listed(const char *list, const char *item)
{
	for (const char *at = list; *at; at += strspn(at, ",")) {
		const size_t length = strcspn(at, ",");

		if (length == strlen(item) && strncasecmp(at, item, length) == 0)
			return true;
		at += length;
	}
	return false;
}

/* Leaves the devices that the job was given; failing those, the ones with no PCI address, which may be meant.
 */
static VkResult list_devices(const struct instance *instance, uint32_t *ret_count,
			     VkPhysicalDevice ret[PHYSICAL_DEVICES_MAX])
{
	const char *given = secure_getenv(GPU_VARIABLE) ?: "";
	VkPhysicalDevice all[PHYSICAL_DEVICES_MAX];
	uint32_t count = PHYSICAL_DEVICES_MAX;
	const VkResult result = instance->EnumeratePhysicalDevices(instance->handle, &count, all);

	*ret_count = 0;
	if (result < 0 || count == 0)
		return result;
	for (unsigned round = 0; round < 2 && *ret_count == 0; round++)
		for (uint32_t i = 0; i < count; i++) {
			const struct gpu *gpu = *given ? gpu_get(instance, all[i]) : NULL;

			if (!gpu || is_listed(given, gpu->core.address) ||
			    (round > 0 && !strchr(gpu->core.address, ':')))
				ret[(*ret_count)++] = all[i];
		}
	/* Mesa's device selection layer crashes on an empty list. */
	return *ret_count > 0 ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED;
}

/* Sets the count as enumerations do. */
static VkResult fit(uint32_t available, bool has_array, uint32_t *count)
{
	*count = has_array ? MIN(*count, available) : available;
	return *count < available ? VK_INCOMPLETE : VK_SUCCESS;
}

static VkResult enumerate_devices(VkInstance handle, uint32_t *count, VkPhysicalDevice *ret)
{
	VkPhysicalDevice shown[PHYSICAL_DEVICES_MAX];
	uint32_t shown_count;
	const VkResult result = list_devices(instance_of(handle), &shown_count, shown);

	if (result < 0)
		return result;
	if (ret)
		memcpy(ret, shown, MIN(*count, shown_count) * sizeof(*ret));
	return fit(shown_count, ret, count);
}

/* A job that was given devices gets each as a group of its own. */
static VkResult enumerate_groups(VkInstance handle, uint32_t *count, VkPhysicalDeviceGroupProperties *ret)
{
	const struct instance *instance = instance_of(handle);
	VkPhysicalDevice shown[PHYSICAL_DEVICES_MAX];
	uint32_t shown_count, all_count;
	const VkResult result = list_devices(instance, &shown_count, shown);

	if (result < 0)
		return result;
	if (instance->EnumeratePhysicalDevices(handle, &all_count, NULL) < 0 || shown_count == all_count)
		return instance->EnumeratePhysicalDeviceGroups(handle, count, ret);
	for (uint32_t i = 0; ret && i < MIN(*count, shown_count); i++) {
		ret[i].physicalDeviceCount = 1;
		ret[i].physicalDevices[0] = shown[i];
		ret[i].subsetAllocation = VK_FALSE;
	}
	return fit(shown_count, ret, count);
}

const struct hook instance_hooks[] = {
	HOOK(CreateInstance, create_instance),
	HOOK(DestroyInstance, destroy_instance),
	HOOK(EnumeratePhysicalDevices, enumerate_devices),
	HOOK(EnumeratePhysicalDeviceGroups, enumerate_groups),
	{ 0 },
};

const struct hook bystander_hooks[] = {
	HOOK(CreateInstance, create_as_written),
	HOOK(DestroyInstance, destroy_instance),
	{ 0 },
};
