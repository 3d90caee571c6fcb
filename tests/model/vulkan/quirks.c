/*
 * A Vulkan layer that gives lavapipe the faults and features of other drivers. VULKAN_QUIRKS has these words:
 * - lose=N, lose-later=N: the Nth submit call with commands loses the device, and says so or not.
 * - refuse=N: that call runs out of memory, and changes nothing.
 * - hang=N: its work never ends.
 * - two-queues: a second queue, whose work goes on the first. So a wait that comes before its signal blocks
 * both.
 * - wrong-base: vkCmdDispatchBase starts at 0.
 * - priority: VK_EXT_global_priority. Each queue's level goes to stderr.
 * - priority-refused: likewise, but any level fails, as on NVK.
 * - budget: VK_EXT_memory_budget, with 40 MiB in use.
 * - gpu, gpu=BUS: discrete GPUs from 0000:01:00.0 or that bus on, in the order in which they are asked about.
 * As in Mesa, a wait that has begun does not end when the device is lost.
 */
#include "tests/model/vulkan/layer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define DEVICES_KNOWN 16

static _Atomic unsigned submissions;
static _Atomic bool lost, hung;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	void *loader_data;
	VkQueue real;
} second_queue;

/* The number after the word, 1 if it has none, and 0 if it is absent. */
static unsigned quirk(const char *word)
{
	const char *all = getenv("VULKAN_QUIRKS") ?: "";
	const size_t length = strlen(word);

	for (const char *at = all; *at; at += strcspn(at, " "), at += strspn(at, " "))
		if (strncmp(at, word, length) == 0 && strchr("= ", at[length]))
			return at[length] == '=' ? strtoul(at + length + 1, NULL, 10) : 1;
	return 0;
}

static void get_families(VkPhysicalDevice physical, uint32_t *count, VkQueueFamilyProperties *families)
{
	below.GetPhysicalDeviceQueueFamilyProperties(physical, count, families);
	if (families && quirk("two-queues"))
		families->queueCount = 2;
}

static void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
	below.GetDeviceQueue(device, family, 0, queue);
	if (index == 0)
		return;
	second_queue.loader_data = *(void **)device;
	second_queue.real = *queue;
	*queue = (VkQueue)&second_queue;
}

static VkQueue lock_queue(VkQueue queue)
{
	pthread_mutex_lock(&queue_lock);
	return queue == (VkQueue)&second_queue ? second_queue.real : queue;
}

static VkResult unlock_queue(VkResult result)
{
	pthread_mutex_unlock(&queue_lock);
	return result;
}

/* Returns false if the submission is not to reach the driver. */
static bool admit(bool has_commands, VkResult *ret)
{
	const unsigned number = has_commands ? ++submissions : UINT32_MAX;

	*ret = lost || number == quirk("lose") ? VK_ERROR_DEVICE_LOST : VK_SUCCESS;
	if (number == quirk("refuse"))
		*ret = VK_ERROR_OUT_OF_DEVICE_MEMORY;
	if (number == quirk("lose") || number == quirk("lose-later"))
		lost = true;
	if (number == quirk("hang"))
		hung = true;
	return *ret == VK_SUCCESS && !lost && !hung;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
	bool has_commands = false;
	VkResult result;

	for (uint32_t i = 0; i < count; i++)
		has_commands |= batches[i].commandBufferCount > 0;
	return admit(has_commands, &result)
		       ? unlock_queue(below.QueueSubmit(lock_queue(queue), count, batches, fence))
		       : result;
}

static VkResult submit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches, VkFence fence)
{
	bool has_commands = false;
	VkResult result;

	for (uint32_t i = 0; i < count; i++)
		has_commands |= batches[i].commandBufferInfoCount > 0;
	return admit(has_commands, &result)
		       ? unlock_queue(below.QueueSubmit2(lock_queue(queue), count, batches, fence))
		       : result;
}

/* What lavapipe has been given runs on, and must not outlast what it uses. */
static VkResult once_idle(VkResult result)
{
	while (hung)
		pause();
	return lost ? VK_ERROR_DEVICE_LOST : result;
}

static VkResult queue_wait_idle(VkQueue queue)
{
	return once_idle(unlock_queue(below.QueueWaitIdle(lock_queue(queue))));
}

static VkResult device_wait_idle(VkDevice device)
{
	return once_idle(below.DeviceWaitIdle(device));
}

static VkResult wait_for_fences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
				uint64_t timeout)
{
	return lost ? VK_ERROR_DEVICE_LOST : below.WaitForFences(device, count, fences, all, timeout);
}

static VkResult get_fence_status(VkDevice device, VkFence fence)
{
	return lost ? VK_ERROR_DEVICE_LOST : below.GetFenceStatus(device, fence);
}

static VkResult wait_semaphores(VkDevice device, const VkSemaphoreWaitInfo *info, uint64_t timeout)
{
	return lost ? VK_ERROR_DEVICE_LOST : below.WaitSemaphores(device, info, timeout);
}

static VkResult get_counter_value(VkDevice device, VkSemaphore semaphore, uint64_t *value)
{
	return lost ? VK_ERROR_DEVICE_LOST : below.GetSemaphoreCounterValue(device, semaphore, value);
}

static VkResult get_query_results(VkDevice device, VkQueryPool pool, uint32_t first, uint32_t count,
				  size_t size, void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
	return lost ? VK_ERROR_DEVICE_LOST
		    : below.GetQueryPoolResults(device, pool, first, count, size, data, stride, flags);
}

static void dispatch_base(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z, uint32_t width,
			  uint32_t height, uint32_t depth)
{
	if (quirk("wrong-base"))
		x = y = z = 0;
	below.CmdDispatchBase(commands, x, y, z, width, height, depth);
}

static VkResult list_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
				VkExtensionProperties *extensions)
{
	static const struct {
		const char *quirk;
		VkExtensionProperties extension;
	} added[] = {
		{ "priority", { VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME, 2 } },
		{ "priority-refused", { VK_EXT_GLOBAL_PRIORITY_EXTENSION_NAME, 2 } },
		{ "budget", { VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, 1 } },
		{ "gpu", { VK_EXT_PCI_BUS_INFO_EXTENSION_NAME, 2 } },
	};
	const uint32_t room = extensions ? *count : UINT32_MAX;
	const VkResult result = below.EnumerateDeviceExtensionProperties(physical, layer, count, extensions);

	for (size_t i = 0; result == VK_SUCCESS && !layer && i < ARRAY_SIZE(added); i++) {
		if (!quirk(added[i].quirk))
			continue;
		if (*count == room)
			return VK_INCOMPLETE;
		if (extensions)
			extensions[*count] = added[i].extension;
		++*count;
	}
	return result;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
	below.GetPhysicalDeviceProperties(physical, properties);
	if (quirk("gpu"))
		properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

static void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties)
{
	static VkPhysicalDevice known[DEVICES_KNOWN];
	VkPhysicalDevicePCIBusInfoPropertiesEXT *pci =
		layer_find(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
	VkPhysicalDeviceIDProperties *ids =
		layer_find(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
	unsigned index = 0;

	below.GetPhysicalDeviceProperties2(physical, properties);
	get_properties(physical, &properties->properties);
	if (!quirk("gpu"))
		return;
	while (index + 1 < DEVICES_KNOWN && known[index] && known[index] != physical)
		index++;
	known[index] = physical;
	if (pci)
		*pci = (VkPhysicalDevicePCIBusInfoPropertiesEXT){ pci->sType,		pci->pNext, 0,
								  quirk("gpu") + index, 0,	    0 };
	if (ids)
		ids->deviceUUID[VK_UUID_SIZE - 1] = 1 + index;
}

static void get_memory_properties2(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties2 *properties)
{
	VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget =
		layer_find(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);

	below.GetPhysicalDeviceMemoryProperties2(physical, properties);
	for (uint32_t i = 0; budget && i < properties->memoryProperties.memoryHeapCount; i++) {
		budget->heapBudget[i] = properties->memoryProperties.memoryHeaps[i].size;
		budget->heapUsage[i] = 40 << 20;
	}
}

/* As in Mesa, a level without the extension is accepted and does nothing. */
VkResult layer_admit_device(const VkDeviceCreateInfo *info, VkDeviceQueueCreateInfo *queues)
{
	const VkDeviceQueueGlobalPriorityCreateInfoKHR *priority =
		layer_find(queues, VK_STRUCTURE_TYPE_DEVICE_QUEUE_GLOBAL_PRIORITY_CREATE_INFO_KHR);
	bool enabled = false;

	queues->queueCount = 1;
	for (uint32_t i = 0; i < info->enabledExtensionCount; i++)
		enabled |= strstr(info->ppEnabledExtensionNames[i], "_global_priority") != NULL;
	if (priority && quirk("priority-refused")) {
		fputs("priority refused\n", stderr);
		return VK_ERROR_INITIALIZATION_FAILED;
	}
	if (quirk("priority") || priority)
		fprintf(stderr, "priority %d%s\n", priority ? (int)priority->globalPriority : 0,
			priority && !enabled ? " without the extension" : "");
	return VK_SUCCESS;
}

void layer_add_device(VkDevice device)
{
	(void)device;
}

const struct hook layer_hooks[] = {
	{ HOOK(GetPhysicalDeviceQueueFamilyProperties, get_families) },
	{ HOOK(GetDeviceQueue, get_queue) },
	{ HOOK(QueueSubmit, submit) },
	{ HOOK(QueueSubmit2, submit2) },
	{ HOOK(QueueWaitIdle, queue_wait_idle) },
	{ HOOK(DeviceWaitIdle, device_wait_idle) },
	{ HOOK(WaitForFences, wait_for_fences) },
	{ HOOK(GetFenceStatus, get_fence_status) },
	{ HOOK(WaitSemaphores, wait_semaphores) },
	{ HOOK(GetSemaphoreCounterValue, get_counter_value) },
	{ HOOK(GetQueryPoolResults, get_query_results) },
	{ HOOK(CmdDispatchBase, dispatch_base) },
	{ HOOK(EnumerateDeviceExtensionProperties, list_extensions) },
	{ HOOK(GetPhysicalDeviceProperties, get_properties) },
	{ HOOK(GetPhysicalDeviceProperties2, get_properties2) },
	{ HOOK(GetPhysicalDeviceMemoryProperties2, get_memory_properties2) },
	{ 0 },
};
