/* What the service's parts of the queue share. Every event ends in advance(), in queue.c. */
#pragma once

#include "base/comma_list.h"
#include "lib/bus/names.h"
#include "lib/queue/names.h"
#include "service/queue/jobdb.h"
#include "service/queue/placement.h"
#include "service/queue/queue.h"
#include "service/watchdog/watchdog.h"

#define STORE_PATH QUEUE_DIRECTORY "/queue.db"
#define DAMAGE_HINT "; see gpunice doctor"
/* Jobs that run during an upgrade have their files there, so the name stays. */
#define SPOOL_DIRECTORY QUEUE_DIRECTORY "/tickets"
#define GPU_LIST_SIZE (DEVICES_MAX * GPU_NAME_SIZE)
/* The condition of the index "ready". */
#define IS_READY "state = 'queued' AND paused = 0 AND deferred = 0"

/* A change of the store reaches the disk before anything outside depends on it. */
enum run_phase {
	RUN_RECORDED, /* its unit starts once the disk has that */
	RUN_LIVE,
	RUN_OVER,	 /* its unit is gone, and the store does not know yet */
	RUN_CLOSED,	 /* its spool file goes once the disk has its ending */
	RUN_BACKING_OFF, /* it could not start, so its user's other jobs wait a while too */
};

#define RUN_PIDS 64

struct seen_process {
	pid_t pid;
	int64_t time_ns; /* when it was last seen */
};

struct stalled_work {
	const struct watch *watch; /* of its GPU; NULL if there has been none */
	int64_t since_ns, seen_ns; /* it was in flight for at least that long */
	unsigned failed_kernels;   /* the run's, when it was first seen */
};

/* One attempt at a part. */
struct run {
	LIST_ENTRY(run) link;
	struct queue *queue;
	struct attempt attempt;
	uid_t uid;
	char name[64];
	char gpu[GPU_LIST_SIZE]; /* with commas; empty on a machine with none */
	int gpu_count;
	int64_t fraction, memory; /* of each */
	struct trial *trial;	  /* NULL unless it is being measured */
	char cgroup[128];	  /* ends with its unit's name */

	enum run_phase phase;
	uint64_t commit;
	int64_t due_ns; /* live: when to make sure that the service has seen it; backing off: until when */
	struct attempt_end end;
	bool start_failed;
	int64_t started_ns, over_ns; /* the first is 0 if an earlier service started it */

	/* For resets.c. */
	struct seen_process seen[RUN_PIDS];
	struct stalled_work stalled; /* the latest */
	struct stalled_work exposed; /* the latest that was in flight in a reset */
	unsigned failed_kernels;     /* of which the driver has failed a launch */
	bool was_named, was_sliced;

	struct run_usage usage, saved_usage; /* as this service has seen it, and what the store has of that */
	int64_t usage_saved_ns;
	int pause_lock; /* see spool.h */

	sd_bus_slot *call;
	bool wants_check, wants_stop, stop_sent;
	enum authority paused, unrecorded_pause;
	bool held;		 /* by its trial */
	enum authority hold_set; /* on its job */
};

struct gpu_memory {
	int64_t total; /* 0: not known */
	struct gpu gpu;
	bool was_read; /* a GPU that sleeps is not woken for it */
};

struct gathering {
	int64_t job; /* 0: none */
	uid_t uid;
};

struct queue {
	struct manager *manager;
	struct store store;
	const char *spool_directory;
	char boot[SD_ID128_STRING_MAX];
	int64_t boot_time_s; /* as the store has it, or 0 */
	struct timer timer, heartbeat;
	bool has_recovered, runs_are_stale, is_failing, may_have_deferred;
	LIST_HEAD(, run) runs;
	LIST_HEAD(, trial) trials;
	struct gathering gathering; /* see schedule.c */
	char *drained;		    /* the store's, with commas; may be NULL */
	sd_bus_slot *removals, *sleep_call;
	sd_bus_message *sleep_lock;

	struct helper disk_helper;
	struct task sync_task;
	uint64_t commits, syncing, synced;
	int64_t submitted_revision; /* the store's, when the task was last submitted */
	int sync_error;
	int64_t sync_again_ns; /* after a failure, or 0 */
	TAILQ_HEAD(, reply) replies;

	struct helper memory_helper;
	struct task memory_task;
	struct gpu_memory *memories;
	size_t memory_count;
};

/* queue.c */

void queue_advance_by(struct queue *queue, int64_t due_ns);

/* As store_commit(). After a change, queue_commit_change() also has it brought to the disk. */
bool queue_commit(struct queue *queue);
bool queue_commit_change(struct queue *queue);

/* Call it before times are read or written. */
void queue_follow_clock(struct queue *queue);

/* accounts.c: call these within a transaction. */

/* Takes the jobs of a uid away if it has become another user's. False while it is nobody's. */
bool account_check(struct queue *queue, uid_t uid);
void accounts_check_all(struct queue *queue);

/* methods.c */

int methods_start(struct queue *queue);

/* Sends the replies that waited for the disk. */
void methods_answer(struct queue *queue, int sync_error);

/* Tells those who wait, if the job has finished. */
void methods_announce(struct queue *queue, int64_t job);

/* run.c */

/* The columns that run_new() reads, from parts and jobs. */
#define RUN_COLUMNS "job, part, attempts, jobs.uid, gpu_memory, gpu_count, coalesce(name, program)"
#define RUN_COLUMN_COUNT 7

/* It is in no list, and has no GPU, yet. */
struct run *run_new(struct queue *queue, const struct query *row);
void run_add(struct run *run, const char *gpu, int64_t fraction);
void run_free(struct run *run);
void queue_notice_job(struct job *job);

static inline bool run_uses_gpu(const struct run *run)
{
	return run->phase <= RUN_LIVE;
}

/* NULL for a job that is not the queue's. */
struct run *run_of_job(const struct job *job);

/* NULL while the service has not seen its processes. */
struct job *run_job(const struct run *run);

/* Holds its job or lets it go, if the wish has changed. */
void run_update_hold(struct run *run);

/* Reads its job's GPU time and memory. The store gets them once a minute, or now if it is the last chance. */
void run_note_usage(struct run *run, bool is_last);

/* Takes over what an earlier service has started. */
void runs_recover(struct queue *queue);

/* Follows what users have paused and cancelled. */
void runs_reread(struct queue *queue);
void runs_conclude(struct queue *queue);

/*
 * For what the store could not take: cancels runs, or holds them until this is called with BY_NOBODY. Returns
 * whether there were any.
 */
bool runs_override(struct queue *queue, const struct selection *selection, bool cancel, enum authority pause);

/* resets.c */

/* For each heartbeat of a live run. */
void resets_watch(struct run *run);

/* For a process that leaves its job. The driver may yet be heard to name it. */
void resets_notice_leaving(struct run *run, const struct client *client);

/* Settles what resets have done to a run that is over. False while it is too early to tell. */
bool resets_conclude(struct run *run);

/* unit.c: makes the calls to systemd that are due. */
void units_advance(struct queue *queue);

/* spool.c */

struct spool_path {
	char text[192];
};

struct spool_path spool_path_of(const struct run *run);

/* Returns a descriptor, or negative errno. */
int spool_write(const struct run *run);
struct spool_progress spool_read_progress(const struct run *run);
void spool_show_pause(struct run *run);
void spool_remove_stale(const struct queue *queue);

/* pool.c */

struct pool {
	size_t count;
	struct gpu_load gpus[DEVICES_MAX];
	const char *names[DEVICES_MAX];
	int numbers[DEVICES_MAX]; /* their places in gpunice status */
	bool only_if_named[DEVICES_MAX];
	int user_limit, minute_of_day;
	bool has_gpu; /* if not, there is one entry with an empty name */
};

void pool_init(struct queue *queue);
void queue_notice_gpus(struct manager *manager);

/* With what the runs take of each. */
void pool_read(struct queue *queue, struct pool *ret);

/* Call it within a transaction. */
void pool_read_drained(struct queue *queue);

/* A GPU may have another number after a reboot. Returns --device with names in place of numbers, to be freed.
 */
char *pool_replace_numbers(const struct pool *pool, const char *device);

/* `device` is the job's option of that name, or NULL. */
bool pool_allows(const struct pool *pool, size_t index, const char *device);

/* Whether such a job could ever run here. If not, the cause is a phrase. */
bool pool_could_run(const struct pool *pool, const struct submission *submission,
		    char cause[SETTING_CAUSE_SIZE]);

/* needs.c */

#define NEEDS_COLUMNS "gpu_count, jobs.fraction, gpu_memory, hours, needs_gpu, device, program"

/* The texts are the row's. */
struct needs {
	int gpu_count;
	int64_t fraction, memory, hours;
	bool needs_gpu;
	const char *device, *program;
};

struct needs needs_read(const struct query *row, int first_column);
struct demand needs_demand(struct queue *queue, const struct pool *pool, uid_t uid,
			   const struct needs *needs);

/* Sets "waiting_for" in an array of a listing's jobs. Call it within a transaction. */
void needs_explain(struct queue *queue, json_object *jobs);

/* awake.c */
void awake_update(struct queue *queue);

/* schedule.c: makes runs for the jobs whose turn it is. */
void schedule(struct queue *queue);

/* trial.c: --gpu-fraction auto */

/* What a job of that program would take of a GPU now, or NOT_HERE. */
int64_t trial_fraction(struct queue *queue, uid_t uid, const char *program, const char *gpu);

/* For a run of such a job that has got its GPU. */
void trial_join(struct run *run, const char *program);
bool trial_is_on(const struct queue *queue, const char *gpu);
void trials_advance(struct queue *queue);
