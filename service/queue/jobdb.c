#include "service/queue/jobdb.h"

#include "lib/queue/ranges.h"
#include "service/queue/dependencies.h"

#define SELECTED "job = ?1 AND part BETWEEN ?2 AND ?3 AND (part - ?2) % ?4 = 0"

bool jobdb_find_owner(struct store *store, int64_t job, uid_t *ret)
{
	AUTO_QUERY struct query query =
		QUERY(store, "SELECT iif(disowned, 0, uid) FROM jobs WHERE id = ?1", job);

	if (!query_next(&query))
		return false;
	*ret = query_number(&query, 0);
	return true;
}

bool jobdb_is_finished(struct store *store, int64_t job)
{
	return !EXECUTE(store, "SELECT 1 FROM parts INDEXED BY unfinished WHERE job = ?1 AND ended IS NULL",
			job);
}

static int64_t add_job(struct store *store, const struct new_job *job, int64_t now_s)
{
	const struct submission *asked = job->submission;
	const char *const *options = asked->options;
	const bool needs_no_quotes = job->quoted_command && strcmp(job->quoted_command, job->command) == 0;

	EXECUTE_WITH(
		store,
		"INSERT INTO jobs (uid, after, retries, fraction, gpu_memory, needs_gpu, submitted, bytes, runs_once,"
		" gpu_count, time_limit_ns, hours, name, command, quoted, program, array, device)"
		" VALUES (?1, nullif(?2, 0), ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, nullif(?11, 0), ?12,"
		" :name, :command, :quoted, :program, :array, :device)",
		TEXTS(options[SUBMIT_NAME], job->command, needs_no_quotes ? "" : job->quoted_command,
		      options[SUBMIT_PROGRAM] ?: job->command, options[SUBMIT_ARRAY], options[SUBMIT_DEVICE]),
		job->uid, asked->after[0], asked->retries, asked->fraction,
		asked->settings.values[SETTING_GPU_MEMORY_MAX], job->needs_gpu, now_s, job->size,
		options[SUBMIT_RETRIES] && asked->retries == 0, asked->gpu_count, asked->time_limit_ns,
		asked->settings.values[SETTING_HOURS] ?: asked->rule_hours);

	const int64_t id = EXECUTE(store, "SELECT last_insert_rowid()");
	struct query query = QUERY(store, "INSERT INTO entries (job, data) VALUES (?1, ?2)", id);
	query_bind_bytes(&query, 2, job->entries, job->size);
	query_finish(&query);
	for (size_t i = 0; i < asked->after_count; i++)
		EXECUTE(store, "INSERT INTO dependencies (job, needs) VALUES (?1, ?2)", id, asked->after[i]);
	return id;
}

static int64_t add_parts(struct store *store, const struct new_job *job, int64_t id, enum part_state state)
{
	AUTO_QUERY struct query query = QUERY_WITH(
		store, "INSERT OR IGNORE INTO parts (job, uid, part, state) VALUES (?1, ?2, ?3, :state)",
		TEXTS(part_state_names[state]), id, job->uid, 0);
	const char *text = job->submission->options[SUBMIT_ARRAY] ?: "0";

	for (struct range range; ranges_next(&text, &range);)
		for (int64_t i = 0; i < range_count(&range); i++) {
			query_bind_number(&query, 3, range.first + i * range.step);
			query_next(&query);
		}
	return EXECUTE(store, "SELECT count(*) FROM parts WHERE job = ?1", id);
}

/* Each takes time whenever a job ends. */
static int64_t counted_as_parts(size_t dependencies)
{
	return dependencies > 0 ? (int64_t)dependencies - 1 : 0;
}

const char *jobdb_add(struct store *store, const struct new_job *job, int64_t now_s, int64_t *ret_id)
{
	uid_t owner;

	for (size_t i = 0; i < job->submission->after_count; i++)
		if (!jobdb_find_owner(store, job->submission->after[i], &owner))
			return "a job that it is to come after is not in the queue; see gpunice queue";
	*ret_id = add_job(store, job, now_s);

	const enum part_state state = dependencies_judge(store, *ret_id);
	if (state == PART_SKIPPED)
		return "a job that it is to come after did not succeed; retry that first";
	EXECUTE(store,
		"INSERT INTO users (uid, parts, bytes) VALUES (?1, ?2, ?3)"
		" ON CONFLICT DO UPDATE SET parts = parts + ?2, bytes = bytes + ?3",
		job->uid,
		add_parts(store, job, *ret_id, state) + counted_as_parts(job->submission->after_count),
		job->size);
	if (EXECUTE(store, "SELECT parts FROM users WHERE uid = ?1", job->uid) > PARTS_PER_USER)
		return "a user may have 20000 jobs and parts of arrays; gpunice clean forgets finished ones";
	if (EXECUTE(store, "SELECT bytes FROM users WHERE uid = ?1", job->uid) > BYTES_PER_USER)
		return "a user's jobs may have 256M of arguments and environment; gpunice clean forgets "
		       "finished ones";
	return NULL;
}

/* Runs a statement on SELECTED, with a value for ?5, and adds up its results. */
static int64_t for_selected(struct store *store, const struct selection *selection, const char *sql,
			    int64_t value)
{
	const char *text = *selection->parts ? selection->parts : "0-999999";
	int64_t sum = 0;

	for (struct range range; ranges_next(&text, &range);)
		sum += EXECUTE(store, sql, selection->job, range.first, range.last, range.step, value);
	return sum;
}

static const char *check_parts(struct store *store, const struct selection *selection)
{
	const char *text = selection->parts;

	if (*text && !EXECUTE(store, "SELECT array IS NOT NULL FROM jobs WHERE id = ?1", selection->job))
		return "it is no array, so it has no parts to name";
	/* A range may span an array's gaps. */
	for (struct range range; ranges_next(&text, &range);)
		if (!EXECUTE(
			    store,
			    "SELECT count(*) = 1 + (?2 != ?3) FROM parts WHERE job = ?1 AND part IN (?2, ?3)",
			    selection->job, range.first,
			    range.first + (range_count(&range) - 1) * range.step))
			return "it lacks some of those parts";
	return NULL;
}

static const char *refuse_if_none(int64_t count)
{
	return count ? NULL : "it has finished already";
}

const char *jobdb_cancel(struct store *store, const struct selection *selection)
{
	const char *refusal = check_parts(store, selection);
	const int64_t count = for_selected(
		store, selection,
		"UPDATE parts SET cancelling = (state = 'running'), ended = iif(state = 'running', NULL, ?5),"
		" state = iif(state = 'running', state, 'cancelled'), paused = 0, deferred = 0,"
		" exit_status = NULL, reason = NULL"
		" WHERE " SELECTED " AND ended IS NULL",
		selection->now_s);

	dependencies_settle(store, selection->job, selection->now_s);
	return refusal ?: refuse_if_none(count);
}

const char *jobdb_retry(struct store *store, const struct selection *selection)
{
	const char *refusal = check_parts(store, selection);
	const enum part_state state = dependencies_judge(store, selection->job);

	if (refusal)
		return refusal;
	if (EXECUTE(store, "SELECT disowned FROM jobs WHERE id = ?1", selection->job))
		return "its owner has been deleted";
	if (EXECUTE(store, "SELECT 1 FROM dependencies WHERE job = ?1 AND lost", selection->job))
		return "a job that it comes after did not succeed, and has been cleaned away; submit it anew";
	if (state == PART_SKIPPED)
		return "a job that it comes after did not succeed; retry that instead";
	if (!for_selected(
		    store, selection,
		    "UPDATE parts SET state = 'waiting', ended = NULL, exit_status = NULL, reason = NULL,"
		    " paused = 0, retries_used = 0, resets_caused = 0, resets_suffered = 0"
		    " WHERE " SELECTED " AND ended IS NOT NULL AND (state != 'done' OR ?5)",
		    *selection->parts != '\0'))
		return !*selection->parts && jobdb_is_finished(store, selection->job)
			       ? "it has succeeded, so there is nothing to retry"
			       : "it has not finished, and nothing of it has failed";
	if (state == PART_QUEUED)
		EXECUTE(store, "UPDATE parts SET state = 'queued' WHERE job = ?1 AND state = 'waiting'",
			selection->job);
	EXECUTE(store, "UPDATE jobs SET reported = 0 WHERE id = ?1", selection->job);
	dependencies_settle(store, selection->job, selection->now_s);
	return NULL;
}

const char *jobdb_pause(struct store *store, const struct selection *selection)
{
	const char *refusal = check_parts(store, selection);
	const int64_t count = for_selected(store, selection,
					   "UPDATE parts SET paused = max(paused, ?5) WHERE " SELECTED
					   " AND ended IS NULL AND NOT cancelling",
					   selection->authority);

	return refusal ?: refuse_if_none(count);
}

const char *jobdb_resume(struct store *store, const struct selection *selection)
{
	const char *refusal = check_parts(store, selection);

	if (for_selected(store, selection, "SELECT 1 FROM parts WHERE " SELECTED " AND paused > ?5",
			 selection->authority))
		return "an administrator has paused it";
	const int64_t count = for_selected(
		store, selection, "UPDATE parts SET paused = ?5 WHERE " SELECTED " AND ended IS NULL", 0);
	return refusal ?: refuse_if_none(count);
}

const char *jobdb_acknowledge(struct store *store, const struct selection *selection)
{
	if (*selection->parts || !jobdb_is_finished(store, selection->job))
		return "only a whole job that has finished can be acknowledged";
	EXECUTE(store, "UPDATE jobs SET reported = 1 WHERE id = ?1", selection->job);
	return NULL;
}

static void delete_entries(struct store *store, int64_t job)
{
	store->needs_scrubbing |= EXECUTE(store, "DELETE FROM entries WHERE job = ?1", job) > 0;
}

const char *jobdb_forget(struct store *store, const struct selection *selection)
{
	const int64_t job = selection->job;

	if (*selection->parts || !jobdb_is_finished(store, job))
		return *selection->parts ? "only a whole job can be forgotten"
					 : "it has not finished; cancel it first";

	const int64_t dependencies = dependencies_forget(store, job);
	const int64_t parts = EXECUTE(store, "DELETE FROM parts WHERE job = ?1", job);
	EXECUTE(store,
		"UPDATE users SET parts = parts - ?2, bytes = users.bytes - jobs.bytes FROM jobs"
		" WHERE id = ?1 AND users.uid = jobs.uid AND NOT disowned",
		job, parts + counted_as_parts(dependencies));
	delete_entries(store, job);
	EXECUTE(store, "DELETE FROM jobs WHERE id = ?1", job);
	return NULL;
}

void jobdb_pause_user(struct store *store, uid_t uid, bool paused)
{
	EXECUTE(store,
		"INSERT INTO users (uid, paused) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET paused = ?2", uid,
		paused);
}

bool jobdb_user_is_paused(struct store *store, uid_t uid)
{
	return EXECUTE(store, "SELECT max(paused) FROM users WHERE uid IN (0, ?1)", uid);
}

static void disown(struct store *store, uid_t uid, int64_t now_s)
{
	AUTO_QUERY struct query query =
		QUERY(store, "SELECT id FROM jobs WHERE uid = ?1 AND NOT disowned", uid);

	while (query_next(&query)) {
		jobdb_cancel(store, &(struct selection){
					    .job = query_number(&query, 0), .parts = "", .now_s = now_s });
		delete_entries(store, query_number(&query, 0));
	}
	EXECUTE(store, "UPDATE jobs SET disowned = 1 WHERE uid = ?1", uid);
	EXECUTE(store, "UPDATE users SET paused = 0, parts = 0, bytes = 0 WHERE uid = ?1", uid);
	EXECUTE(store, "DELETE FROM counts WHERE uid = ?1", uid);
}

enum account_state jobdb_note_account(struct store *store, uid_t uid, const char *name, int64_t now_s)
{
	const int64_t differs = EXECUTE_WITH(
		store, "SELECT 1 + (name IS NOT NULL) FROM users WHERE uid = ?1 AND name IS NOT :name",
		TEXTS(name), uid);
	const bool had_another = differs == 2 && uid != 0;

	if (!differs)
		return ACCOUNT_SAME;
	if (had_another && !*name)
		return ACCOUNT_MISSING;
	if (had_another)
		disown(store, uid, now_s);
	EXECUTE_WITH(store, "UPDATE users SET name = ?2 WHERE uid = ?1", TEXTS(name), uid);
	return had_another ? ACCOUNT_REPLACED : ACCOUNT_SAME;
}

/* Of the times of this boot, those before the jump lie between ?2 and ?3. */
#define SHIFT(table, column, condition)                                                                      \
	"UPDATE " table " SET " column " = " column " + ?1 WHERE " column " BETWEEN ?2 AND ?3" condition

void jobdb_follow_clock(struct store *store, const char *boot, int64_t boot_time_s, int64_t now_s)
{
	static const char *const shifts[] = {
		SHIFT("jobs", "submitted", ""),
		SHIFT("parts", "started", " AND boot = (SELECT boot FROM meta)"),
		SHIFT("parts", "ended", " AND (boot IS NULL OR boot = (SELECT boot FROM meta))"),
	};
	const bool is_same_boot = EXECUTE_WITH(store, "SELECT boot = :boot FROM meta", TEXTS(boot));
	const int64_t jump_s = boot_time_s - EXECUTE(store, "SELECT boot_time FROM meta");

	if (is_same_boot && llabs(jump_s) < CLOCK_JUMP_S)
		return;
	for (size_t i = 0; is_same_boot && i < ARRAY_SIZE(shifts); i++)
		EXECUTE(store, shifts[i], jump_s, boot_time_s - jump_s, now_s - jump_s + CLOCK_JUMP_S);
	EXECUTE_WITH(store, "UPDATE meta SET boot_time = ?1, boot = :boot", TEXTS(boot), boot_time_s);
}

void jobdb_start(struct store *store, struct attempt *attempt, const char *gpu, int64_t fraction,
		 const char *boot, int64_t now_s)
{
	EXECUTE_WITH(
		store,
		"UPDATE parts SET state = 'running', attempts = attempts + 1, fraction = ?3, started = ?4,"
		" exit_status = NULL, blame = 0, gpu = :gpu, boot = :boot WHERE (job, part) = (?1, ?2)",
		TEXTS(gpu, boot), attempt->job, attempt->part, fraction, now_s);
	attempt->number = EXECUTE(store, "SELECT attempts FROM parts WHERE (job, part) = (?1, ?2)",
				  attempt->job, attempt->part);
	EXECUTE(store,
		"UPDATE users SET last_turn = (SELECT max(last_turn) + 1 FROM users)"
		" WHERE uid = (SELECT uid FROM jobs WHERE id = ?1)",
		attempt->job);
}

void jobdb_set_pause(struct store *store, const struct attempt *attempt, int authority)
{
	EXECUTE(store,
		"UPDATE parts SET paused = iif(?3, max(paused, ?3), 0)"
		" WHERE (job, part) = (?1, ?2) AND ended IS NULL AND NOT cancelling",
		attempt->job, attempt->part, authority);
}

void jobdb_set_reset_role(struct store *store, const struct attempt *attempt, enum reset_role role)
{
	EXECUTE(store, "UPDATE parts SET blame = max(blame, ?3) WHERE (job, part) = (?1, ?2)", attempt->job,
		attempt->part, role);
}

void jobdb_add_usage(struct store *store, const struct attempt *attempt, struct run_usage usage)
{
	EXECUTE(store,
		"UPDATE parts SET gpu_time_ns = iif(?3 < 0, gpu_time_ns, coalesce(gpu_time_ns, 0) + ?3),"
		" peak_memory_bytes = nullif(max(coalesce(peak_memory_bytes, -1), ?4), -1) WHERE (job, part) = (?1, ?2)",
		attempt->job, attempt->part, usage.gpu_time_ns, usage.peak_memory_bytes);
}

static struct outcome judge(struct store *store, const struct attempt *attempt, struct attempt_end *end)
{
	AUTO_QUERY struct query query = QUERY(
		store,
		"SELECT cancelling, retries_used, resets_caused, resets_suffered, iif(runs_once, ?3, retries), blame"
		" FROM parts JOIN jobs ON id = job WHERE (job, part) = (?1, ?2)",
		attempt->job, attempt->part, RUNS_ONCE);

	query_next(&query);
	end->cancelling |= query_number(&query, 0);
	end->reset_role = MAX(end->reset_role, (enum reset_role)query_number(&query, 5));
	return outcome_decide(end,
			      (struct retry_counts){ query_number(&query, 1), query_number(&query, 2),
						     query_number(&query, 3) },
			      query_number(&query, 4));
}

struct outcome jobdb_end(struct store *store, const struct attempt *attempt, struct attempt_end end,
			 int64_t now_s)
{
	const struct outcome outcome = judge(store, attempt, &end);
	const int64_t ended_s = end.progress.time_s > 0 ? MIN(end.progress.time_s, now_s) : now_s;

	EXECUTE_WITH(
		store,
		"UPDATE parts SET ended = iif(?3, max(?4, started), NULL), paused = iif(?3, 0, paused),"
		" attempts = attempts - ?5,"
		" exit_status = nullif(?6, -1), retries_used = ?7, resets_caused = ?8, resets_suffered = ?9,"
		" cancelling = 0, state = :state, reason = nullif(:reason, '') WHERE (job, part) = (?1, ?2)",
		TEXTS(part_state_names[outcome.state], outcome.reason), attempt->job, attempt->part,
		part_has_ended(outcome.state), ended_s, outcome.never_ran, outcome.exit_status,
		outcome.counts.retries_used, outcome.counts.resets_caused, outcome.counts.resets_suffered);
	if (part_has_ended(outcome.state) && jobdb_is_finished(store, attempt->job))
		dependencies_settle(store, attempt->job, now_s);
	/* The parts of an array can be retried even when they have succeeded. */
	if (outcome.state == PART_DONE &&
	    EXECUTE(store, "SELECT array IS NULL FROM jobs WHERE id = ?1", attempt->job))
		delete_entries(store, attempt->job);
	return outcome;
}
