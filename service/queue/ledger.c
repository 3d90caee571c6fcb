#include "service/queue/ledger.h"

#include "service/queue/ranges.h"

#define SELECTED "job = ?1 AND part BETWEEN ?2 AND ?3 AND (part - ?2) % ?4 = 0"

/* Those that come after job ?1, at any remove, by way of jobs that have a part in the given state. */
#define WITH_FOLLOWERS(state)                                                                                \
	"WITH RECURSIVE followers (id) AS (SELECT ?1 UNION SELECT jobs.id FROM followers JOIN jobs"          \
	" ON after = followers.id WHERE EXISTS (SELECT 1 FROM parts WHERE job = jobs.id AND state = '" state \
	"')) "

bool ledger_find_owner(struct store *store, int64_t job, uid_t *ret)
{
	AUTO_QUERY struct query query = QUERY(store, "SELECT uid FROM jobs WHERE id = ?1", job);

	if (!query_next(&query))
		return false;
	*ret = query_number(&query, 0);
	return true;
}

bool ledger_is_finished(struct store *store, int64_t job)
{
	return !EXECUTE(store, "SELECT 1 FROM parts INDEXED BY unfinished WHERE job = ?1 AND ended IS NULL",
			job);
}

static bool has_only_successes(struct store *store, int64_t job)
{
	return !EXECUTE(store, "SELECT 1 FROM parts WHERE job = ?1 AND state != 'done'", job);
}

/* What a part starts as, in a job that comes after this one. NULL if it would wait for ever. */
static const char *state_after(struct store *store, int64_t job)
{
	if (!ledger_is_finished(store, job))
		return part_state_names[PART_WAITING];
	return has_only_successes(store, job) ? part_state_names[PART_QUEUED] : NULL;
}

static void tell_followers(struct store *store, int64_t job, int64_t now_s)
{
	if (!ledger_is_finished(store, job))
		return;
	if (has_only_successes(store, job))
		EXECUTE(store,
			"UPDATE parts SET state = 'queued'"
			" WHERE job IN (SELECT id FROM jobs WHERE after = ?1) AND state = 'waiting'",
			job);
	else
		EXECUTE(store,
			WITH_FOLLOWERS("waiting") "UPDATE parts SET state = 'skipped', ended = ?2"
						  " WHERE job IN followers AND state = 'waiting'",
			job, now_s);
}

static int64_t add_job(struct store *store, const struct new_job *job, int64_t now_s)
{
	const struct submission *asked = job->submission;
	struct query query = QUERY(
		store,
		"INSERT INTO jobs (uid, after, retries, fraction, gpu_memory, needs_gpu, submitted, bytes,"
		" name, command, program, array, device) VALUES (?1, nullif(?2, 0), ?3, ?4, ?5, ?6, ?7, ?8,"
		" :name, :command, :program, :array, :device)",
		job->uid, asked->after, asked->retries, asked->fraction,
		asked->settings.values[SETTING_GPU_MEMORY_MAX], job->needs_gpu, now_s, job->size);

	query_bind_text(&query, ":name", asked->options[SUBMIT_NAME]);
	query_bind_text(&query, ":command", job->command);
	query_bind_text(&query, ":program", asked->options[SUBMIT_PROGRAM] ?: job->command);
	query_bind_text(&query, ":array", asked->options[SUBMIT_ARRAY]);
	query_bind_text(&query, ":device", asked->options[SUBMIT_DEVICE]);
	query_finish(&query);

	const int64_t id = EXECUTE(store, "SELECT last_insert_rowid()");
	query = QUERY(store, "INSERT INTO entries VALUES (?1, :data)", id);
	query_bind_bytes(&query, ":data", job->entries, job->size);
	query_finish(&query);
	return id;
}

static int64_t add_parts(struct store *store, const struct new_job *job, int64_t id, const char *state)
{
	AUTO_QUERY struct query query = QUERY(
		store, "INSERT OR IGNORE INTO parts (job, uid, part, state) VALUES (?1, ?2, :part, :state)",
		id, job->uid);
	const char *text = job->submission->options[SUBMIT_ARRAY] ?: "0";

	query_bind_text(&query, ":state", state);
	for (struct range range; ranges_next(&text, &range);)
		for (int64_t i = 0; i < range_count(&range); i++) {
			query_bind_number(&query, ":part", range.first + i * range.step);
			query_next(&query);
		}
	return EXECUTE(store, "SELECT count(*) FROM parts WHERE job = ?1", id);
}

const char *ledger_add(struct store *store, const struct new_job *job, int64_t now_s, int64_t *ret_id)
{
	const int64_t after = job->submission->after;
	const char *state = state_after(store, after);
	uid_t owner;

	if (after && !ledger_find_owner(store, after, &owner))
		return "the job that it is to come after is not in the queue; see gpunice queue";
	if (!state)
		return "the job that it is to come after did not succeed; retry that first";
	*ret_id = add_job(store, job, now_s);
	EXECUTE(store,
		"INSERT INTO users (uid, parts, bytes) VALUES (?1, ?2, ?3)"
		" ON CONFLICT DO UPDATE SET parts = parts + ?2, bytes = bytes + ?3",
		job->uid, add_parts(store, job, *ret_id, state), job->size);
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

const char *ledger_cancel(struct store *store, const struct selection *selection)
{
	const char *refusal = check_parts(store, selection);
	const int64_t count = for_selected(
		store, selection,
		"UPDATE parts SET cancelling = (state = 'running'), ended = iif(state = 'running', NULL, ?5),"
		" state = iif(state = 'running', state, 'cancelled'), paused = 0, exit_status = NULL, reason = NULL"
		" WHERE " SELECTED " AND ended IS NULL",
		selection->now_s);

	tell_followers(store, selection->job, selection->now_s);
	return refusal ?: count ? NULL : "it has finished already";
}

const char *ledger_retry(struct store *store, const struct selection *selection)
{
	const char *refusal = check_parts(store, selection);
	const char *state =
		state_after(store, EXECUTE(store, "SELECT after FROM jobs WHERE id = ?1", selection->job));

	if (refusal || !state)
		return refusal ?: "the job that it comes after did not succeed; retry that instead";
	if (!for_selected(
		    store, selection,
		    "UPDATE parts SET state = 'waiting', ended = NULL, exit_status = NULL, reason = NULL,"
		    " paused = 0, retries_used = 0, resets_caused = 0, resets_suffered = 0"
		    " WHERE " SELECTED " AND ended IS NOT NULL AND (state != 'done' OR ?5)",
		    *selection->parts != '\0'))
		return !*selection->parts && ledger_is_finished(store, selection->job)
			       ? "it has succeeded, so there is nothing to retry"
			       : "it has not finished, and nothing of it has failed";
	if (state == part_state_names[PART_QUEUED])
		EXECUTE(store, "UPDATE parts SET state = 'queued' WHERE job = ?1 AND state = 'waiting'",
			selection->job);
	EXECUTE(store,
		WITH_FOLLOWERS("skipped") "UPDATE parts SET state = 'waiting', ended = NULL"
					  " WHERE job IN followers AND job != ?1 AND state = 'skipped'",
		selection->job);
	return NULL;
}

const char *ledger_pause(struct store *store, const struct selection *selection)
{
	const char *refusal = check_parts(store, selection);
	const int64_t count = for_selected(store, selection,
					   "UPDATE parts SET paused = max(paused, ?5) WHERE " SELECTED
					   " AND ended IS NULL AND NOT cancelling",
					   selection->authority);

	return refusal ?: count ? NULL : "it has finished already";
}

const char *ledger_resume(struct store *store, const struct selection *selection)
{
	const char *refusal = check_parts(store, selection);

	if (for_selected(store, selection, "SELECT 1 FROM parts WHERE " SELECTED " AND paused > ?5",
			 selection->authority))
		return "an administrator has paused it";
	if (!for_selected(store, selection,
			  "UPDATE parts SET paused = ?5 WHERE " SELECTED " AND ended IS NULL", 0))
		return refusal ?: "it has finished already";
	return refusal;
}

const char *ledger_forget(struct store *store, const struct selection *selection)
{
	const int64_t job = selection->job;

	if (*selection->parts || !ledger_is_finished(store, job))
		return *selection->parts ? "only a whole job can be forgotten"
					 : "it has not finished; cancel it first";

	const int64_t parts = EXECUTE(store, "DELETE FROM parts WHERE job = ?1", job);
	EXECUTE(store,
		"UPDATE users SET parts = parts - ?2, bytes = users.bytes - jobs.bytes FROM jobs"
		" WHERE id = ?1 AND users.uid = jobs.uid",
		job, parts);
	EXECUTE(store, "DELETE FROM entries WHERE job = ?1", job);
	EXECUTE(store, "DELETE FROM jobs WHERE id = ?1", job);
	return NULL;
}

void ledger_pause_user(struct store *store, uid_t uid, bool paused)
{
	EXECUTE(store,
		"INSERT INTO users (uid, paused) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET paused = ?2", uid,
		paused);
}

bool ledger_user_is_paused(struct store *store, uid_t uid)
{
	return EXECUTE(store, "SELECT max(paused) FROM users WHERE uid IN (0, ?1)", uid);
}

void ledger_start(struct store *store, struct attempt *attempt, const char *gpu, int64_t fraction,
		  const char *boot, int64_t now_s)
{
	struct query query = QUERY(
		store,
		"UPDATE parts SET state = 'running', attempts = attempts + 1, fraction = ?3, started = ?4,"
		" exit_status = NULL, gpu = :gpu, boot = :boot WHERE (job, part) = (?1, ?2)",
		attempt->job, attempt->part, fraction, now_s);

	query_bind_text(&query, ":gpu", gpu);
	query_bind_text(&query, ":boot", boot);
	query_finish(&query);
	attempt->number = EXECUTE(store, "SELECT attempts FROM parts WHERE (job, part) = (?1, ?2)",
				  attempt->job, attempt->part);
	EXECUTE(store,
		"UPDATE users SET last_turn = (SELECT max(last_turn) + 1 FROM users)"
		" WHERE uid = (SELECT uid FROM jobs WHERE id = ?1)",
		attempt->job);
}

void ledger_set_pause(struct store *store, const struct attempt *attempt, int authority)
{
	EXECUTE(store,
		"UPDATE parts SET paused = iif(?3, max(paused, ?3), 0)"
		" WHERE (job, part) = (?1, ?2) AND ended IS NULL AND NOT cancelling",
		attempt->job, attempt->part, authority);
}

static struct fate judge(struct store *store, const struct attempt *attempt, struct attempt_end *end)
{
	AUTO_QUERY struct query query =
		QUERY(store,
		      "SELECT cancelling, retries_used, resets_caused, resets_suffered, retries"
		      " FROM parts JOIN jobs ON id = job WHERE (job, part) = (?1, ?2)",
		      attempt->job, attempt->part);

	query_next(&query);
	end->cancelling = query_number(&query, 0);
	return fate_judge(
		end,
		(struct tally){ query_number(&query, 1), query_number(&query, 2), query_number(&query, 3) },
		query_number(&query, 4));
}

struct fate ledger_end(struct store *store, const struct attempt *attempt, struct attempt_end end,
		       int64_t now_s)
{
	const struct fate fate = judge(store, attempt, &end);
	const int64_t ended_s = end.stamp.time_s > 0 ? MIN(end.stamp.time_s, now_s) : now_s;
	struct query query = QUERY(
		store,
		"UPDATE parts SET ended = iif(?3, ?4, NULL), paused = iif(?3, 0, paused), attempts = attempts - ?5,"
		" exit_status = nullif(?6, -1), retries_used = ?7, resets_caused = ?8, resets_suffered = ?9,"
		" cancelling = 0, state = :state, reason = nullif(:reason, '') WHERE (job, part) = (?1, ?2)",
		attempt->job, attempt->part, part_has_ended(fate.state), ended_s, fate.never_ran,
		fate.exit_status, fate.tally.retries_used, fate.tally.resets_caused,
		fate.tally.resets_suffered);

	query_bind_text(&query, ":state", part_state_names[fate.state]);
	query_bind_text(&query, ":reason", fate.reason);
	query_finish(&query);
	tell_followers(store, attempt->job, now_s);
	return fate;
}
