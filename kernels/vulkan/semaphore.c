#include "kernels/vulkan/semaphore.h"

#include "kernels/core/worker.h"

struct point point_hold_locked(VkSemaphore handle, uint64_t value, bool is_signal)
{
	struct semaphore *semaphore = object_find_locked(KIND_SEMAPHORE, KEY(handle));

	semaphore->object.references++;
	semaphore->signals += is_signal;
	return (struct point){ semaphore, semaphore->is_timeline ? value : semaphore->signals };
}

void point_note_signal(struct device *device, struct point point)
{
	struct semaphore *semaphore = point.semaphore;

	pthread_mutex_lock(&core_lock);
	if (point.value > semaphore->sent)
		semaphore->sent = point.value;
	if (semaphore->early_wait > 0 && point.value >= semaphore->early_wait) {
		semaphore->early_wait = 0;
		device->early_waits--;
	}
	pthread_mutex_unlock(&core_lock);
}

void point_note_wait(struct device *device, struct point point)
{
	struct semaphore *semaphore = point.semaphore;

	pthread_mutex_lock(&core_lock);
	if (point.value > semaphore->sent) {
		device->early_waits += semaphore->early_wait == 0;
		semaphore->early_wait = MAX(semaphore->early_wait, point.value);
	}
	pthread_mutex_unlock(&core_lock);
}

bool point_is_sent(struct device *device, struct point point)
{
	struct point now = { point.semaphore, 0 };

	if (point.semaphore->sent < point.value && point.semaphore->is_timeline &&
	    device->GetSemaphoreCounterValue(device->handle, point.semaphore->handle, &now.value) ==
		    VK_SUCCESS)
		point_note_signal(device, now);
	return point.semaphore->sent >= point.value;
}

static VkResult create_semaphore(VkDevice handle, const VkSemaphoreCreateInfo *info,
				 const VkAllocationCallbacks *allocator, VkSemaphore *ret)
{
	const VkSemaphoreTypeCreateInfo *type = chain_find(info->pNext, TYPE(SEMAPHORE_TYPE_CREATE_INFO));
	struct semaphore *semaphore = calloc(1, sizeof(*semaphore));
	const VkResult result = semaphore ? device_of(handle)->CreateSemaphore(handle, info, allocator, ret)
					  : VK_ERROR_OUT_OF_HOST_MEMORY;

	if (result < 0) {
		free(semaphore);
		return result;
	}
	semaphore->handle = *ret;
	semaphore->is_timeline = type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
	semaphore->is_shared = chain_find(info->pNext, TYPE(EXPORT_SEMAPHORE_CREATE_INFO));
	object_add(&semaphore->object, KIND_SEMAPHORE, KEY(*ret), free);
	return result;
}

static void destroy_semaphore(VkDevice handle, VkSemaphore semaphore, const VkAllocationCallbacks *allocator)
{
	struct device *device = device_of(handle);

	device_outlast_sending(device);
	if (semaphore)
		point_note_signal(device,
				  (struct point){ object_find(KIND_SEMAPHORE, KEY(semaphore)), UINT64_MAX });
	object_forget(KIND_SEMAPHORE, KEY(semaphore));
	device->DestroySemaphore(handle, semaphore, allocator);
}

static VkResult import_semaphore(VkDevice handle, const VkImportSemaphoreFdInfoKHR *info)
{
	struct semaphore *semaphore = object_find(KIND_SEMAPHORE, KEY(info->semaphore));

	semaphore->is_shared = true;
	/* It stands for another timeline now. */
	if (semaphore->is_timeline)
		semaphore->sent = 0;
	return device_of(handle)->ImportSemaphoreFdKHR(handle, info);
}

static VkResult signal_semaphore(VkDevice handle, const VkSemaphoreSignalInfo *info)
{
	struct device *device = device_of(handle);
	struct semaphore *semaphore = object_hold_handle(KIND_SEMAPHORE, KEY(info->semaphore));
	const VkResult result = device->SignalSemaphore(handle, info);

	if (result == VK_SUCCESS)
		point_note_signal(device, (struct point){ semaphore, info->value });
	object_drop(semaphore);
	if (device->held > 0)
		worker_wake();
	return result;
}

const struct hook semaphore_hooks[] = {
	HOOK(CreateSemaphore, create_semaphore),
	HOOK(DestroySemaphore, destroy_semaphore),
	HOOK(ImportSemaphoreFdKHR, import_semaphore),
	HOOK(SignalSemaphore, signal_semaphore),
	{ 0 },
};
