/* What a queue needs to time its batches: stamps to put around each, a fence, and a buffer to replay into. */
#pragma once

#include "kernels/vulkan/memory.h"

#define TIMERS 32

struct timer {
	VkCommandBuffer start, replay, end;
	VkFence fence;
	const struct timers *all;
	uint32_t query; /* the first of its two */
};

struct timers {
	VkCommandPool pool;
	VkQueryPool queries;
	struct host_buffer results;
	struct timer each[TIMERS];
};

/* Start with all zeroes, and destroy them even if this fails. */
bool timers_create(const struct device *device, uint32_t family, struct timers *ret);
void timers_destroy(const struct device *device, const struct timers *timers);

/* What its `start` and `end` hold, for a buffer that has to do without them. */
void timer_record_start(const struct device *device, const struct timer *timer, VkCommandBuffer buffer);
void timer_record_end(const struct device *device, const struct timer *timer, VkCommandBuffer buffer);

/* Once its fence is signalled. */
struct span timer_read(const struct timer *timer, uint32_t valid_bits, double ns_per_tick);

/* A pool whose buffers can be recorded again, and a buffer from it that the layers below can dispatch on. */
bool own_pool_create(const struct device *device, uint32_t family, VkCommandPool *ret);
bool own_buffer_allocate(const struct device *device, VkCommandPool pool, VkCommandBuffer *ret);
VkResult own_buffer_begin(const struct device *device, VkCommandBuffer buffer);
