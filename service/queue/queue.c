#include "service/daemon/log.h"
#include "service/queue/private.h"

#include <errno.h>
#include <sys/stat.h>

#define DISK_PATIENCE_NS (60 * NS_PER_S)
#define STORE_RETRY_NS (2 * NS_PER_S)

void queue_advance_by(struct queue *queue, int64_t due_ns)
{
	timer_set_by(&queue->timer, due_ns);
}

bool queue_commit(struct queue *queue)
{
	if (store_commit(&queue->store))
		return true;
	if (!queue->is_failing)
		log_event(LOG_ERR, "queue-storage-failed", NO_SUBJECT, "The queue has to wait: %s",
			  queue->store.failure);
	queue->is_failing = true;
	queue_advance_by(queue, now_ns() + STORE_RETRY_NS);
	return false;
}

bool queue_commit_change(struct queue *queue)
{
	if (!queue_commit(queue))
		return false;
	queue->is_failing = false;
	queue->commits++;
	task_submit(&queue->sync_task);
	return true;
}

static void prepare_sync(void *owner, void *shared)
{
	struct queue *queue = owner;

	(void)shared;
	queue->syncing = queue->commits;
}

static void run_sync(void *shared)
{
	*(int *)shared = store_sync(STORE_PATH);
}

static void advance(void *owner)
{
	struct queue *queue = owner;

	if (now_ns() < queue->sync_again_ns)
		queue_advance_by(queue, queue->sync_again_ns);
	else if (queue->sync_again_ns && !task_is_pending(&queue->sync_task))
		task_submit(&queue->sync_task);
	if (!queue->has_recovered)
		runs_recover(queue);
	if (!queue->has_recovered)
		return;
	if (queue->has_news_for_runs)
		runs_reread(queue);
	runs_conclude(queue);
	trials_advance(queue);
	schedule(queue);
	units_advance(queue);
}

static void finish_sync(void *owner, const void *shared)
{
	struct queue *queue = owner;
	const int error = shared ? *(const int *)shared : -ETIMEDOUT;

	if (error < 0 && !queue->sync_again_ns)
		log_event(LOG_ERR, "queue-storage-failed", NO_SUBJECT, "Cannot bring %s to the disk: %s",
			  STORE_PATH, strerror(-error));
	if (error == 0)
		queue->synced = queue->syncing;
	queue->sync_again_ns = error < 0 ? now_ns() + STORE_RETRY_NS : 0;
	methods_answer(queue, error);
	queue_advance_by(queue, now_ns());
}

int queue_start(struct manager *manager)
{
	static const struct task_type sync = { prepare_sync, run_sync, finish_sync };
	struct queue *queue = manager->queue = malloc(sizeof(*queue));
	sd_id128_t boot;

	if (!queue)
		return -ENOMEM;
	*queue = (struct queue){
		.manager = manager,
		.store.path = STORE_PATH,
		.timer = timer_make(manager->event, advance, queue),
		.sync_task = { .type = &sync, .owner = queue, .helper = &queue->disk_helper },
	};
	const int error = sd_id128_get_boot(&boot);
	if (error < 0)
		return error;
	sd_id128_to_string(boot, queue->boot);
	TAILQ_INIT(&queue->replies);
	helper_init(&queue->disk_helper, manager->event, DISK_PATIENCE_NS);
	places_init(queue);
	queue_notice_gpus(manager);
	/* Without its store the queue says so at each request, and the rest of the service goes on. */
	mkdir(QUEUE_DIRECTORY, 0700);
	runs_recover(queue);
	return methods_start(queue);
}
