/* What the loader sees of the layer. */
#include "kernels/vulkan/commands.h"
#include "kernels/vulkan/device.h"
#include "kernels/vulkan/instance.h"
#include "kernels/vulkan/memory.h"
#include "kernels/vulkan/semaphore.h"
#include "kernels/vulkan/stubs.h"
#include "kernels/vulkan/submit.h"
#include "kernels/vulkan/wait.h"

#include <dlfcn.h>

#define INTERFACE_VERSION 2

static const struct hook *const bystander_tables[] = { bystander_hooks, NULL };
static const struct hook *const instance_tables[] = { instance_hooks, heap_hooks, device_hooks, NULL };
static const struct hook *const device_tables[] = {
	logged_hooks, command_hooks,   log_hooks,  pipeline_hooks, memory_hooks,
	submit_hooks, semaphore_hooks, wait_hooks, device_hooks,   NULL
};

static PFN_vkVoidFunction find_hook(const struct hook *const *tables, const char *name)
{
	for (; *tables; tables++)
		for (const struct hook *hook = *tables; hook->name; hook++) {
			const size_t length = strlen(hook->name);

			if (strncmp(name, hook->name, length) == 0 &&
			    (!name[length] || strcmp(name + length, "KHR") == 0))
				return hook->function;
		}
	return NULL;
}

static PFN_vkVoidFunction find_device_function(VkDevice handle, const char *name)
{
	if (strcmp(name, "vkGetDeviceProcAddr") == 0)
		return (PFN_vkVoidFunction)find_device_function;

	struct device *device = device_of(handle);
	const PFN_vkVoidFunction next = device->find_function(handle, name);
	return next ? find_hook(device_tables, name) ?: stub_for(device, name, next) : NULL;
}

static PFN_vkVoidFunction find_instance_function(VkInstance handle, const char *name)
{
	const PFN_vkVoidFunction hook = find_hook(instance_tables, name);

	if (strcmp(name, "vkGetInstanceProcAddr") == 0)
		return (PFN_vkVoidFunction)find_instance_function;
	if (strcmp(name, "vkGetDeviceProcAddr") == 0)
		return (PFN_vkVoidFunction)find_device_function;
	/* Layers above ask for these two with no instance. */
	if (!handle || strcmp(name, "vkCreateInstance") == 0 || strcmp(name, "vkCreateDevice") == 0)
		return hook;

	const PFN_vkVoidFunction next = instance_of(handle)->find_function(handle, name);
	return next ? hook ?: next : NULL;
}

static PFN_vkVoidFunction find_function_below(VkInstance handle, const char *name)
{
	const PFN_vkVoidFunction hook = find_hook(bystander_tables, name);

	if (strcmp(name, "vkGetInstanceProcAddr") == 0)
		return (PFN_vkVoidFunction)find_function_below;
	return hook || !handle ? hook : instance_of(handle)->find_function(handle, name);
}

/* The worker outlives the instance. */
static bool stay_loaded(void)
{
	Dl_info self;

	return dladdr(instance_tables, &self) &&
	       dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

/*
 * A game or a compositor has no limits. Failing here would keep the layer from it, but the loader would then
 * send an error to its debug callback. So the layer has no device functions, for which the loader leaves it
 * out of every device, and it is unloaded with the instance.
 */
EXPORT VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface)
{
	if (interface->loaderLayerInterfaceVersion < INTERFACE_VERSION)
		return VK_ERROR_INITIALIZATION_FAILED;

	const bool takes_part = job_join_if_limited(API_VULKAN) && stay_loaded();
	interface->loaderLayerInterfaceVersion = INTERFACE_VERSION;
	interface->pfnGetInstanceProcAddr = takes_part ? find_instance_function : find_function_below;
	interface->pfnGetDeviceProcAddr = takes_part ? find_device_function : NULL;
	interface->pfnGetPhysicalDeviceProcAddr = NULL;
	return VK_SUCCESS;
}
