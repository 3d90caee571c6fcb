#include "service/queue/store_file.h"

#include <errno.h>
#include <sqlite3.h>
#include <string.h>

static void fail_with(struct store *store, const char *cause)
{
	if (!*store->failure)
		snprintf(store->failure, sizeof(store->failure), "%s: %s", store->path, cause);
}

void store_fail(struct store *store, int error)
{
	if (error < 0)
		fail_with(store, strerror(-error));
}

void store_fail_as_damaged(struct store *store, const char *cause)
{
	if (*store->failure)
		return;
	store->is_damaged = true;
	snprintf(store->failure, sizeof(store->failure), "%s is damaged: %s", store->path, cause);
}

void store_check(struct store *store, int result)
{
	if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
		store_fail_as_damaged(store, sqlite3_errstr(result));
	if (result == SQLITE_FULL)
		store_fail(store, -ENOSPC);
	if (result == SQLITE_IOERR || result == SQLITE_CANTOPEN)
		store_fail(store, -sqlite3_system_errno(store->database));
	if (result != SQLITE_OK)
		fail_with(store, sqlite3_errmsg(store->database));
}

void store_run_script(struct store *store, const char *sql)
{
	if (!*store->failure)
		store_check(store, sqlite3_exec(store->database, sql, NULL, NULL, NULL));
}

void store_begin(struct store *store)
{
	if (store->is_damaged)
		return;
	store->failure[0] = '\0';
	store_file_open(store);
	store_run_script(store, "BEGIN");
}

bool store_commit(struct store *store)
{
	const bool has_changed =
		!*store->failure && sqlite3_txn_state(store->database, NULL) == SQLITE_TXN_WRITE;
	struct store_mark mark = store->mark;

	if (has_changed)
		EXECUTE(store, "UPDATE meta SET revision = revision + 1");
	if (has_changed || mark.revision == 0)
		mark = (struct store_mark){ EXECUTE(store, "SELECT revision FROM meta"),
					    EXECUTE(store, "SELECT seq FROM sqlite_sequence") };
	store_run_script(store, "COMMIT");
	store_roll_back(store);
	if (*store->failure)
		return false;
	store->mark = mark;
	if (has_changed)
		store_file_reserve(store);
	return true;
}

void store_roll_back(struct store *store)
{
	if (store->database && !sqlite3_get_autocommit(store->database))
		sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
}

struct query query_new(struct store *store, const char *sql, const int64_t *numbers, size_t count)
{
	struct query query = { .store = store };

	if (!*store->failure)
		store_check(store, sqlite3_prepare_v2(store->database, sql, -1, &query.statement, NULL));
	for (size_t i = 1; query.statement && i < count; i++)
		store_check(store, sqlite3_bind_int64(query.statement, (int)i, numbers[i]));
	return query;
}

static int place_of(const struct query *query, const char *name)
{
	return sqlite3_bind_parameter_index(query->statement, name);
}

void query_bind_number(const struct query *query, const char *name, int64_t number)
{
	if (query->statement)
		store_check(query->store,
			    sqlite3_bind_int64(query->statement, place_of(query, name), number));
}

void query_bind_text(const struct query *query, const char *name, const char *text)
{
	if (query->statement)
		store_check(query->store, sqlite3_bind_text(query->statement, place_of(query, name), text, -1,
							    SQLITE_STATIC));
}

void query_bind_bytes(const struct query *query, const char *name, const void *bytes, size_t size)
{
	if (query->statement)
		store_check(query->store, sqlite3_bind_blob64(query->statement, place_of(query, name), bytes,
							      size, SQLITE_STATIC));
}

bool query_next(const struct query *query)
{
	const int result = *query->store->failure ? SQLITE_DONE : sqlite3_step(query->statement);

	if (result == SQLITE_ROW)
		return true;
	store_check(query->store, result == SQLITE_DONE ? SQLITE_OK : result);
	sqlite3_reset(query->statement);
	return false;
}

int64_t query_finish(struct query *query)
{
	int64_t result = 0;

	if (query_next(query))
		result = query_number(query, 0);
	else if (!*query->store->failure && !sqlite3_stmt_readonly(query->statement))
		result = sqlite3_changes(query->store->database);
	query_end(query);
	return result;
}

void query_end(struct query *query)
{
	sqlite3_finalize(query->statement);
	query->statement = NULL;
}

int64_t query_number(const struct query *query, int column)
{
	return sqlite3_column_int64(query->statement, column);
}

const char *query_text(const struct query *query, int column)
{
	return (const char *)sqlite3_column_text(query->statement, column);
}

const void *query_bytes(const struct query *query, int column, size_t *ret_size)
{
	const void *bytes = sqlite3_column_blob(query->statement, column);

	*ret_size = sqlite3_column_bytes(query->statement, column);
	return bytes;
}
