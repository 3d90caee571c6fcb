/*
 * The engine model for Vulkan: a batch with commands waits behind a timeline semaphore until its ticket comes
 * up. It takes the ticket once its own waits are over and those before it have theirs, so whatever a program
 * submits in one go runs in one go. ENGINE_MODEL_LOG gets a line for each: its start and its length, in
 * microseconds. Limits: one queue a device, and the program has to ask for Vulkan 1.2 and timeline
 * semaphores.
 */
#include "tests/model/engine_file.h"
#include "tests/model/vulkan/layer.h"

#include <inttypes.h>
#include <pthread.h>
#include <sys/queue.h>

#define PENDING_MAX 4096

enum timeline {
	READY, /* the batch's own waits are over */
	GATE,
	DONE,
	TIMELINES
};

/* Batches are numbered from 1, and the timelines count them. */
struct queue {
	LIST_ENTRY(queue) link;
	VkDevice device;
	VkQueue handle;
	VkSemaphore timelines[TIMELINES];
	pthread_t server;
	bool closing, is_behind_waits;
	uint64_t submitted, arrived, served;
	struct {
		bool has_waits;
		uint32_t ticket;
	} batches[PENDING_MAX];
};

static struct engine *engine;
static FILE *lengths;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, queue) queues;

static void check(VkResult result)
{
	if (result != VK_SUCCESS)
		errx(EXIT_FAILURE, "a call of the engine model gave %d", result);
}

static void admit_locked(struct queue *queue)
{
	while (queue->arrived < queue->submitted &&
	       !queue->batches[(queue->arrived + 1) % PENDING_MAX].has_waits)
		queue->batches[++queue->arrived % PENDING_MAX].ticket = engine->next_ticket++;
	pthread_cond_broadcast(&changed);
}

static void await(const struct queue *queue, enum timeline timeline, uint64_t number)
{
	const VkSemaphoreWaitInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
					   .semaphoreCount = 1,
					   .pSemaphores = &queue->timelines[timeline],
					   .pValues = &number };

	check(below.WaitSemaphores(queue->device, &info, UINT64_MAX));
}

static void run_batch(const struct queue *queue, uint64_t number)
{
	const VkSemaphoreSignalInfo gate = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
					     .semaphore = queue->timelines[GATE],
					     .value = number };

	engine_await_turn(engine, queue->batches[number % PENDING_MAX].ticket);
	const int64_t start_ns = now_ns();
	below.SignalSemaphore(queue->device, &gate);
	await(queue, DONE, number);
	const int64_t end_ns = now_ns();
	engine_end_turn(engine);
	if (lengths)
		fprintf(lengths, "%" PRId64 " %" PRId64 "\n", start_ns / NS_PER_US,
			(end_ns - start_ns) / NS_PER_US);
}

static void *serve(void *data)
{
	struct queue *queue = data;

	pthread_mutex_lock(&lock);
	while (!queue->closing || queue->served < queue->submitted) {
		const uint64_t number = queue->served + 1;

		if (number > queue->submitted) {
			pthread_cond_wait(&changed, &lock);
		} else if (number > queue->arrived) {
			pthread_mutex_unlock(&lock);
			await(queue, READY, number);
			pthread_mutex_lock(&lock);
			queue->batches[number % PENDING_MAX].has_waits = false;
			admit_locked(queue);
		} else {
			pthread_mutex_unlock(&lock);
			run_batch(queue, number);
			pthread_mutex_lock(&lock);
			queue->served++;
			pthread_cond_broadcast(&changed);
		}
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

static struct queue *find_queue(const void *queue_or_device)
{
	struct queue *queue;

	pthread_mutex_lock(&lock);
	LIST_FOREACH (queue, &queues, link)
		if (queue->handle == queue_or_device || queue->device == queue_or_device)
			break;
	pthread_mutex_unlock(&lock);
	return queue;
}

/* Waits for the gate, or signals one of the others. */
static void submit_mark(const struct queue *queue, enum timeline timeline)
{
	const uint64_t number = queue->submitted + 1;
	const uint32_t waits = timeline == GATE, signals = !waits;
	const VkTimelineSemaphoreSubmitInfo values = {
		VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, waits, &number, signals, &number
	};
	const VkSubmitInfo info = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
				    .pNext = &values,
				    .waitSemaphoreCount = waits,
				    .pWaitSemaphores = &queue->timelines[timeline],
				    .pWaitDstStageMask =
					    &(VkPipelineStageFlags){ VK_PIPELINE_STAGE_ALL_COMMANDS_BIT },
				    .signalSemaphoreCount = signals,
				    .pSignalSemaphores = &queue->timelines[timeline] };

	check(below.QueueSubmit(queue->handle, 1, &info, VK_NULL_HANDLE));
}

static void end_batch(struct queue *queue)
{
	submit_mark(queue, DONE);
	pthread_mutex_lock(&lock);
	while (queue->submitted - queue->served >= PENDING_MAX - 1)
		pthread_cond_wait(&changed, &lock);
	queue->batches[++queue->submitted % PENDING_MAX].has_waits = queue->is_behind_waits;
	queue->is_behind_waits = false;
	admit_locked(queue);
	pthread_mutex_unlock(&lock);
}

static void send_first(VkQueue handle, const void *batch)
{
	check(below.QueueSubmit(handle, 1, batch, VK_NULL_HANDLE));
}

static void send_second(VkQueue handle, const void *batch)
{
	check(below.QueueSubmit2(handle, 1, batch, VK_NULL_HANDLE));
}

/* A batch with waits alone still holds up the next, which must not have its ticket before they are over. */
static void submit_batch(struct queue *queue, void (*send_part)(VkQueue, const void *), const void *waits,
			 const void *rest, bool has_commands)
{
	if (waits)
		send_part(queue->handle, waits);
	queue->is_behind_waits |= waits != NULL;
	if (has_commands && queue->is_behind_waits)
		submit_mark(queue, READY);
	if (has_commands)
		submit_mark(queue, GATE);
	send_part(queue->handle, rest);
	if (has_commands)
		end_batch(queue);
}

static VkResult submit(VkQueue handle, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
	for (uint32_t i = 0; i < count; i++) {
		VkSubmitInfo waits = batches[i], rest = batches[i];

		waits.commandBufferCount = waits.signalSemaphoreCount = rest.waitSemaphoreCount = 0;
		submit_batch(find_queue(handle), send_first, waits.waitSemaphoreCount ? &waits : NULL, &rest,
			     rest.commandBufferCount);
	}
	return fence ? below.QueueSubmit(handle, 0, NULL, fence) : VK_SUCCESS;
}

static VkResult submit2(VkQueue handle, uint32_t count, const VkSubmitInfo2 *batches, VkFence fence)
{
	for (uint32_t i = 0; i < count; i++) {
		VkSubmitInfo2 waits = batches[i], rest = batches[i];

		waits.commandBufferInfoCount = waits.signalSemaphoreInfoCount = rest.waitSemaphoreInfoCount =
			0;
		submit_batch(find_queue(handle), send_second, waits.waitSemaphoreInfoCount ? &waits : NULL,
			     &rest, rest.commandBufferInfoCount);
	}
	return fence ? below.QueueSubmit2(handle, 0, NULL, fence) : VK_SUCCESS;
}

static void destroy_device(VkDevice device, const VkAllocationCallbacks *allocator)
{
	struct queue *queue = find_queue(device);

	pthread_mutex_lock(&lock);
	queue->closing = true;
	LIST_REMOVE(queue, link);
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	pthread_join(queue->server, NULL);
	below.DeviceWaitIdle(device);
	for (enum timeline timeline = 0; timeline < TIMELINES; timeline++)
		below.DestroySemaphore(device, queue->timelines[timeline], NULL);
	free(queue);
	below.DestroyDevice(device, allocator);
}

/* A program may exit as soon as its last batch is done, before its ticket has been passed on. */
static void drain(void)
{
	struct queue *queue;

	pthread_mutex_lock(&lock);
	LIST_FOREACH (queue, &queues, link)
		while (queue->served < queue->arrived)
			pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
}

VkResult layer_admit_device(const VkDeviceCreateInfo *info, VkDeviceQueueCreateInfo *asked)
{
	const char *path = getenv("ENGINE_MODEL_LOG");

	if (info->queueCreateInfoCount != 1 || asked->queueCount != 1)
		errx(EXIT_FAILURE, "the engine model has one queue");
	if (engine)
		return VK_SUCCESS;
	engine = engine_open();
	lengths = path ? fopen(path, "ae") : NULL;
	if (lengths)
		setlinebuf(lengths);
	atexit(drain);
	return VK_SUCCESS;
}

void layer_add_device(VkDevice device)
{
	const VkSemaphoreTypeCreateInfo kind = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
						 .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE };
	const VkSemaphoreCreateInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
					     .pNext = &kind };
	struct queue *queue = calloc(1, sizeof(*queue));

	if (!queue || !below.WaitSemaphores)
		errx(EXIT_FAILURE, "the engine model needs Vulkan 1.2");
	queue->device = device;
	below.GetDeviceQueue(device, 0, 0, &queue->handle);
	for (enum timeline timeline = 0; timeline < TIMELINES; timeline++)
		below.CreateSemaphore(device, &info, NULL, &queue->timelines[timeline]);
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&queues, queue, link);
	pthread_mutex_unlock(&lock);
	if (pthread_create(&queue->server, NULL, serve, queue) != 0)
		abort();
}

const struct hook layer_hooks[] = {
	{ HOOK(QueueSubmit, submit) },
	{ HOOK(QueueSubmit2, submit2) },
	{ HOOK(DestroyDevice, destroy_device) },
	{ 0 },
};
