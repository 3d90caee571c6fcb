#include "kernels/opencl/launch.h"

#include "kernels/opencl/slicing.h"

#define SPARE_LAUNCHES 256

static struct launch *spares[SPARE_LAUNCHES];
static unsigned spare_count;

static void destroy_launch(void *record)
{
	struct launch *launch = record;
	const cl_event events[] = { launch->event, launch->marker, launch->gate };

	if (launch->gate)
		launch->queue->gated_launches--;
	slicing_free(launch->slicing);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i])
			driver.clReleaseEvent(events[i]);
	object_drop(launch->sizing.function);
	object_drop(launch->queue);

	pthread_mutex_lock(&core_lock);
	const bool kept = spare_count < SPARE_LAUNCHES;
	if (kept)
		spares[spare_count++] = launch;
	pthread_mutex_unlock(&core_lock);
	if (!kept)
		free(launch);
}

struct launch *launch_new_locked(struct queue *queue, struct function *function)
{
	struct launch *launch = spare_count > 0 ? spares[--spare_count] : malloc(sizeof(*launch));

	if (launch) {
		*launch = (struct launch){ .queue = queue, .sizing.function = function };
		object_init(&launch->object, destroy_launch);
		queue->object.references++;
		function->object.references++;
	}
	return launch;
}

void launch_forget_gate_locked(const struct launch *launch)
{
	if (launch->queue->closed_gate == launch)
		launch->queue->closed_gate = NULL;
}

bool launch_may_compile_locked(const struct device *device, const struct function *function, bool in_slices)
{
	const bool is_intels_cpu = device->core.is_cpu && device->runtime == RUNTIME_OTHER;

	return !function->has_run[in_slices] && !is_intels_cpu && !device->core.tells_running &&
	       device->runtime != RUNTIME_INTEL_GPU;
}

cl_int call_driver(const struct call *call)
{
	if (call->transfer)
		return transfer_send(call->transfer, call->queue, call->wait_count, call->wait_list,
				     call->event);
	if (call->is_task)
		return driver.clEnqueueTask(call->queue, call->kernel, call->wait_count, call->wait_list,
					    call->event);
	return driver.clEnqueueNDRangeKernel(call->queue, call->kernel, call->work_dim, call->offset,
					     call->global, call->local, call->wait_count, call->wait_list,
					     call->event);
}
