/*
 * Semaphores, by how far their signals have gone to the driver. A wait follows only once its signal has, so
 * all that the driver has can run: nothing blocks the pacer, and a wait is never taken for a hang.
 *
 * Some calls cannot return before earlier work is with the driver, though it waits for a signal that the
 * caller has yet to give. Such a call hurries the device: the wait goes early, and until its signal has
 * followed, all work goes as it was written.
 */
#pragma once

#include "kernels/vulkan/layer.h"

struct semaphore {
	struct object object;
	VkSemaphore handle;
	bool is_timeline;
	bool is_shared;	  /* with another API or process, which expects a signal to be there once it is
			     submitted */
	uint64_t signals; /* submitted, which serve as the values of a binary one; under core_lock */
	_Atomic uint64_t sent;
	uint64_t early_wait; /* 0: none; under core_lock */
};

struct point {
	struct semaphore *semaphore; /* held */
	uint64_t value;
};

extern const struct hook semaphore_hooks[];

/* Needs core_lock. The value counts only for a timeline. */
struct point point_hold_locked(VkSemaphore handle, uint64_t value, bool is_signal);

/* Whether its signal has gone to the driver, or has come from elsewhere. */
bool point_is_sent(struct device *device, struct point point);

void point_note_wait(struct device *device, struct point point);
void point_note_signal(struct device *device, struct point point);
