#include "service/jobs/log.h"
#include "service/queue/private.h"

#include <sys/stat.h>

#define DISK_TIMEOUT_NS (60 * NS_PER_S)
#define STORE_RETRY_NS (2 * NS_PER_S)

void queue_advance_by(struct queue *queue, int64_t due_ns)
{
	timer_set_by(&queue->timer, due_ns);
}

static void report_store(struct queue *queue)
{
	struct store *store = &queue->store;

	if (store->was_replaced)
		log_event(LOG_WARNING, "queue-replaced", NO_SUBJECT,
			  "%s is new or was put back, and lacks jobs that it had; ids go on from %" PRId64,
			  store->path, store->mark.last_id + 1);
	store->was_replaced = false;
	if (*store->failure && !queue->is_failing)
		log_event(LOG_ERR, "queue-storage-failed", NO_SUBJECT, "The queue has to wait: %s%s",
			  store->failure, store->is_damaged ? DAMAGE_HINT : "");
	queue->is_failing |= *store->failure != '\0';
}

static void sync_changes(struct queue *queue)
{
	queue->is_failing = false;
	queue->submitted_revision = queue->store.mark.revision;
	queue->commits++;
	task_submit(&queue->sync_task);
}

bool queue_commit(struct queue *queue)
{
	const bool is_done = store_commit(&queue->store);

	report_store(queue);
	if (is_done && queue->store.mark.revision != queue->submitted_revision)
		sync_changes(queue);
	if (!is_done && !queue->store.is_damaged)
		queue_advance_by(queue, now_ns() + STORE_RETRY_NS);
	return is_done;
}

bool queue_commit_change(struct queue *queue)
{
	const uint64_t before = queue->commits;
	const bool is_done = queue_commit(queue);

	if (is_done && queue->commits == before)
		sync_changes(queue);
	return is_done;
}

void queue_follow_clock(struct queue *queue)
{
	const int64_t now_s = time(NULL);
	struct timespec up;

	clock_gettime(CLOCK_BOOTTIME, &up);
	if (llabs(now_s - up.tv_sec - queue->boot_time_s) < CLOCK_JUMP_S)
		return;
	store_begin(&queue->store);
	jobdb_follow_clock(&queue->store, queue->boot, now_s - up.tv_sec, now_s);
	if (queue_commit(queue))
		queue->boot_time_s = now_s - up.tv_sec;
}

struct sync {
	struct store_mark mark;
	int error;
};

static void prepare_sync(void *owner, void *shared)
{
	struct queue *queue = owner;

	*(struct sync *)shared = (struct sync){ .mark = queue->store.mark };
	queue->syncing = queue->commits;
}

static void run_sync(void *shared)
{
	struct sync *sync = shared;

	sync->error = store_sync(STORE_PATH, QUEUE_MARK_PATH, sync->mark);
}

static void advance(void *owner)
{
	struct queue *queue = owner;

	if (now_ns() < queue->sync_again_ns)
		queue_advance_by(queue, queue->sync_again_ns);
	else if (queue->sync_again_ns && !task_is_pending(&queue->sync_task))
		task_submit(&queue->sync_task);
	queue_follow_clock(queue);
	if (!queue->has_recovered)
		runs_recover(queue);
	if (!queue->has_recovered)
		return;
	if (queue->runs_are_stale)
		runs_reread(queue);
	runs_conclude(queue);
	trials_advance(queue);
	schedule(queue);
	units_advance(queue);
	awake_update(queue);
}

static void beat(void *owner)
{
	struct queue *queue = owner;
	struct run *run;

	LIST_FOREACH (run, &queue->runs, link) {
		if (run->phase != RUN_LIVE)
			continue;
		resets_watch(run);
		run_note_usage(run, false);
		spool_show_pause(run);
		timer_set_by(&queue->heartbeat, now_ns() + HEARTBEAT_NS);
	}
	awake_update(queue);
}

static void finish_sync(void *owner, const void *shared)
{
	struct queue *queue = owner;
	const int error = shared ? ((const struct sync *)shared)->error : -ETIMEDOUT;

	if (error < 0 && !queue->sync_error)
		log_event(LOG_ERR, "queue-storage-failed", NO_SUBJECT, "Cannot bring %s to the disk: %s",
			  STORE_PATH, strerror(-error));
	if (error == 0) {
		queue->synced = queue->syncing;
		store_scrub(&queue->store);
	}
	queue->sync_error = error;
	queue->sync_again_ns = error < 0 || queue->store.needs_scrubbing ? now_ns() + STORE_RETRY_NS : 0;
	methods_answer(queue, error);
	queue_advance_by(queue, now_ns());
}

int queue_start(struct manager *manager)
{
	static const struct task_type sync = { prepare_sync, run_sync, finish_sync };
	struct queue *queue = manager->parts[FEATURE_QUEUE] = malloc(sizeof(*queue));
	sd_id128_t boot;

	if (!queue)
		return -ENOMEM;
	*queue = (struct queue){
		.manager = manager,
		.store = { .path = STORE_PATH, .mark_path = QUEUE_MARK_PATH },
		.spool_directory = SPOOL_DIRECTORY,
		.heartbeat = timer_make(manager->event, beat, queue),
		.may_have_deferred = true,
		.timer = timer_make(manager->event, advance, queue),
		.sync_task = { .type = &sync, .owner = queue, .helper = &queue->disk_helper },
	};
	const int error = sd_id128_get_boot(&boot);
	if (error < 0)
		return error;
	sd_id128_to_string(boot, queue->boot);
	TAILQ_INIT(&queue->replies);
	helper_init(&queue->disk_helper, manager->event, DISK_TIMEOUT_NS);
	pool_init(queue);
	queue_notice_gpus(manager);
	/* Without its store the queue says so at each request, and the rest of the service goes on. */
	mkdir(QUEUE_DIRECTORY, 0700);
	runs_recover(queue);
	return methods_start(queue);
}

void queue_stop(struct manager *manager)
{
	struct run *run;

	LIST_FOREACH (run, &queue_of(manager)->runs, link)
		if (run->phase <= RUN_OVER)
			run_note_usage(run, true);
	helper_close(&queue_of(manager)->disk_helper);
	store_close(&queue_of(manager)->store);
}

json_object *queue_describe_health(struct manager *manager)
{
	struct store *store = &queue_of(manager)->store;
	json_object *object = json_object_new_object();

	store_begin(store);
	store_fail(store, queue_of(manager)->sync_error);
	store_require_room(store, 0);
	store_roll_back(store);
	const char *trouble = store->is_damaged ? "damaged" : "failing";
	json_put_text(object, "state", *store->failure ? trouble : "ok");
	json_put_text(object, "reason", *store->failure ? store->failure : NULL);
	return object;
}

static void notice_leaving(const struct client *client)
{
	struct run *run = run_of_job(client->job);

	if (!run)
		return;
	resets_notice_leaving(run, client);
	run_note_usage(run, false);
}

static void notice_policy(struct manager *manager)
{
	if (queue_of(manager))
		queue_advance_by(queue_of(manager), now_ns());
}

const struct hooks queue_hooks = {
	.policy_changed = notice_policy,
	.devices_changed = queue_notice_gpus,
	.job_added = queue_notice_job,
	.client_leaving = notice_leaving,
};
