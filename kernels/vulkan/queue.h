/*
 * A queue: the submissions that it holds, and its runs on the device. The program's thread may send
 * on it while it holds nothing, and the worker while it does.
 */
#pragma once

#include "kernels/core/sizing.h"
#include "kernels/vulkan/gpu.h"
#include "kernels/vulkan/submission.h"

/* A batch with a timer's fence. */
struct run {
	const struct timer *timer;
	struct submission *submission; /* held */
	const struct entry *entries;
	unsigned entry_count;
	struct cut *cut;
	struct page_kernel *counters; /* to blame for a failure */
	int64_t backlog_ns;	      /* what the device has less to do once it ends */

	/* For one that went past the pacer. */
	bool is_direct, has_stamps;
	const char *name; /* lasts as long as the page */
	int64_t estimate_ns;
	int64_t running_ns, last_seen_ns; /* when it was first and last seen to be the oldest */
};

struct queue {
	struct object object;
	struct device *device;
	VkQueue handle;
	uint32_t family, timestamp_bits;
	bool is_paced, has_timers;
	pthread_mutex_t lock; /* for the program's calls, against the worker's look at untracked work */

	STAILQ_HEAD(, submission) held; /* under core_lock */
	uint64_t released;		/* likewise */
	_Atomic unsigned held_count;
	struct lane lane;

	/* A ring, as batches end in order. The sender adds to it, and the worker takes from it. */
	struct timers timers;
	struct run runs[TIMERS];
	_Atomic unsigned runs_sent, runs_done;

	/* Work that was sent since the last run. */
	int64_t untracked_ns; /* under core_lock */
	_Atomic int64_t last_untracked_ns;
	const char *_Atomic last_untracked_name;
};

/* Broadcast, with core_lock, when a queue holds one less or a device is lost. */
extern pthread_cond_t queues_moved;

/* Sleeps on that, with core_lock. False once the deadline has passed. */
bool queues_await_move(int64_t deadline_ns);

void queue_hold(struct queue *queue, struct submission *submission);

/* For the worker, once the oldest held submission has been sent or given up. */
void queue_release(struct queue *queue);

/* Sleeps until it holds nothing, or the device is lost. On hurrying, see semaphore.h. */
void queue_drain(struct queue *queue, bool may_hurry);

/* Around any other call of the program's on it. */
void queue_enter(struct queue *queue);
void queue_leave(struct queue *queue);

/* For work that goes with no fence of ours, so that the worker still notices if it hangs. */
void queue_note_untracked(struct queue *queue, const char *name, int64_t now_ns);

/* The timer of the next run, if there is room for one. */
bool queue_has_room(const struct queue *queue);
const struct timer *queue_next_timer(const struct queue *queue);

/* Sends the portion, and adds a copy of `run` to the ring. */
VkResult queue_send_run(struct queue *queue, struct run run, struct portion portion);

/* For the worker. The oldest run, or NULL; its state; and its end. */
struct run *queue_oldest_run(struct queue *queue);
enum piece_state run_poll(const struct run *run);
struct span run_read_times(const struct run *run);
void queue_end_oldest_run(struct queue *queue);

/* From now on nothing is sent, and every wait fails. Given counters, it tells the user. */
void device_lose(struct device *device, VkResult error, struct page_kernel *counters);

/* Whether the pacer has work of it that is still to be sent. Needs core_lock. */
bool device_is_being_paced(const struct device *device);
