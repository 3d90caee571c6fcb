#include "service/queue/store.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define LOG_SUFFIX "-wal"
/* A small change takes some 20 KiB of the log, and now and then a page of the store. */
#define LOG_RESERVE (192 << 10)
#define GROWTH_STEP (32 << 10)

static const char store_schema[] = {
#include "service/queue/schema.sql.inc"
};
static const char store_schema_2[] = {
#include "service/queue/schema-2.sql.inc"
};
static const char store_schema_3[] = {
#include "service/queue/schema-3.sql.inc"
};

struct path {
	char text[PATH_MAX];
};

static struct path path_with(const char *path, const char *suffix)
{
	struct path ret;

	snprintf(ret.text, sizeof(ret.text), "%s%s", path, suffix);
	return ret;
}

/* -1 if there is no such file. */
static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_size : -1;
}

static struct store_mark read_mark(const char *path)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[64] = "", *rest;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return (struct store_mark){ 0 };
	const int64_t revision = strtoll(text, &rest, 10);
	return (struct store_mark){ revision, strtoll(rest, NULL, 10) };
}

/* In place and at one length, which needs no room on the disk and is never half done. */
static int write_mark(const char *path, struct store_mark mark)
{
	AUTO_CLOSE const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || dprintf(fd, "%20" PRId64 " %20" PRId64 "\n", mark.revision, mark.last_id) < 0)
		return -errno;
	return fdatasync(fd) < 0 ? -errno : 0;
}

/* Under another name, so that a store with nothing in it can only be a damaged one. */
static void create(struct store *store, struct store_mark *mark)
{
	const struct path draft = path_with(store->path, "-new");

	mark->revision = 0;
	store_fail(store, write_mark(store->mark_path, *mark));
	unlink(draft.text);
	const mode_t old_umask = umask(0077);
	store_check(store, sqlite3_open(draft.text, &store->database));
	umask(old_umask);
	store_run_script(store, "PRAGMA journal_mode = OFF; BEGIN");
	store_run_script(store, store_schema);
	store_run_script(store, "COMMIT");
	sqlite3_close(store->database);
	store->database = NULL;
	if (!*store->failure && rename(draft.text, store->path) < 0)
		store_fail(store, -errno);
}

/* Only reads. Returns the store's version. */
static int64_t verify(struct store *store, const struct store_mark *mark)
{
	const int64_t version = EXECUTE(store, "PRAGMA user_version");

	if (version > STORE_VERSION)
		snprintf(store->failure, sizeof(store->failure),
			 "%s has format %d, from a later gpunice; this one knows only format %d", store->path,
			 (int)version, STORE_VERSION);
	if (version < 1)
		store_fail_as_damaged(store, "it has no tables");
	if (!EXECUTE(store, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"))
		store_fail_as_damaged(store, "its pages do not fit together");
	if ((version > 1 ? EXECUTE(store, "SELECT revision FROM meta") : 0) < mark->revision)
		store_fail_as_damaged(store, "its latest changes are gone from its " LOG_SUFFIX " file");
	return version;
}

static void bring_up_to_date(struct store *store, int64_t version, const struct store_mark *mark)
{
	store_run_script(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
				"PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = ON; BEGIN");
	if (version < 2)
		store_run_script(store, store_schema_2);
	if (version < 3)
		store_run_script(store, store_schema_3);

	const bool lacks_jobs = EXECUTE(store, "SELECT seq FROM sqlite_sequence") < mark->last_id;
	if (lacks_jobs) {
		EXECUTE(store, "DELETE FROM sqlite_sequence");
		EXECUTE(store, "INSERT INTO sqlite_sequence VALUES ('jobs', ?1)", mark->last_id);
	}
	if (store_commit(store))
		store->was_replaced = lacks_jobs;
}

static void open_whole(struct store *store)
{
	const off_t log_size = size_of(path_with(store->path, LOG_SUFFIX).text);
	struct store_mark mark = read_mark(store->mark_path);

	if (size_of(store->path) < 0 && errno == ENOENT && log_size <= 0)
		create(store, &mark);
	/* SQLite would take it for a new one, and delete the log. */
	if (size_of(store->path) <= 0)
		store_fail_as_damaged(store, "it is empty or missing");
	if (*store->failure)
		return;
	store_check(store, sqlite3_open_v2(store->path, &store->database,
					   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
	/* If it is refused, closing it has to leave a log that was there, and no other. */
	sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log_size >= 0, NULL);
	/* With the file to itself, SQLite needs no shared memory, for which a full disk has no room. */
	store_run_script(store, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -256;"
				"PRAGMA temp_store = MEMORY");
	sqlite3_file_control(store->database, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){ GROWTH_STEP });
	bring_up_to_date(store, verify(store, &mark), &mark);
	store_drop_statements(store);
	if (*store->failure) {
		sqlite3_close(store->database);
		store->database = NULL;
		return;
	}
	/* The last service may have died before it could. */
	store->needs_scrubbing = true;
	store_scrub(store);
	sqlite3_db_release_memory(store->database);
}

/* Damage is never written to. */
static void ensure_open(struct store *store)
{
	int has_moved = false;

	if (!store->database) {
		open_whole(store);
		return;
	}
	sqlite3_file_control(store->database, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
	if (has_moved || size_of(store->path) == 0)
		store_fail_as_damaged(store, "it was emptied or removed while in use");
}

static bool checkpoint(struct store *store, int mode)
{
	return sqlite3_wal_checkpoint_v2(store->database, NULL, mode, NULL, NULL) == SQLITE_OK;
}

/* So that jobs can be cancelled, paused and cleaned on a full disk. */
static void reserve_room(struct store *store)
{
	AUTO_CLOSE const int log = open(path_with(store->path, LOG_SUFFIX).text, O_WRONLY | O_CLOEXEC);
	sqlite3_int64 size = EXECUTE(store, "PRAGMA page_count") * EXECUTE(store, "PRAGMA page_size");

	sqlite3_file_control(store->database, "main", SQLITE_FCNTL_SIZE_HINT, &size);
	/* After a checkpoint the log is written from its beginning again. */
	if (log >= 0 && fallocate(log, FALLOC_FL_KEEP_SIZE, lseek(log, 0, SEEK_END), LOG_RESERVE) < 0 &&
	    errno == ENOSPC)
		checkpoint(store, SQLITE_CHECKPOINT_RESTART);
}

void store_begin(struct store *store)
{
	if (store->is_damaged)
		return;
	store->failure[0] = '\0';
	ensure_open(store);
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
		reserve_room(store);
	return true;
}

void store_roll_back(struct store *store)
{
	if (store->database && !sqlite3_get_autocommit(store->database))
		sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
}

void store_require_room(struct store *store, size_t size)
{
	struct statvfs disk;

	if (statvfs(store->path, &disk) == 0 && disk.f_blocks > 0 &&
	    disk.f_bfree * disk.f_frsize < size + LOG_RESERVE)
		store_fail(store, -ENOSPC);
}

void store_scrub(struct store *store)
{
	if (!store->needs_scrubbing || !store->database || store->is_damaged)
		return;
	store->needs_scrubbing = !checkpoint(store, SQLITE_CHECKPOINT_TRUNCATE);
	reserve_room(store);
}

/* Commits are in the log until SQLite moves them, and then it waits for the disk itself. */
int store_sync(const char *path, const char *mark_path, struct store_mark mark)
{
	AUTO_CLOSE const int log = open(path_with(path, LOG_SUFFIX).text, O_RDONLY | O_CLOEXEC);

	return log < 0 || fdatasync(log) < 0 ? -errno : write_mark(mark_path, mark);
}

void store_close(struct store *store)
{
	if (!store->database)
		return;
	store_begin(store);
	store_roll_back(store);

	const bool is_whole = !*store->failure && checkpoint(store, SQLITE_CHECKPOINT_TRUNCATE);
	/* With no log to lose any more, a backup may take its place. */
	if (is_whole)
		write_mark(store->mark_path, (struct store_mark){ .last_id = store->mark.last_id });
	sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !is_whole, NULL);
	store_drop_statements(store);
	sqlite3_close(store->database);
	store->database = NULL;
}
