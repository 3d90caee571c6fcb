#include "kernels/opencl/command.h"

#include "kernels/core/worker.h"
#include "kernels/opencl/hold.h"
#include "kernels/opencl/memory.h"
#include "kernels/opencl/wait.h"

void command_begin(struct command *command, cl_command_queue handle, cl_bool *blocking, cl_uint wait_count,
		   cl_event **event)
{
	struct queue *queue = object_find(OBJECT_QUEUE, handle);

	*command = (struct command){ .queue = queue, .blocks = blocking && *blocking };
	if (!queue)
		return;
	hold_make_room(queue, wait_count);
	queue_lock(queue);
	if (!command->blocks)
		return;
	worker_resume();
	/* A second thread may turn up at any time, and it should not find a long call in its way. */
	if (queue->shared_by_threads || queue->gated_launches > 0 || hold_may_block(queue)) {
		command->waits_itself = true;
		*blocking = CL_FALSE;
		command->event = *event = *event ?: &command->own_event;
	} else {
		queue->blocking_calls++;
		pthread_mutex_unlock(&queue->enqueue_lock);
	}
}

cl_int command_end(const struct command *command, cl_int error)
{
	struct queue *queue = command->queue;

	if (!queue)
		return error;
	if (command->blocks && !command->waits_itself)
		queue->blocking_calls--;
	else
		pthread_mutex_unlock(&queue->enqueue_lock);
	if (command->waits_itself && !error)
		error = wait_for_command(queue->handle, *command->event);
	if (command->own_event)
		driver.clReleaseEvent(command->own_event);
	return command->blocks ? wait_ended(queue, error) : error;
}

#define UNWRAP(...) __VA_ARGS__

#define DEFINE_COMMAND(name, blocking, parameters, ...)                                                      \
	static cl_int name##_in_turn(cl_command_queue queue, UNWRAP parameters, WAIT_PARAMETERS)             \
	{                                                                                                    \
		return COMMAND(queue, blocking,                                                              \
			       driver.name(queue, __VA_ARGS__, wait_count, wait_list, event));               \
	}

/* clang-format off */
#define COMMANDS(X) \
	X(clEnqueueReadBuffer, &blocking, (cl_mem m, cl_bool blocking, size_t at, size_t size, void *host), \
	  m, blocking, at, size, host) \
	X(clEnqueueWriteBuffer, &blocking, (cl_mem m, cl_bool blocking, size_t at, size_t size, const void *host), \
	  m, blocking, at, size, host) \
	X(clEnqueueReadBufferRect, &blocking, (cl_mem m, cl_bool blocking, const size_t *at, const size_t *host_at, \
	  const size_t *region, size_t row, size_t slice, size_t host_row, size_t host_slice, void *host), \
	  m, blocking, at, host_at, region, row, slice, host_row, host_slice, host) \
	X(clEnqueueWriteBufferRect, &blocking, (cl_mem m, cl_bool blocking, const size_t *at, const size_t *host_at, \
	  const size_t *region, size_t row, size_t slice, size_t host_row, size_t host_slice, const void *host), \
	  m, blocking, at, host_at, region, row, slice, host_row, host_slice, host) \
	X(clEnqueueReadImage, &blocking, (cl_mem m, cl_bool blocking, const size_t *at, const size_t *region, \
	  size_t row, size_t slice, void *host), m, blocking, at, region, row, slice, host) \
	X(clEnqueueWriteImage, &blocking, (cl_mem m, cl_bool blocking, const size_t *at, const size_t *region, \
	  size_t row, size_t slice, const void *host), m, blocking, at, region, row, slice, host) \
	X(clEnqueueSVMMap, &blocking, (cl_bool blocking, cl_map_flags flags, void *svm, size_t size), \
	  blocking, flags, svm, size) \
	X(clEnqueueUnmapMemObject, NULL, (cl_mem m, void *mapped), m, mapped) \
	X(clEnqueueNativeKernel, NULL, (void (*run)(void *), void *data, size_t size, cl_uint count, const cl_mem *m, \
	  const void **places), run, data, size, count, m, places) \
	X(clEnqueueReleaseGLObjects, NULL, (cl_uint count, const cl_mem *m), count, m) \
	X(clEnqueueSVMUnmap, NULL, (void *svm), svm)

COMMANDS(DEFINE_COMMAND)
/* clang-format on */

static cl_int acquire_gl_objects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
				 WAIT_PARAMETERS)
{
	job_note_drawing();
	return COMMAND(queue, NULL,
		       driver.clEnqueueAcquireGLObjects(queue, count, objects, wait_count, wait_list, event));
}

static cl_int marker(cl_command_queue queue, WAIT_PARAMETERS)
{
	return COMMAND(queue, NULL, driver.clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event));
}

static cl_int barrier(cl_command_queue queue, WAIT_PARAMETERS)
{
	return COMMAND(queue, NULL, driver.clEnqueueBarrierWithWaitList(queue, wait_count, wait_list, event));
}

static void *end_map(const struct command *command, void *mapped, cl_int error, cl_int *error_ret)
{
	error = command_end(command, error);
	set_error(error_ret, error);
	return error ? NULL : mapped;
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
			size_t at, size_t size, WAIT_PARAMETERS, cl_int *error_ret)
{
	struct command command;
	cl_int error;

	command_begin(&command, queue, &blocking, wait_count, &event);
	void *mapped = driver.clEnqueueMapBuffer(queue, buffer, blocking, flags, at, size, wait_count,
						 wait_list, event, &error);
	return end_map(&command, mapped, error, error_ret);
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
		       const size_t *at, const size_t *region, size_t *row_pitch, size_t *slice_pitch,
		       WAIT_PARAMETERS, cl_int *error_ret)
{
	struct command command;
	cl_int error;

	command_begin(&command, queue, &blocking, wait_count, &event);
	void *mapped = driver.clEnqueueMapImage(queue, image, blocking, flags, at, region, row_pitch,
						slice_pitch, wait_count, wait_list, event, &error);
	return end_map(&command, mapped, error, error_ret);
}

static cl_int free_svm(cl_command_queue queue, cl_uint count, void **pointers,
		       void (*free_them)(cl_command_queue, cl_uint, void **, void *), void *user_data,
		       WAIT_PARAMETERS)
{
	/* A function of the program's own frees them with clSVMFree, which we see. */
	for (cl_uint i = 0; !free_them && pointers && i < count; i++)
		memory_forget_svm(pointers[i]);
	return COMMAND(queue, NULL,
		       driver.clEnqueueSVMFree(queue, count, pointers, free_them, user_data, wait_count,
					       wait_list, event));
}

void command_install(cl_icd_dispatch *table)
{
#define INSTALL_COMMAND(name, ...) table->name = name##_in_turn;
	COMMANDS(INSTALL_COMMAND)
	table->clEnqueueAcquireGLObjects = acquire_gl_objects;
	table->clEnqueueMarkerWithWaitList = marker;
	table->clEnqueueBarrierWithWaitList = barrier;
	table->clEnqueueMapBuffer = map_buffer;
	table->clEnqueueMapImage = map_image;
	table->clEnqueueSVMFree = free_svm;
}
