#include "kernels/vulkan/timer.h"

bool own_pool_create(const struct device *device, uint32_t family, VkCommandPool *ret)
{
	const VkCommandPoolCreateInfo info = { TYPE(COMMAND_POOL_CREATE_INFO), NULL,
					       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, family };

	return device->CreateCommandPool(device->handle, &info, NULL, ret) == VK_SUCCESS;
}

bool own_buffer_allocate(const struct device *device, VkCommandPool pool, VkCommandBuffer *ret)
{
	const VkCommandBufferAllocateInfo info = { TYPE(COMMAND_BUFFER_ALLOCATE_INFO), NULL, pool,
						   VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1 };

	return device->AllocateCommandBuffers(device->handle, &info, ret) == VK_SUCCESS &&
	       device->set_loader_data(device->handle, *ret) == VK_SUCCESS;
}

VkResult own_buffer_begin(const struct device *device, VkCommandBuffer buffer)
{
	return device->BeginCommandBuffer(
		buffer, &(VkCommandBufferBeginInfo){ .sType = TYPE(COMMAND_BUFFER_BEGIN_INFO) });
}

void timer_record_start(const struct device *device, const struct timer *timer, VkCommandBuffer buffer)
{
	device->CmdResetQueryPool(buffer, timer->all->queries, timer->query, 2);
	device->CmdWriteTimestamp(buffer,

				  VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timer->all->queries, timer->query);
}

/* The device copies the times out, since lavapipe's vkGetQueryPoolResults waits for all queues to be idle. */
void timer_record_end(const struct device *device, const struct timer *timer, VkCommandBuffer buffer)
{
	device->CmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timer->all->queries,
				  timer->query + 1);
	device->CmdCopyQueryPoolResults(buffer, timer->all->queries, timer->query, 2,
					timer->all->results.handle, timer->query * sizeof(uint64_t),
					sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
	host_buffer_publish(device, buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT);
}

static bool record_stamps(const struct device *device, const struct timer *timer)
{
	if (own_buffer_begin(device, timer->start) < 0 || own_buffer_begin(device, timer->end) < 0)
		return false;
	timer_record_start(device, timer, timer->start);
	timer_record_end(device, timer, timer->end);
	return device->EndCommandBuffer(timer->start) == VK_SUCCESS &&
	       device->EndCommandBuffer(timer->end) == VK_SUCCESS;
}

bool timers_create(const struct device *device, uint32_t family, struct timers *ret)
{
	const VkQueryPoolCreateInfo queries = { .sType = TYPE(QUERY_POOL_CREATE_INFO),
						.queryType = VK_QUERY_TYPE_TIMESTAMP,
						.queryCount = 2 * TIMERS };
	const VkFenceCreateInfo fence = { .sType = TYPE(FENCE_CREATE_INFO) };
	bool works = own_pool_create(device, family, &ret->pool) &&
		     device->CreateQueryPool(device->handle, &queries, NULL, &ret->queries) == VK_SUCCESS &&
		     host_buffer_create(device, queries.queryCount * sizeof(uint64_t),
					VK_BUFFER_USAGE_TRANSFER_DST_BIT, &ret->results);

	for (uint32_t i = 0; works && i < TIMERS; i++) {
		struct timer *timer = &ret->each[i];

		*timer = (struct timer){ .all = ret, .query = 2 * i };
		works = device->CreateFence(device->handle, &fence, NULL, &timer->fence) == VK_SUCCESS &&
			own_buffer_allocate(device, ret->pool, &timer->start) &&
			own_buffer_allocate(device, ret->pool, &timer->replay) &&
			own_buffer_allocate(device, ret->pool, &timer->end) && record_stamps(device, timer);
	}
	return works;
}

void timers_destroy(const struct device *device, const struct timers *timers)
{
	for (uint32_t i = 0; i < TIMERS; i++)
		device->DestroyFence(device->handle, timers->each[i].fence, NULL);
	device->DestroyCommandPool(device->handle, timers->pool, NULL);
	device->DestroyQueryPool(device->handle, timers->queries, NULL);
	host_buffer_destroy(device, &timers->results);
}

struct span timer_read(const struct timer *timer, uint32_t valid_bits, double ns_per_tick)
{
	const uint64_t *ticks = (const uint64_t *)timer->all->results.bytes + timer->query;
	const uint64_t mask = UINT64_MAX >> (64 - valid_bits);

	return (struct span){ (uint64_t)((double)(ticks[0] & mask) * ns_per_tick),
			      (uint64_t)((double)(ticks[1] & mask) * ns_per_tick) };
}
