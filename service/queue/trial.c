/*
 * --gpu-fraction auto. The first jobs of a program on a GPU make a trial, which has that GPU to itself and
 * runs as many of them as the search asks for. Its answer is kept in the store.
 */
#include "lib/tune/search.h"
#include "service/jobs/log.h"
#include "service/queue/private.h"

#define COUNT_LIMIT 8
#define SAME_PROGRAM "jobs.uid = ?1 AND jobs.fraction = 0 AND program = :program"

struct trial {
	LIST_ENTRY(trial) link;
	struct queue *queue;
	uid_t uid;
	char gpu[GPU_NAME_SIZE];
	struct search search;
	int64_t stepped_ns;
	unsigned supply; /* not 0: there were no more jobs than this, so a larger count may be better */
	char program[];
};

static size_t count_runs(const struct trial *trial)
{
	const struct run *run;
	size_t count = 0;

	LIST_FOREACH (run, &trial->queue->runs, link)
		count += run->trial == trial && run_uses_gpu(run);
	return count;
}

static struct trial *find_trial(const struct queue *queue, uid_t uid, const char *program, const char *gpu)
{
	struct trial *trial;

	LIST_FOREACH (trial, &queue->trials, link)
		if (trial->uid == uid && strcmp(trial->gpu, gpu) == 0 && strcmp(trial->program, program) == 0)
			break;
	return trial;
}

bool trial_is_on(const struct queue *queue, const char *gpu)
{
	const struct trial *trial;

	LIST_FOREACH (trial, &queue->trials, link)
		if (strcmp(trial->gpu, gpu) == 0 && count_runs(trial) > 0)
			return true;
	return false;
}

static int64_t remembered_count(struct store *store, uid_t uid, const char *program, const char *gpu)
{
	return EXECUTE_WITH(store,
			    "SELECT count FROM counts WHERE (uid, program, gpu) = (?1, :program, :gpu)",
			    TEXTS(program, gpu), uid);
}

int64_t trial_fraction(struct queue *queue, uid_t uid, const char *program, const char *gpu)
{
	const struct trial *trial = find_trial(queue, uid, program, gpu);
	const size_t runs = trial ? count_runs(trial) : 0;

	if (runs > 0)
		return runs < trial->search.wanted ? 0 : NOT_HERE;
	return SHARE_FULL / (remembered_count(&queue->store, uid, program, gpu) ?: 1);
}

static void begin_search(struct trial *trial)
{
	const char *window = getenv("GPUNICE_SEARCH_WINDOW");
	int64_t window_ns = SEARCH_WINDOW_NS;

	if (window)
		parse_duration(window, &window_ns);
	search_init(&trial->search, COUNT_LIMIT, window_ns);
	trial->supply = 0;
}

/* Shows a count with the program's unfinished jobs. With no remark it is an old one, and replaces none. */
static void say_found(struct store *store, uid_t uid, const char *program, const char *gpu, int64_t count,
		      const char *remark)
{
	char text[256];

	snprintf(text, sizeof(text), "%d at once%s%s, %s", (int)count, *gpu ? " on " : "", gpu,
		 remark ?: "as found before");
	EXECUTE_WITH(store,
		     "UPDATE jobs SET found = ?3 WHERE (?2 OR found IS NULL) AND " SAME_PROGRAM
		     " AND id IN (SELECT job FROM parts INDEXED BY unfinished WHERE ended IS NULL)",
		     TEXTS(text, program), uid, remark != NULL);
}

void trial_join(struct run *run, const char *program)
{
	struct queue *queue = run->queue;
	struct trial *trial = find_trial(queue, run->uid, program, run->gpu);

	store_begin(&queue->store);
	const int64_t count = remembered_count(&queue->store, run->uid, program, run->gpu);
	if (count && EXECUTE(&queue->store, "SELECT found IS NULL FROM jobs WHERE id = ?1", run->attempt.job))
		say_found(&queue->store, run->uid, program, run->gpu, count, NULL);
	queue_commit(queue);
	if (!count && !trial && (trial = calloc(1, sizeof(*trial) + strlen(program) + 1))) {
		trial->queue = queue;
		trial->uid = run->uid;
		memcpy(trial->gpu, run->gpu, sizeof(trial->gpu));
		memcpy(trial->program, program, strlen(program));
		begin_search(trial);
		LIST_INSERT_HEAD(&queue->trials, trial, link);
	}
	run->trial = trial;
}

static void end_trial(struct trial *trial, unsigned count)
{
	struct run *run;

	LIST_FOREACH (run, &trial->queue->runs, link)
		if (run->trial == trial) {
			run->trial = NULL;
			run->fraction = SHARE_FULL / count;
			run->held = false;
			run_update_hold(run);
		}
	LIST_REMOVE(trial, link);
	free(trial);
}

/* Returns whether the answer is there for good. */
static bool report(struct trial *trial)
{
	const struct search *search = &trial->search;
	const bool is_final = search->state == SEARCH_FOUND && search->wanted != trial->supply;
	const unsigned count = search->state == SEARCH_FOUND ? search->wanted : 1;
	struct store *store = &trial->queue->store;
	char remark[128] = "since the layer counts no work of it";

	if (search->state == SEARCH_FOUND)
		snprintf(remark, sizeof(remark), "with %.2f times the throughput of one%s%s",
			 search_rate(search, count) / MAX(search_rate(search, 1), 1e-9),
			 search->wanted == search->task_limit ? "; more would cost frames" : "",
			 is_final ? "" : "; there were no more jobs to try");
	store_begin(store);
	say_found(store, trial->uid, trial->program, trial->gpu, count, remark);
	if (is_final)
		EXECUTE_WITH(store,
			     "REPLACE INTO counts (uid, count, program, gpu) VALUES (?1, ?2, :program, :gpu)",
			     TEXTS(trial->program, trial->gpu), trial->uid, count);
	log_event(LOG_INFO, "job-count-found", ABOUT_GPU(*trial->gpu ? trial->gpu : NULL),
		  "User %u's jobs of %s run %u at once, %s", trial->uid, basename(trial->program), count,
		  remark);
	return queue_commit_change(trial->queue) && is_final;
}

/* The GPU memory that the next job of the program asks for, or -1 if none is ready. */
static int64_t next_demand(const struct trial *trial)
{
	struct store *store = &trial->queue->store;

	store_begin(store);
	const int64_t found =
		EXECUTE_WITH(store,
			     "SELECT gpu_memory + 1 FROM parts INDEXED BY ready JOIN jobs ON id = job WHERE "
			     "parts.uid = ?1 AND " IS_READY " AND " SAME_PROGRAM,
			     TEXTS(trial->program), trial->uid);
	queue_commit(trial->queue);
	return found - 1;
}

static void limit_to_what_can_run(struct trial *trial, unsigned runs)
{
	const int64_t memory = next_demand(trial);
	struct pool pool;

	if (memory < 0) {
		trial->supply = runs;
		search_lower_limit(&trial->search, runs);
		return;
	}
	pool_read(trial->queue, &pool);
	for (size_t i = 0; i < pool.count; i++)
		if (strcmp(pool.names[i], trial->gpu) == 0 &&
		    !gpu_could_hold(&pool.gpus[i], pool.gpus[i].memory_used + memory))
			search_lower_limit(&trial->search, runs);
}

static void step(struct trial *trial, size_t runs)
{
	struct search_job jobs[SEARCH_JOBS_MAX];
	bool is_disturbed = false;
	size_t count = 0;
	struct run *run;

	LIST_FOREACH (run, &trial->queue->runs, link) {
		struct job *job = run->trial == trial ? run_job(run) : NULL;

		if (!job || !job->page || count == SEARCH_JOBS_MAX)
			continue;
		job->tuned_until_ns = now_ns() + NS_PER_S;
		is_disturbed |=
			job->yield.share < SHARE_FULL || job_is_held(job) || (job->paused && !run->held);
		jobs[count++] = (struct search_job){ job->page_inode, job_finished_items(job, NULL),
						     run->held, job_task_limit(job) };
	}
	if (is_disturbed)
		search_interrupt(&trial->search);
	else
		search_step(&trial->search, jobs, count, now_ns());
	if (trial->search.state == SEARCH_GOING && runs < trial->search.wanted)
		limit_to_what_can_run(trial, runs);

	size_t index = 0;
	LIST_FOREACH (run, &trial->queue->runs, link)
		if (run->trial == trial && count > 0 && run_job(run)) {
			run->held = !is_disturbed && trial->search.state == SEARCH_GOING &&
				    search_holds(&trial->search, index++, count);
			run_update_hold(run);
		}
}

static void advance(struct trial *trial)
{
	const size_t runs = count_runs(trial);

	if (runs == 0) {
		search_interrupt(&trial->search);
		if (next_demand(trial) < 0)
			end_trial(trial, 1);
		return;
	}
	if (trial->search.state == SEARCH_FOUND && next_demand(trial) >= 0)
		begin_search(trial);
	if (trial->search.state != SEARCH_GOING)
		return;
	if (now_ns() >= trial->stepped_ns + SEARCH_STEP_NS) {
		trial->stepped_ns = now_ns();
		step(trial, runs);
	}
	queue_advance_by(trial->queue, trial->stepped_ns + SEARCH_STEP_NS);
	if (trial->search.state != SEARCH_GOING && report(trial))
		end_trial(trial, trial->search.wanted);
}

void trials_advance(struct queue *queue)
{
	for (struct trial *trial = LIST_FIRST(&queue->trials), *next; trial; trial = next) {
		next = LIST_NEXT(trial, link);
		advance(trial);
	}
}
