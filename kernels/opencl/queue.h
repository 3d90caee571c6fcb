/* The program's command queues. */
#pragma once

#include "kernels/core/pacer.h"
#include "kernels/opencl/device.h"
#include "kernels/opencl/local_size.h"

#include <sys/queue.h>

TAILQ_HEAD(launch_list, launch);

struct queue {
	struct object object;
	cl_command_queue handle;
	cl_context context;
	cl_device_id device_handle;
	struct device *device;
	cl_uint compute_units;
	bool out_of_order;
	bool profiled;
	bool hides_profiling;		 /* we turned profiling on, and the program did not */
	cl_queue_properties *properties; /* as the program gave them */
	size_t properties_size;

	_Atomic bool flushed_by_us;
	_Atomic unsigned gated_launches;
	_Atomic unsigned blocking_calls; /* that are in the driver without the enqueue_lock */
	struct page_kernel *_Atomic last_untracked;

	/* See hold.h. Commands are numbered from 1. */
	_Atomic uint64_t commands, first_held_command;
	_Atomic unsigned room_doublings;
	_Atomic bool waits_for_events;

	/* A gated launch is two commands, and no other thread's may come between them. */
	pthread_mutex_t enqueue_lock;
	pthread_t first_thread;
	bool used, shared_by_threads, out_of_patience;
	_Atomic cl_command_queue slice_queue;
	cl_mem idle_buffer;
	struct local_sizes local_sizes;
	int64_t untracked_ns;

	/* Under core_lock. */
	LIST_ENTRY(queue) link;
	struct launch *closed_gate; /* the latest, if later launches may ride on it */
	struct launch_list closed;  /* the launches whose gates are, where hold.h cares */
	_Atomic int64_t backlog_ns; /* its part of the device's */
	cl_int failure;		    /* of a slice in this context */
	bool failure_told;	    /* by a blocking call on this very queue */

	/* The worker's. */
	struct launch_list pending;
	TAILQ_ENTRY(queue) pending_link;
	struct lane lane;
	int64_t next_full_scan_ns;
	int64_t first_failure_ns; /* of a run of failed dependencies */
};

cl_command_queue queue_create_with_properties(cl_context context, cl_device_id device,
					      const cl_queue_properties *properties, cl_int *error_ret);

/* Makes the private queue for middle slices. The caller holds the enqueue_lock. */
bool queue_open_slice_queue(struct queue *queue);

/* For the worker, after a slice has failed: rusticl then fails every later command of that queue. */
void queue_renew_slice_queue(struct queue *queue);

/* Takes the enqueue_lock, and notes whether several threads use the queue. */
void queue_lock(struct queue *queue);

/* Whether a driver could move this queue's buffers to another GPU between two slices. */
bool queue_shares_context_across_gpus(const struct queue *queue);

/*
 * Like a fault on a real GPU, a failed slice concerns the whole context: its waits, events and callbacks
 * give an error. The layer answers for this itself, since runtimes crash or hang when a gate is failed.
 */
void queue_note_failed_slice(const struct queue *queue, cl_int error);

/* The error for the queue's events. It lasts until queue_tell_failure() has given it, and then a launch
 * follows. */
cl_int queue_failure(const struct queue *queue);

/* The same, for a blocking call on the queue to return. */
cl_int queue_tell_failure(struct queue *queue);
bool queue_any_slice_failed(void);
