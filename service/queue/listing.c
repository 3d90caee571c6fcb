#include "lib/policy/hours.h"
#include "lib/queue/names.h"
#include "lib/queue/ranges.h"
#include "service/queue/jobdb.h"

#include <sqlite3.h>

/* They bound the time and memory that one call takes. */
#define PAGE_JOBS 100
#define PAGE_PARTS 2000

#define SELECT_JOBS                                                                                                        \
	"SELECT id, uid, (SELECT nullif(name, '') FROM users WHERE uid = jobs.uid AND NOT disowned),"                      \
	" (SELECT max(paused) FROM users WHERE uid IN (0, jobs.uid)), disowned, reported, fraction, hours, time_limit_ns," \
	" array, name, command, iif(quoted = '', command, quoted) AS quoted_command, after, retries, found,"               \
	" gpu_count, nullif(gpu_memory, 0) AS gpu_memory_bytes, device, submitted FROM jobs "
#define SELECT_PARTS                                                                                         \
	"SELECT part, state, paused, attempts, gpu, started, ended, exit_status, reason, gpu_time_ns,"       \
	" peak_memory_bytes FROM parts WHERE job = ?1 ORDER BY part"

enum {
	JOB_ID,
	JOB_UID,
	JOB_USER,
	JOB_PAUSED,
	JOB_DISOWNED,
	JOB_REPORTED,
	JOB_FRACTION,
	JOB_HOURS,
	JOB_TIME_LIMIT,
	JOB_ARRAY, /* this column and the rest are shown as they are, under their own names */
};

enum {
	COLUMN_PART,
	COLUMN_STATE,
	COLUMN_PAUSED,
	COLUMN_ATTEMPTS,
	COLUMN_GPU,
	COLUMN_STARTED,
	COLUMN_ENDED,
	COLUMN_EXIT_STATUS,
	COLUMN_REASON,
	COLUMN_GPU_TIME,
	COLUMN_PEAK_MEMORY,
};

struct listing {
	uid_t reader;
	struct query jobs, parts, dependencies;
	int64_t part_count; /* with dependencies */
};

struct summary {
	enum part_state state;
	struct range_writer parts[PART_STATE_COUNT];
	int64_t attempts, started_s, ended_s, exit_status;
	char reason[sizeof(((struct outcome *)0)->reason)];
	struct run_usage usage;
	json_object *gpus, *past_gpus;
};

/* For a key that is new and never freed. Copying keys and looking them up is much of a listing's time. */
static void put(json_object *object, const char *key, json_object *value)
{
	if (!object ||
	    json_object_object_add_ex(object, key, value,
				      JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_ADD_CONSTANT_KEY) != 0)
		json_object_put(value);
}

static void put_number(json_object *object, const char *key, int64_t number, bool is_known)
{
	put(object, key, is_known ? json_object_new_int64(number) : NULL);
}

static bool has_text(const json_object *array, const char *text)
{
	for (size_t i = 0; i < json_length(array); i++)
		if (strcmp(json_object_get_string(json_object_array_get_idx(array, i)) ?: "", text) == 0)
			return true;
	return false;
}

static void add_gpus(json_object **gpus, const char *list)
{
	AUTO_FREE char *copy = list && *list ? strdup(list) : NULL;

	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		*gpus = *gpus ?: json_object_new_array();
		if (!has_text(*gpus, name))
			json_append(*gpus, json_text(name));
	}
}

static void add_usage(struct run_usage *usage, const struct query *part)
{
	/* A job's own layer may have counted it, so it can be anything. */
	if (query_text(part, COLUMN_GPU_TIME) &&
	    __builtin_add_overflow(MAX(usage->gpu_time_ns, 0), query_number(part, COLUMN_GPU_TIME),
				   &usage->gpu_time_ns))
		usage->gpu_time_ns = INT64_MAX;
	if (query_text(part, COLUMN_PEAK_MEMORY))
		usage->peak_memory_bytes =
			MAX(usage->peak_memory_bytes, query_number(part, COLUMN_PEAK_MEMORY));
}

static void add_part(struct summary *summary, const struct query *part, bool user_is_paused)
{
	const int64_t started_s = query_number(part, COLUMN_STARTED);
	const char *gpu = query_text(part, COLUMN_GPU), *reason = query_text(part, COLUMN_REASON);
	int64_t state = PART_FAILED;

	parse_name(query_text(part, COLUMN_STATE) ?: "", part_state_names, PART_STATE_COUNT, &state);
	add_gpus(state == PART_RUNNING ? &summary->gpus : &summary->past_gpus, gpu);
	add_usage(&summary->usage, part);
	if (!part_has_ended(state) && (user_is_paused || query_number(part, COLUMN_PAUSED)))
		state = PART_PAUSED;
	range_writer_add(&summary->parts[state], query_number(part, COLUMN_PART));
	summary->state = MIN(summary->state, (enum part_state)state);
	summary->attempts += query_number(part, COLUMN_ATTEMPTS);
	if (started_s && (!summary->started_s || started_s < summary->started_s))
		summary->started_s = started_s;
	summary->ended_s = MAX(summary->ended_s, query_number(part, COLUMN_ENDED));
	if (query_text(part, COLUMN_EXIT_STATUS))
		summary->exit_status = MAX(summary->exit_status, query_number(part, COLUMN_EXIT_STATUS));
	if (reason && !*summary->reason)
		snprintf(summary->reason, sizeof(summary->reason), "%s", reason);
}

static void put_details(json_object *object, const struct query *job, const struct summary *summary)
{
	const int64_t fraction = query_number(job, JOB_FRACTION);
	const bool has_ended = part_has_ended(summary->state);
	const char *reason = *summary->reason ? summary->reason : NULL;
	char fraction_text[16];

	snprintf(fraction_text, sizeof(fraction_text), "%g", (double)fraction / SHARE_FULL);
	for (int i = JOB_ARRAY; i < sqlite3_column_count(job->statement); i++)
		json_put(object, sqlite3_column_name(job->statement, i),
			 sqlite3_column_type(job->statement, i) == SQLITE_INTEGER
				 ? json_object_new_int64(query_number(job, i))
				 : json_text(query_text(job, i)));
	put(object, "gpu_fraction", json_text(fraction == FRACTION_AUTO ? "auto" : fraction_text));
	put_number(object, "started", summary->started_s, summary->started_s);
	put_number(object, "ended", summary->ended_s, has_ended);
	put_number(object, "attempts", summary->attempts, true);
	put_number(object, "exit_status", summary->exit_status, has_ended && summary->exit_status >= 0);
	put(object, "reason",
	    json_text(query_number(job, JOB_DISOWNED) ? "its owner has been deleted" : reason));
	put(object, "reported", json_object_new_boolean(query_number(job, JOB_REPORTED)));
}

/* These are left out where they do not apply, which keeps the listing of a long queue short. */
static void put_rare_details(json_object *object, const struct query *job, const struct summary *summary)
{
	char log[96];

	if (query_number(job, JOB_HOURS))
		put(object, "hours", json_text(format_hours(query_number(job, JOB_HOURS)).text));
	if (query_number(job, JOB_TIME_LIMIT))
		put_number(object, "time_limit_ns", query_number(job, JOB_TIME_LIMIT), true);
	if (summary->usage.gpu_time_ns >= 0)
		put_number(object, "gpu_time_ns", summary->usage.gpu_time_ns, true);
	if (summary->usage.peak_memory_bytes >= 0)
		put_number(object, "peak_memory_bytes", summary->usage.peak_memory_bytes, true);
	if (summary->attempts > 0 && FORMAT_INTO(log, LOGS_ROOT QUEUE_LOGS_FORMAT "/%" PRId64 "%s.log",
						 (uid_t)query_number(job, JOB_UID), query_number(job, JOB_ID),
						 query_text(job, JOB_ARRAY) ? "_*" : ""))
		put(object, "log", json_text(log));
}

static json_object *list_dependencies(struct listing *listing)
{
	json_object *ids = json_object_new_array();

	query_bind_number(&listing->dependencies, 1, query_number(&listing->jobs, JOB_ID));
	for (; query_next(&listing->dependencies); listing->part_count++)
		json_append(ids, json_object_new_int64(query_number(&listing->dependencies, 0)));
	return ids;
}

static json_object *describe_row(struct listing *listing)
{
	const struct query *job = &listing->jobs;
	const uid_t uid = query_number(job, JOB_UID);
	const bool detailed =
		listing->reader == 0 || (listing->reader == uid && !query_number(job, JOB_DISOWNED));
	struct summary summary = { .state = PART_DONE, .exit_status = -1, .usage = { -1, -1 } };
	json_object *object = json_object_new_object(), *counts = json_object_new_object();
	const bool is_array = query_text(job, JOB_ARRAY);
	AUTO_PUT_JSON json_object *parts = is_array ? json_object_new_object() : NULL;

	query_bind_number(&listing->parts, 1, query_number(job, JOB_ID));
	for (; query_next(&listing->parts); listing->part_count++)
		add_part(&summary, &listing->parts, query_number(job, JOB_PAUSED));
	for (enum part_state i = 0; i < PART_STATE_COUNT; i++) {
		AUTO_FREE char *text = is_array ? range_writer_finish(&summary.parts[i]) : NULL;

		if (summary.parts[i].count == 0)
			continue;
		put_number(counts, part_state_names[i], summary.parts[i].count, true);
		put(parts, part_state_names[i], json_text(text));
	}
	put_number(object, "id", query_number(job, JOB_ID), true);
	put_number(object, "uid", uid, true);
	put(object, "user", json_text(query_text(job, JOB_USER)));
	put(object, "state", json_text(part_state_names[summary.state]));
	put(object, "counts", counts);
	put(object, "gpus",
	    json_object_get(part_has_ended(summary.state) ? summary.past_gpus : summary.gpus)
		    ?: json_object_new_array());
	json_object_put(summary.gpus);
	json_object_put(summary.past_gpus);
	if (detailed) {
		put_details(object, job, &summary);
		put_rare_details(object, job, &summary);
		put(object, "after_all", list_dependencies(listing));
		put(object, "parts", json_object_get(parts));
	}
	return object;
}

static struct listing listing_begin(struct store *store, const char *sql, int64_t job, uid_t reader)
{
	return (struct listing){ .reader = reader,
				 .jobs = QUERY(store, sql, job),
				 .parts = QUERY(store, SELECT_PARTS),
				 .dependencies =
					 QUERY(store, "SELECT needs FROM dependencies WHERE job = ?1") };
}

static void listing_end(struct listing *listing)
{
	query_end(&listing->jobs);
	query_end(&listing->parts);
	query_end(&listing->dependencies);
}

json_object *listing_describe(struct store *store, int64_t job, uid_t reader)
{
	struct listing listing = listing_begin(store, SELECT_JOBS "WHERE id = ?1", job, reader);
	json_object *object = query_next(&listing.jobs) ? describe_row(&listing) : NULL;

	listing_end(&listing);
	return object;
}

json_object *listing_page(struct store *store, int64_t after, uid_t reader, int64_t *ret_next)
{
	struct listing listing = listing_begin(store, SELECT_JOBS "WHERE id > ?1 ORDER BY id", after, reader);
	json_object *page = json_object_new_object(), *jobs = json_object_new_array();

	*ret_next = 0;
	for (int count = 1; !*ret_next && query_next(&listing.jobs); count++) {
		json_append(jobs, describe_row(&listing));
		if (count == PAGE_JOBS || listing.part_count >= PAGE_PARTS)
			*ret_next = query_number(&listing.jobs, JOB_ID);
	}
	listing_end(&listing);
	json_put(page, "paused", json_object_new_boolean(jobdb_user_is_paused(store, reader)));
	json_put(page, "jobs", jobs);
	return page;
}
