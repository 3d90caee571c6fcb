#include "kernels/vulkan/gpu.h"

/* The most that AMD's and NVIDIA's units hold. */
#define WAVE_ITEMS_PER_UNIT 4096
#define WAVE_GROUPS_PER_UNIT 64
/* In units of that size, more than Intel's and Apple's largest. */
#define DISCRETE_UNITS 64
#define INTEGRATED_UNITS 32
/* What its threads take to pass a submission on, as measured with many small slices. */
#define LAVAPIPE_HANDOVER_NS (100 * NS_PER_US)

static struct gpu *gpus; /* under core_lock */

bool gpu_has_extension(const struct instance *instance, VkPhysicalDevice handle, const char *name)
{
	uint32_t count = 0;

	instance->EnumerateDeviceExtensionProperties(handle, NULL, &count, NULL);
	AUTO_FREE VkExtensionProperties *list = calloc(count + 1, sizeof(*list));
	if (!list || instance->EnumerateDeviceExtensionProperties(handle, NULL, &count, list) < 0)
		return false;
	for (uint32_t i = 0; i < count; i++)
		if (strcmp(list[i].extensionName, name) == 0)
			return true;
	return false;
}

/* Fills in one structure of properties, if the device has it. */
static bool ask(const struct instance *instance, VkPhysicalDevice handle, const char *extension, void *ret)
{
	VkPhysicalDeviceProperties2 properties = { .sType = TYPE(PHYSICAL_DEVICE_PROPERTIES_2),
						   .pNext = ret };

	if (extension && !gpu_has_extension(instance, handle, extension))
		return false;
	instance->GetPhysicalDeviceProperties2(handle, &properties);
	return true;
}

static unsigned count_units(const struct instance *instance, VkPhysicalDevice handle,
			    VkPhysicalDeviceType type)
{
	VkPhysicalDeviceShaderCorePropertiesAMD amd = { .sType = TYPE(
								PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD) };
	VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
		.sType = TYPE(PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
	};

	if (type == VK_PHYSICAL_DEVICE_TYPE_CPU)
		return sysconf(_SC_NPROCESSORS_ONLN);
	if (ask(instance, handle, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME, &amd))
		return amd.shaderEngineCount * amd.shaderArraysPerEngineCount *
		       amd.computeUnitsPerShaderArray;
	if (ask(instance, handle, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, &nvidia))
		return nvidia.shaderSMCount;
	return type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ? INTEGRATED_UNITS : DISCRETE_UNITS;
}

static void identify(const struct instance *instance, VkPhysicalDevice handle, struct gpu *gpu)
{
	VkPhysicalDevicePCIBusInfoPropertiesEXT pci = {
		.sType = TYPE(PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT)
	};
	VkPhysicalDeviceIDProperties ids = { .sType = TYPE(PHYSICAL_DEVICE_ID_PROPERTIES) };
	struct core_device *core = &gpu->core;

	if (ask(instance, handle, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, &pci))
		(void)FORMAT_INTO(core->address, "%04x:%02x:%02x.%x", pci.pciDomain, pci.pciBus,
				  pci.pciDevice, pci.pciFunction);
	else if (core->is_cpu)
		strcpy(core->address, "cpu");
	if (gpu->api_version >= VK_API_VERSION_1_1)
		ask(instance, handle, NULL, &ids);
	core->key = device_key(core, ids.deviceUUID);
}

struct gpu *gpu_get(const struct instance *instance, VkPhysicalDevice handle)
{
	struct gpu *gpu = calloc(1, sizeof(*gpu)), **link = &gpus;
	VkPhysicalDeviceProperties properties;

	if (!gpu)
		return NULL;
	instance->GetPhysicalDeviceProperties(handle, &properties);
	gpu->vendor = properties.vendorID;
	gpu->api_version = properties.apiVersion;
	gpu->ns_per_tick = properties.limits.timestampPeriod;
	gpu->units = count_units(instance, handle, properties.deviceType) ?: DISCRETE_UNITS;
	gpu->is_discrete = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
	gpu->core.is_cpu = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
	gpu->core.untimed_ns = gpu->core.is_cpu ? LAVAPIPE_HANDOVER_NS : 0;
	memcpy(gpu->core.name, properties.deviceName, sizeof(gpu->core.name) - 1);
	identify(instance, handle, gpu);

	/* Two drivers for one GPU have one key, and a name each. */
	pthread_mutex_lock(&core_lock);
	for (;
	     *link && ((*link)->core.key != gpu->core.key || strcmp((*link)->core.name, gpu->core.name) != 0);
	     link = &(*link)->next)
		gpu->core.index++;
	if (*link)
		free(gpu);
	gpu = *link = *link ?: gpu;
	pthread_mutex_unlock(&core_lock);
	return gpu;
}

uint64_t gpu_wave_groups(const struct gpu *gpu, uint64_t group_items)
{
	const uint64_t per_unit = MIN(howmany(WAVE_ITEMS_PER_UNIT, group_items), WAVE_GROUPS_PER_UNIT);

	return gpu->core.is_cpu ? gpu->units : gpu->units * per_unit;
}
