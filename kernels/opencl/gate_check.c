#include "kernels/opencl/gate_check.h"

#include "kernels/core/worker.h"
#include "kernels/opencl/event.h"

/* ROCm shares four hardware queues among all of a process's queues. */
#define QUEUES 9
#define POLL_NS (200 * NS_PER_US)
/* The deadline also allows for a device that is busy, by what the same commands took with no gate. */
#define PATIENCE_NS (3 * NS_PER_S)
#define SLOWDOWN_ALLOWED 10

struct trial {
	struct object object; /* the thread may be left behind, so it holds a reference */
	cl_command_queue queues[QUEUES];
	cl_mem buffers[QUEUES];
	cl_event gate;
	_Atomic bool gate_is_open, passed, ended;
};

static void destroy_trial(void *record)
{
	struct trial *trial = record;

	for (unsigned i = 0; i < QUEUES; i++) {
		if (trial->buffers[i])
			driver.clReleaseMemObject(trial->buffers[i]);
		if (trial->queues[i])
			driver.clReleaseCommandQueue(trial->queues[i]);
	}
	if (trial->gate)
		driver.clReleaseEvent(trial->gate);
	free(trial);
}

/* Returns whether it was closed. */
static bool open_gate(struct trial *trial)
{
	return !atomic_exchange(&trial->gate_is_open, true) &&
	       driver.clSetUserEventStatus(trial->gate, CL_COMPLETE) == CL_SUCCESS;
}

static cl_event send_command(const struct trial *trial, unsigned index, const cl_event *gate)
{
	cl_event event = NULL;

	driver.clEnqueueFillBuffer(trial->queues[index], trial->buffers[index], &index, sizeof(index), 0,
				   sizeof(index), gate ? 1 : 0, gate, &event);
	driver.clFlush(trial->queues[index]);
	return event;
}

static bool completes(cl_event event)
{
	return event && (driver.clWaitForEvents(1, &event) | driver.clReleaseEvent(event)) == CL_SUCCESS;
}

static void *run_trial(void *record)
{
	struct trial *trial = record;
	cl_event held = send_command(trial, 0, &trial->gate);
	bool others_ran = true;

	for (unsigned i = 1; i < QUEUES; i++)
		others_ran &= completes(send_command(trial, i, NULL));
	const bool was_held = held && event_status(held) > CL_COMPLETE;
	const bool was_in_time = open_gate(trial);

	trial->passed = completes(held) && others_ran && was_held && was_in_time;
	trial->ended = true;
	object_drop(trial);
	return NULL;
}

static bool ends_by(const struct trial *trial, int64_t deadline_ns)
{
	/* Counted in sleeps, so that a process that is stopped or starved loses no time. */
	for (int64_t left_ns = deadline_ns - now_ns(); !trial->ended && left_ns > 0; left_ns -= POLL_NS)
		sleep_ns(POLL_NS);
	return trial->ended;
}

bool gate_check_passes(cl_context context, cl_device_id device)
{
	struct trial *trial = calloc(1, sizeof(*trial));
	const int64_t start_ns = now_ns();
	bool ready = trial;

	if (!trial)
		return false;
	object_init(&trial->object, destroy_trial);
	for (unsigned i = 0; ready && i < QUEUES; i++)
		ready = (trial->queues[i] = driver.clCreateCommandQueue(context, device, 0, NULL)) &&
			(trial->buffers[i] = driver.clCreateBuffer(context, 0, sizeof(i), NULL, NULL)) &&
			completes(send_command(trial, i, NULL));
	ready = ready && (trial->gate = driver.clCreateUserEvent(context, NULL));
	if (ready && !thread_start(run_trial, object_hold(trial)))
		object_drop(trial);
	else if (ready &&
		 !ends_by(trial, now_ns() + PATIENCE_NS + SLOWDOWN_ALLOWED * (now_ns() - start_ns)) &&
		 open_gate(trial))
		ends_by(trial, now_ns() + PATIENCE_NS);

	const bool passed = trial->passed;
	object_drop(trial);
	return passed;
}
