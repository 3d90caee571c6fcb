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

/* A game or a compositor has no limits, and the loader goes on without a layer that fails here. */
EXPORT VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface)
{
	Dl_info self;

	if (interface->loaderLayerInterfaceVersion < INTERFACE_VERSION || !job_join_if_limited(API_VULKAN))
		return VK_ERROR_INITIALIZATION_FAILED;
	/* The worker outlives the instance. */
	if (!dladdr(instance_tables, &self) ||
	    !dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE))
		return VK_ERROR_INITIALIZATION_FAILED;
	interface->loaderLayerInterfaceVersion = INTERFACE_VERSION;
	interface->pfnGetInstanceProcAddr = find_instance_function;
	interface->pfnGetDeviceProcAddr = find_device_function;
	interface->pfnGetPhysicalDeviceProcAddr = NULL;
	return VK_SUCCESS;
}
