#include "cli/run/vulkan.h"

#include <dlfcn.h>
#include <string.h>

#define LAYERS_MAX 64

VkResult vulkan_open(struct vulkan *ret)
{
	const VkApplicationInfo application = { .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
						.apiVersion = VK_API_VERSION_1_1 };
	const VkInstanceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
					    .pApplicationInfo = &application };
	void *loader = dlopen("libvulkan.so.1", RTLD_LAZY);

	*ret = (struct vulkan){ .look_up = loader ? dlsym(loader, "vkGetInstanceProcAddr") : NULL };
	if (!ret->look_up)
		return VK_ERROR_INCOMPATIBLE_DRIVER;
	uint32_t count = DEVICES_MAX;
	const VkResult result =
		VULKAN_CALL(ret, CreateInstance)(&info, NULL, &ret->instance)
			?: VULKAN_CALL(ret, EnumeratePhysicalDevices)(ret->instance, &count, ret->devices);
	if (result < 0)
		return result;
	ret->device_count = count;
	return VK_SUCCESS;
}

static bool tells_address(const struct vulkan *vulkan, VkPhysicalDevice device)
{
	const PFN_vkEnumerateDeviceExtensionProperties list =
		VULKAN_CALL(vulkan, EnumerateDeviceExtensionProperties);
	uint32_t count = 0;

	list(device, NULL, &count, NULL);
	AUTO_FREE VkExtensionProperties *extensions = calloc(count + 1, sizeof(*extensions));
	if (!extensions || list(device, NULL, &count, extensions) < 0)
		return false;
	while (count > 0)
		if (strcmp(extensions[--count].extensionName, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME) == 0)
			return true;
	return false;
}

static void describe_device(const struct vulkan *vulkan, VkPhysicalDevice device,
			    struct inventory_entry *entry)
{
	VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
		.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT
	};
	VkPhysicalDeviceProperties2 all = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
					    .pNext = tells_address(vulkan, device) ? &pci : NULL };

	VULKAN_CALL(vulkan, GetPhysicalDeviceProperties2)(device, &all);
	*entry = (struct inventory_entry){ .vendor = all.properties.vendorID,
					   .is_gpu =
						   all.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU };
	(void)FORMAT_INTO(entry->name, "%.127s", all.properties.deviceName);
	if (all.pNext)
		(void)FORMAT_INTO(entry->pci_address, "%04x:%02x:%02x.%x", pci.pciDomain & 0xfffff,
				  pci.pciBus & 0xff, pci.pciDevice & 0x1f, pci.pciFunction & 7);
}

static bool knows_layer(PFN_vkGetInstanceProcAddr look_up)
{
	static VkLayerProperties layers[LAYERS_MAX];
	uint32_t count = LAYERS_MAX;

	if (VULKAN_CALL(&(struct vulkan){ .look_up = look_up }, EnumerateInstanceLayerProperties)(&count,
												  layers) < 0)
		return false;
	while (count > 0)
		if (strcmp(layers[--count].layerName, "VK_LAYER_GPUNICE_nice") == 0)
			return true;
	return false;
}

bool vulkan_fill_inventory(struct inventory *inventory)
{
	struct vulkan vulkan;

	inventory_leave_job();
	vulkan_open(&vulkan);
	for (inventory->count = 0; inventory->count < vulkan.device_count; inventory->count++)
		describe_device(&vulkan, vulkan.devices[inventory->count],
				&inventory->devices[inventory->count]);
	return vulkan.look_up && knows_layer(vulkan.look_up);
}
