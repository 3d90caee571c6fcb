#include "service/queue/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>

EMBED_TEXT(store_schema, "service/queue/schema.sql");

static void check(struct store *store, int result)
{
	if (result == SQLITE_OK || *store->failure)
		return;

	const int error = result == SQLITE_FULL ? ENOSPC
			  : result == SQLITE_IOERR || result == SQLITE_CANTOPEN
				  ? sqlite3_system_errno(store->database)
				  : 0;
	snprintf(store->failure, sizeof(store->failure), "%s: %s", store->path,
		 error ? strerror(error) : sqlite3_errmsg(store->database));
}

static void run_script(struct store *store, const char *sql)
{
	if (!*store->failure)
		check(store, sqlite3_exec(store->database, sql, NULL, NULL, NULL));
}

static void open_file(struct store *store)
{
	const mode_t old_umask = umask(0077);

	check(store, sqlite3_open(store->path, &store->database));
	umask(old_umask);
	/*
	 * With the file to itself, SQLite needs no shared memory, which a full disk would have no room for.
	 */
	sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	run_script(store, "PRAGMA locking_mode = EXCLUSIVE");

	const int64_t version = EXECUTE(store, "PRAGMA user_version");
	if (version > STORE_VERSION)
		snprintf(store->failure, sizeof(store->failure),
			 "%s has format %d, from a later gpunice; this one knows only format %d", store->path,
			 (int)version, STORE_VERSION);
	run_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;"
			  "PRAGMA journal_size_limit = 8388608; PRAGMA temp_store = MEMORY");
	if (version == 0) {
		run_script(store, "BEGIN");
		run_script(store, store_schema);
		run_script(store, "COMMIT");
	}
	if (*store->failure)
		store_close(store);
}

void store_begin(struct store *store)
{
	store->failure[0] = '\0';
	if (!store->database)
		open_file(store);
	run_script(store, "BEGIN");
}

bool store_commit(struct store *store)
{
	run_script(store, "COMMIT");
	store_roll_back(store);
	return !*store->failure;
}

void store_roll_back(struct store *store)
{
	if (store->database && !sqlite3_get_autocommit(store->database))
		sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
}

void store_close(struct store *store)
{
	sqlite3_close(store->database);
	store->database = NULL;
}

/* Commits are in the write-ahead log until SQLite moves them, and then it waits for the disk itself. */
int store_sync(const char *path)
{
	char log_path[PATH_MAX];
	AUTO_CLOSE const int fd =
		FORMAT_INTO(log_path, "%s-wal", path) ? open(log_path, O_RDONLY | O_CLOEXEC) : -1;

	return fd < 0 || fdatasync(fd) < 0 ? -errno : 0;
}

struct query query_new(struct store *store, const char *sql, const int64_t *numbers, size_t count)
{
	struct query query = { .store = store };

	if (!*store->failure)
		check(store, sqlite3_prepare_v2(store->database, sql, -1, &query.statement, NULL));
	for (size_t i = 1; query.statement && i < count; i++)
		check(store, sqlite3_bind_int64(query.statement, (int)i, numbers[i]));
	return query;
}

static int place_of(const struct query *query, const char *name)
{
	return sqlite3_bind_parameter_index(query->statement, name);
}

void query_bind_number(const struct query *query, const char *name, int64_t number)
{
	if (query->statement)
		check(query->store, sqlite3_bind_int64(query->statement, place_of(query, name), number));
}

void query_bind_text(const struct query *query, const char *name, const char *text)
{
	if (query->statement)
		check(query->store,
		      sqlite3_bind_text(query->statement, place_of(query, name), text, -1, SQLITE_STATIC));
}

void query_bind_bytes(const struct query *query, const char *name, const void *bytes, size_t size)
{
	if (query->statement)
		check(query->store, sqlite3_bind_blob64(query->statement, place_of(query, name), bytes, size,
							SQLITE_STATIC));
}

bool query_next(const struct query *query)
{
	const int result = *query->store->failure ? SQLITE_DONE : sqlite3_step(query->statement);

	if (result == SQLITE_ROW)
		return true;
	check(query->store, result == SQLITE_DONE ? SQLITE_OK : result);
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
