/* Runs the store's SQL, and keeps the first failure of a transaction. */
#include "service/queue/store.h"

#include <sqlite3.h>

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

void store_drop_statements(struct store *store)
{
	for (size_t i = 0; i < ARRAY_SIZE(store->idle); i++)
		sqlite3_finalize(store->idle[i].statement);
	memset(store->idle, 0, sizeof(store->idle));
}

static struct query *find_idle(struct store *store, const char *sql)
{
	for (size_t i = 0; i < ARRAY_SIZE(store->idle); i++)
		if (store->idle[i].sql == sql)
			return &store->idle[i];
	return NULL;
}

struct query query_new(struct store *store, const char *sql, const char *const *texts, const int64_t *numbers,
		       int count)
{
	struct query query = { .store = store, .sql = sql }, *idle = find_idle(store, sql);

	if (idle) {
		query = *idle;
		*idle = (struct query){ 0 };
	} else if (!*store->failure) {
		store_check(store, sqlite3_prepare_v2(store->database, sql, -1, &query.statement, NULL));
	}
	for (int i = 1; i < count; i++)
		query_bind_number(&query, i, numbers[i]);
	for (int i = count; texts && i <= sqlite3_bind_parameter_count(query.statement); i++)
		store_check(store,
			    sqlite3_bind_text(query.statement, i, texts[i - count], -1, SQLITE_STATIC));
	return query;
}

void query_bind_number(const struct query *query, int index, int64_t number)
{
	if (query->statement)
		store_check(query->store, sqlite3_bind_int64(query->statement, index, number));
}

void query_bind_bytes(const struct query *query, int index, const void *bytes, size_t size)
{
	if (query->statement)
		store_check(query->store,
			    sqlite3_bind_blob64(query->statement, index, bytes, size, SQLITE_STATIC));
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

void query_restart(const struct query *query)
{
	sqlite3_reset(query->statement);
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
	struct store *store = query->store;

	if (!query->statement)
		return;
	sqlite3_reset(query->statement);
	sqlite3_clear_bindings(query->statement);

	struct query *idle =
		find_idle(store, NULL) ?: &store->idle[store->evictions++ % ARRAY_SIZE(store->idle)];
	sqlite3_finalize(idle->statement);
	*idle = *query;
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
