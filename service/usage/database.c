#include "service/usage/database.h"

#define AUTO_FINALIZE __attribute__((cleanup(finalize)))
#define LOCK_PATIENCE_MS 5000
#define TEXT_OF(number) #number
#define TEXT(macro) TEXT_OF(macro)

/* In seconds. Each is a multiple of the one before. */
static const int64_t spans[] = { 60, 3600, 86400, INT64_C(32) * 86400 };
#define LONGEST (ARRAY_SIZE(spans) - 1)

/* An unknown amount is NULL. `kept` tells from when on each span is complete. */
static const char schema[] =
	"PRAGMA temp_store = MEMORY;"
	"CREATE TABLE IF NOT EXISTS usage (span INTEGER, start INTEGER, uid INTEGER, gpu TEXT, program TEXT,"
	" busy_ns INTEGER, peak_bytes INTEGER, energy_uj INTEGER,"
	" PRIMARY KEY (span, start, uid, gpu, program)) WITHOUT ROWID;"
	"CREATE TABLE IF NOT EXISTS kept (span INTEGER PRIMARY KEY, since INTEGER);"
	"CREATE TABLE IF NOT EXISTS last_added (id INTEGER);";

static const char add_sql[] =
	"WITH own AS (SELECT gpu, program FROM usage WHERE span = ?1 AND start = ?2 AND uid = ?3)"
	" INSERT INTO usage SELECT ?1, ?2, ?3, ?7,"
	" iif(EXISTS (SELECT 1 FROM usage WHERE (span, start, uid, gpu, program) = (?1, ?2, ?3, ?7, ?8)) OR"
	"  (SELECT count(*) FROM own) < " TEXT(
		DATABASE_ROWS_PER_USER) ", ?8, '" OTHER_PROGRAMS "'),"
					" nullif(?4, -1), nullif(?5, -1), nullif(?6, -1) WHERE true"
					" ON CONFLICT DO UPDATE SET"
					" busy_ns = coalesce(busy_ns + excluded.busy_ns, busy_ns, excluded.busy_ns),"
					" peak_bytes = coalesce(max(peak_bytes, excluded.peak_bytes), peak_bytes, excluded.peak_bytes),"
					" energy_uj = coalesce(energy_uj + excluded.energy_uj, energy_uj, excluded.energy_uj)";

static const char keep_sql[] = "REPLACE INTO kept SELECT span, start + span FROM usage WHERE span = ?1"
			       " ORDER BY start DESC LIMIT 1 OFFSET " TEXT(DATABASE_ROWS_PER_SPAN);
static const char drop_sql[] =
	"DELETE FROM usage WHERE span = ?1 AND start < (SELECT since FROM kept WHERE span = ?1)";

/* ?1 is the key, ?2 the reader, and ?3 whether they see other users. The rest give a range for each span. */
static const char query_sql[] =
	"WITH ranges (span, first, end) AS (VALUES (?4, ?5, ?6), (?7, ?8, ?9), (?10, ?11, ?12), (?13, ?14, ?15))"
	" SELECT CASE ?1 WHEN 0 THEN iif(?2 IN (0, uid), program, NULL) WHEN 1 THEN iif(?3 OR ?2 = uid, uid, NULL)"
	" ELSE gpu END, sum(busy_ns), max(peak_bytes), total(energy_uj) / 1e6, count(energy_uj)"
	" FROM ranges CROSS JOIN usage ON usage.span = ranges.span AND start >= first AND start < end"
	" GROUP BY 1 ORDER BY 2 DESC, 3 DESC, 1 LIMIT 10000";

static void finalize(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

int database_open(const char *path, sqlite3 **ret)
{
	/* A helper that has just been killed may still hold its lock. */
	return sqlite3_open(path, ret) ?: sqlite3_busy_timeout(*ret, LOCK_PATIENCE_MS) ?: sqlite3_exec(*ret, schema, NULL, NULL, NULL);
}

void database_close(sqlite3 **database)
{
	sqlite3_close(*database);
}

/* For a statement with one parameter. *ret, which may be NULL, gets its first value if it has any. */
static int run(sqlite3 *database, const char *sql, int64_t parameter, int64_t *ret)
{
	AUTO_FINALIZE sqlite3_stmt *statement = NULL;
	const int error = sqlite3_prepare_v2(database, sql, -1, &statement, NULL);

	if (error)
		return error;
	sqlite3_bind_int64(statement, 1, parameter);
	if (sqlite3_step(statement) == SQLITE_ROW && ret)
		*ret = sqlite3_column_int64(statement, 0);
	return sqlite3_reset(statement);
}

static void bind_numbers(sqlite3_stmt *statement, int first, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sqlite3_bind_int64(statement, first + (int)i, numbers[i]);
}

static int add_to_span(sqlite3 *database, int64_t span, const struct usage_row *rows, size_t count)
{
	AUTO_FINALIZE sqlite3_stmt *statement = NULL;
	int error = sqlite3_prepare_v2(database, add_sql, -1, &statement, NULL);

	for (const struct usage_row *row = rows; !error && row < rows + count; row++) {
		const int64_t numbers[] = { span,
					    row->time_s / span * span,
					    row->uid,
					    row->amount.busy_ns,
					    row->amount.peak_bytes,
					    row->amount.energy_uj };

		bind_numbers(statement, 1, numbers, ARRAY_SIZE(numbers));
		sqlite3_bind_text(statement, 7, row->gpu, -1, SQLITE_STATIC);
		sqlite3_bind_text(statement, 8, row->program, -1, SQLITE_STATIC);
		sqlite3_step(statement);
		error = sqlite3_reset(statement);
	}
	return error ?: run(database, keep_sql, span, NULL) ?: run(database, drop_sql, span, NULL);
}

int database_add(sqlite3 *database, int64_t id, const struct usage_row *rows, size_t count)
{
	int64_t is_added = false;
	int error = sqlite3_exec(database, "BEGIN IMMEDIATE", NULL, NULL, NULL)
			    ?: run(database, "SELECT id = ?1 FROM last_added", id, &is_added);

	for (size_t i = 0; !error && !is_added && i < ARRAY_SIZE(spans); i++)
		error = add_to_span(database, spans[i], rows, count);
	error = error ?: run(database, "REPLACE INTO last_added (rowid, id) VALUES (1, ?1)", id, NULL);

	const int end_error = sqlite3_exec(database, error ? "ROLLBACK" : "COMMIT", NULL, NULL, NULL);
	return error ?: end_error;
}

/* The start of the shortest span that holds the time and is still there. */
static int find_start(sqlite3 *database, int64_t since_s, int64_t *ret_s)
{
	*ret_s = since_s / spans[0] * spans[0];
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		int64_t kept_s = 0;
		const int error = run(database, "SELECT since FROM kept WHERE span = ?1", spans[i], &kept_s);

		if (error)
			return error;
		if (*ret_s < kept_s)
			*ret_s = i == LONGEST ? kept_s : *ret_s / spans[i + 1] * spans[i + 1];
	}
	return SQLITE_OK;
}

static json_object *number_at(sqlite3_stmt *statement, int column)
{
	if (sqlite3_column_type(statement, column) == SQLITE_NULL)
		return NULL;
	return json_object_new_int64(sqlite3_column_int64(statement, column));
}

static json_object *describe_row(sqlite3_stmt *statement, enum usage_key by)
{
	json_object *row = json_object_new_object();
	const int64_t joules = (int64_t)(sqlite3_column_double(statement, 3) + 0.5);

	if (by == USAGE_BY_USER)
		json_put(row, "uid", number_at(statement, 0));
	else
		json_put_text(row, usage_key_names[by], (const char *)sqlite3_column_text(statement, 0));
	json_put(row, "busy_ns", number_at(statement, 1));
	json_put(row, "peak_memory_bytes", number_at(statement, 2));
	json_put(row, "energy_joules",
		 sqlite3_column_int(statement, 4) ? json_object_new_int64(joules) : NULL);
	return row;
}

int database_query(sqlite3 *database, const struct usage_query *query, json_object **ret)
{
	AUTO_FINALIZE sqlite3_stmt *statement = NULL;
	int64_t start_s;
	const int error = find_start(database, query->since_s, &start_s)
				  ?: sqlite3_prepare_v2(database, query_sql, -1, &statement, NULL);

	if (error)
		return error;
	json_object *rows = json_object_new_array();
	*ret = json_object_new_object();
	json_put(*ret, "since_usec", json_object_new_int64(start_s * 1000000));
	json_put_text(*ret, "by", usage_key_names[query->by]);

	bind_numbers(statement, 1, (int64_t[]){ query->by, query->reader.uid, query->reader.sees_others }, 3);
	/* Minutes up to the next full hour, hours up to the next day, and so on. */
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		const int64_t end_s = i == LONGEST ? INT64_MAX : roundup(start_s, spans[i + 1]);

		bind_numbers(statement, 4 + 3 * (int)i,
			     (int64_t[]){ spans[i], start_s, MIN(end_s, query->now_s + 1) }, 3);
		start_s = end_s;
	}
	while (sqlite3_step(statement) == SQLITE_ROW)
		json_append(rows, describe_row(statement, query->by));
	json_put(*ret, "rows", rows);
	return sqlite3_reset(statement);
}
