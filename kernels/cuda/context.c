#include "kernels/cuda/context.h"

#include "kernels/cuda/front_end.h"

#include <ctype.h>

#define TIMED_LAUNCHES_MAX 4096

struct context contexts[CONTEXTS_MAX];
static struct device devices[DEVICES_MAX];

static void read_device(struct device *device, int index)
{
	struct core_device *core = &device->core;

	core->index = index;
	if (DRIVER_CALL(driver.get_pci_address, core->address, sizeof(core->address), index))
		*core->address = '\0';
	for (char *c = core->address; *c; c++)
		*c = (char)tolower(*c);
	DRIVER_CALL(driver.get_device_name, core->name, sizeof(core->name), index);
	core->key = device_key(core, (uint8_t[UUID_SIZE]){ index });
	device_attach(core);
	device->backlog.device = core;
	device->can_preempt = driver_can_preempt(index);
}

static struct device *device_of(void *handle)
{
	const int entered = driver_enter_context(handle);
	int index = -1;

	DRIVER_CALL(driver.get_device, &index);
	driver_leave_context(entered);
	if (index < 0 || index >= DEVICES_MAX)
		return NULL;
	if (!devices[index].backlog.device)
		read_device(&devices[index], index);
	return &devices[index];
}

struct context *context_find(const void *handle)
{
	for (struct context *context = contexts; context < contexts + CONTEXTS_MAX; context++)
		if (context->handle == handle)
			return context;
	return NULL;
}

struct context *context_of_stream(void *stream)
{
	void *handle = driver_stream_context(stream);
	const uint64_t id = handle ? driver_context_id(handle) : 0;
	struct context *context = handle ? context_find(handle) : NULL;

	if (context && context->id == id)
		return context;
	/* The runtime can reset a context without a call that we see. */
	if (context)
		context_forget(context);

	struct device *device = id ? device_of(handle) : NULL;
	context = device ? context_find(NULL) : NULL;
	if (!context)
		return NULL;
	context->handle = handle;
	context->id = id;
	context->device = device;
	TAILQ_INIT(&context->in_flight);
	TAILQ_INIT(&context->spare);
	return context;
}

struct allocation_list *context_allocations(void)
{
	if (!front_end_join())
		return NULL;
	pthread_mutex_lock(&front_end_lock);
	struct context *context = context_of_stream(NULL);
	pthread_mutex_unlock(&front_end_lock);
	return context ? &context->allocations : NULL;
}

static struct timed_launch *make_timed_launch(struct context *context)
{
	static bool has_told;
	struct timed_launch *timed = calloc(1, sizeof(*timed));
	void **events[] = { &context->base, timed ? &timed->start : NULL, timed ? &timed->end : NULL };
	const int entered = driver_enter_context(context->handle);
	int error = timed ? 0 : DRIVER_OUT_OF_MEMORY;

	for (size_t i = context->base ? 1 : 0; !error && i < ARRAY_SIZE(events); i++)
		error = DRIVER_CALL(driver.create_event, events[i], 0);
	driver_leave_context(entered);
	if (!error) {
		context->timed_count++;
		return timed;
	}
	/* After a fault, which is told by itself, every call fails. */
	if (!has_told && context->timed_count == 0)
		job_warn("the driver gives no events (error %d), so launches are neither timed nor limited",
			 error);
	has_told |= context->timed_count == 0;
	free(timed);
	return NULL;
}

struct timed_launch *context_take_spare(struct context *context)
{
	struct timed_launch *timed = TAILQ_FIRST(&context->spare);

	if (!timed)
		return context->timed_count < TIMED_LAUNCHES_MAX ? make_timed_launch(context) : NULL;
	TAILQ_REMOVE(&context->spare, timed, link);
	*timed = (struct timed_launch){ .start = timed->start, .end = timed->end };
	return timed;
}

void context_drop_events(struct context *context)
{
	struct timed_launch *timed, *next;

	TAILQ_FOREACH (timed, &context->in_flight, link)
		wait_cancel(&context->device->backlog, &timed->ticket, now_ns());
	TAILQ_CONCAT(&context->spare, &context->in_flight, link);
	for (timed = TAILQ_FIRST(&context->spare); timed; timed = next) {
		next = TAILQ_NEXT(timed, link);
		free(timed);
	}
	TAILQ_INIT(&context->spare);
	context->base = NULL;
	context->base_ns = context->timed_count = 0;
	context->generation++;
}

void context_forget(struct context *context)
{
	context_drop_events(context);
	allocation_free_all(&context->allocations);
	*context = (struct context){ .generation = context->generation };
}

const void *stream_key(void *stream)
{
	static _Thread_local char own;

	if (stream == PER_THREAD_STREAM)
		return &own;
	return stream ?: LEGACY_STREAM;
}
