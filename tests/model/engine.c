/*
 * The engine model: an OpenCL layer that makes any device behave as one engine that cannot be interrupted,
 * shared by all processes with the same ENGINE_MODEL_FILE. It serves launches in order of arrival.
 *
 * A launch arrives when it has been flushed and could be handed to hardware: its dependencies are complete,
 * or it has none but the launch before it in an in-order queue, and that has arrived. So whatever a program
 * flushes in one go runs in one go. Limits: transfers other than buffer fills and copies take no engine time
 * and must not wait for user events between two launches, and a process that is killed with work queued stops
 * the engine.
 */
#include "tests/model/engine_file.h"
#include "tests/model/test_layer.h"

#include <pthread.h>
#include <sys/queue.h>

struct job {
	TAILQ_ENTRY(job) link;
	cl_command_queue queue;
	cl_event gate, done;
	struct job *previous; /* if it has not arrived, and this job arrives with it */
	bool open_ended;      /* it is the last command of an in-order queue */
	bool flushed, ready, follows_arrived;
	uint32_t ticket;
	int references;
};

TAILQ_HEAD(job_list, job);

static struct engine *engine;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct job_list waiting = TAILQ_HEAD_INITIALIZER(waiting), arrived = TAILQ_HEAD_INITIALIZER(arrived);

static void drop_locked(struct job *job)
{
	if (--job->references == 0)
		free(job);
}

static void admit_locked(void)
{
	for (struct job *job = TAILQ_FIRST(&waiting), *next; job; job = next) {
		next = TAILQ_NEXT(job, link);
		if (!job->flushed || !(job->ready || job->follows_arrived))
			continue;
		TAILQ_REMOVE(&waiting, job, link);
		TAILQ_INSERT_TAIL(&arrived, job, link);
		job->ticket = engine->next_ticket++;
		for (struct job *later = next; later; later = TAILQ_NEXT(later, link))
			if (later->previous == job) {
				later->previous = NULL;
				later->follows_arrived = true;
				break;
			}
		pthread_cond_broadcast(&changed);
	}
}

static void *serve(void *unused)
{
	(void)unused;
	for (;;) {
		pthread_mutex_lock(&lock);
		while (TAILQ_EMPTY(&arrived))
			pthread_cond_wait(&changed, &lock);
		struct job *job = TAILQ_FIRST(&arrived);
		pthread_mutex_unlock(&lock);

		engine_await_turn(engine, job->ticket);
		below.clSetUserEventStatus(job->gate, CL_COMPLETE);
		below.clWaitForEvents(1, &job->done);
		engine_end_turn(engine);
		below.clReleaseEvent(job->gate);
		below.clReleaseEvent(job->done);

		pthread_mutex_lock(&lock);
		TAILQ_REMOVE(&arrived, job, link);
		drop_locked(job);
		pthread_cond_broadcast(&changed);
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void on_ready(cl_event marker, cl_int status, void *data)
{
	(void)marker, (void)status;
	pthread_mutex_lock(&lock);
	((struct job *)data)->ready = true;
	admit_locked();
	drop_locked(data);
	pthread_mutex_unlock(&lock);
}

/* Returns the launch that was the queue's last command, and notes that it no longer is. */
static struct job *end_chain_locked(cl_command_queue queue, struct job_list *list)
{
	struct job *job;

	TAILQ_FOREACH (job, list, link)
		if (job->queue == queue && job->open_ended) {
			job->open_ended = false;
			return job;
		}
	return NULL;
}

static void add_job(cl_command_queue queue, cl_event marker, cl_event gate, cl_event done,
		    bool has_dependencies)
{
	struct job *job = malloc(sizeof(*job));
	cl_command_queue_properties flags = 0;

	if (!job)
		abort();
	below.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL);
	*job = (struct job){ .queue = queue, .gate = gate, .done = done, .references = 2 };
	job->open_ended = !(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);

	pthread_mutex_lock(&lock);
	struct job *previous = end_chain_locked(queue, &waiting);
	job->follows_arrived = end_chain_locked(queue, &arrived) && !has_dependencies;
	job->previous = has_dependencies ? NULL : previous;
	TAILQ_INSERT_TAIL(&waiting, job, link);
	pthread_mutex_unlock(&lock);
	below.clSetEventCallback(marker, CL_COMPLETE, on_ready, job);
}

static cl_int end_command(cl_int error, cl_command_queue queue, const cl_event waits[2], cl_event done,
			  cl_uint wait_count, cl_event *event)
{
	if (!error && event)
		below.clRetainEvent(*event = done);
	if (error)
		below.clReleaseEvent(waits[1]);
	else
		add_job(queue, waits[0], waits[1], done, wait_count > 0);
	below.clReleaseEvent(waits[0]);
	return error;
}

/* The body of a call whose command waits for the engine. */
#define ON_ENGINE(function, ...)                                                                             \
	cl_event waits[2], done = NULL;                                                                      \
	cl_int error = below.clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, &waits[0]);           \
	if (error)                                                                                           \
		return error;                                                                                \
	waits[1] = new_gate(queue);                                                                          \
	error = below.function(queue, __VA_ARGS__, 2, waits, &done);                                         \
	return end_command(error, queue, waits, done, wait_count, event)

static cl_int launch(LAUNCH_PARAMETERS)
{
	ON_ENGINE(clEnqueueNDRangeKernel, kernel, work_dim, offset, global, local);
}

static cl_int fill(FILL_PARAMETERS)
{
	ON_ENGINE(clEnqueueFillBuffer, buffer, pattern, pattern_size, at, size);
}

static cl_int copy(COPY_PARAMETERS)
{
	ON_ENGINE(clEnqueueCopyBuffer, from, to, from_at, to_at, size);
}

static cl_int marker(cl_command_queue queue, cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
	if (wait_count > 0) {
		pthread_mutex_lock(&lock);
		end_chain_locked(queue, &waiting);
		end_chain_locked(queue, &arrived);
		pthread_mutex_unlock(&lock);
	}
	return below.clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event);
}

/* With no queue, flushes them all. */
static cl_int flush(cl_command_queue queue)
{
	struct job *job;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH (job, &waiting, link)
		job->flushed |= !queue || job->queue == queue;
	admit_locked();
	pthread_mutex_unlock(&lock);
	return queue ? below.clFlush(queue) : CL_SUCCESS;
}

static cl_int finish(cl_command_queue queue)
{
	return flush(queue) ?: below.clFinish(queue);
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
	return flush(NULL) ?: below.clWaitForEvents(count, events);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t at, size_t size,
			  void *host, cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
	return flush(queue)
		       ?: below.clEnqueueReadBuffer(queue, buffer, blocking, at, size, host, wait_count,
						    wait_list, event);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
			      size_t *size_ret)
{
	if (name == CL_DEVICE_NAME)
		return answer_wrapped("engine model on ", "", device, name, size, value, size_ret);
	return below.clGetDeviceInfo(device, name, size, value, size_ret);
}

/* A program may exit as soon as its last launch is done, before its ticket has been passed on. */
static void drain(void)
{
	pthread_mutex_lock(&lock);
	while (!TAILQ_EMPTY(&arrived))
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
}

static cl_int release_queue(cl_command_queue queue)
{
	flush(queue);
	drain();
	return below.clReleaseCommandQueue(queue);
}

void test_layer_install(cl_icd_dispatch *table)
{
	pthread_t thread;

	engine = engine_open();
	if (pthread_create(&thread, NULL, serve, NULL) != 0)
		abort();
	atexit(drain);
	table->clEnqueueNDRangeKernel = launch;
	table->clEnqueueFillBuffer = fill;
	table->clEnqueueCopyBuffer = copy;
	table->clEnqueueMarkerWithWaitList = marker;
	table->clFlush = flush;
	table->clFinish = finish;
	table->clWaitForEvents = wait_for_events;
	table->clEnqueueReadBuffer = read_buffer;
	table->clReleaseCommandQueue = release_queue;
	table->clGetDeviceInfo = get_device_info;
}
