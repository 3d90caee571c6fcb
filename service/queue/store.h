/*
 * The queue's SQLite file. All use is between store_begin() and store_commit(). After the first failure in
 * between, queries do nothing and find nothing, so only the commit needs checking.
 *
 * A commit survives the death of the process. To survive a power cut it needs store_sync().
 */
#pragma once

#include "base/base.h"

#define STORE_VERSION 3

/*
 * How far the store has got. SQLite takes a log that is damaged or missing for a shorter one, so a file apart
 * from the store has this too.
 */
struct store_mark {
	int64_t revision, last_id;
};

struct query {
	struct store *store;
	struct sqlite3_stmt *statement;
	const char *sql;
};

struct store {
	const char *path, *mark_path;
	struct sqlite3 *database; /* NULL until it has been opened */
	struct store_mark mark;	  /* as of the latest commit */
	char failure[256];	  /* empty while all is well */
	bool is_damaged;	  /* then it is left alone, and the failure stays */
	bool was_replaced;	  /* it was found to lack jobs whose ids have been given out */
	bool needs_scrubbing;	  /* set it on deleting a secret */

	/* Compiling a statement costs more than running it, so the latest are kept. */
	struct query idle[24];
	size_t evictions;
};

/* Opens the file, or makes it, if that has not been done. */
void store_begin(struct store *store);

/* If it returns false, nothing has changed and `failure` says why. */
bool store_commit(struct store *store);
void store_roll_back(struct store *store);

/* Leaves one whole file, unless the disk refuses. */
void store_close(struct store *store);

/* Fails the transaction if the disk has too little room. */
void store_require_room(struct store *store, size_t size);

/* Empties the log, where deleted secrets linger. It waits for the disk, briefly if store_sync() just has. */
void store_scrub(struct store *store);

/* It waits for the disk, so it is for another process. Returns negative errno. */
int store_sync(const char *path, const char *mark_path, struct store_mark mark);

/* query.c. These four fail the transaction, unless the errno or SQLite's result is 0. */
void store_fail(struct store *store, int error);
void store_fail_as_damaged(struct store *store, const char *cause);
void store_check(struct store *store, int result);
void store_run_script(struct store *store, const char *sql);

/* Before the database is closed. */
void store_drop_statements(struct store *store);

#define AUTO_QUERY __attribute__((cleanup(query_end)))

/*
 * The SQL is a literal. The last arguments are whole numbers, for ?1, ?2 and so on. The TEXTS(), which may be
 * NULL and have to outlive the query, are for the :names, in the order in which those first appear after the
 * highest ?N.
 */
#define QUERY_WITH(store, sql, texts, ...)                                                                   \
	query_new(store, sql, texts, (const int64_t[]){ 0, __VA_ARGS__ },                                    \
		  ARRAY_SIZE(((const int64_t[]){ 0, __VA_ARGS__ })))
#define QUERY(store, sql, ...) QUERY_WITH(store, sql, NULL, __VA_ARGS__)
#define TEXTS(...) ((const char *const[]){ __VA_ARGS__ })

/* Runs a query to its end. Returns the first number that it finds or 0, or else how many rows it changes. */
#define EXECUTE(...) query_finish((struct query[]){ QUERY(__VA_ARGS__) })
#define EXECUTE_WITH(...) query_finish((struct query[]){ QUERY_WITH(__VA_ARGS__) })

struct query query_new(struct store *store, const char *sql, const char *const *texts, const int64_t *numbers,
		       int count);
void query_bind_number(const struct query *query, int index, int64_t number);
void query_bind_bytes(const struct query *query, int index, const void *bytes, size_t size);

/* Once it has returned false, the query can be run again. */
bool query_next(const struct query *query);
void query_restart(const struct query *query);
int64_t query_finish(struct query *query);
void query_end(struct query *query);

/* A column of the current row. SQL's NULL is 0 or NULL. */
int64_t query_number(const struct query *query, int column);
const char *query_text(const struct query *query, int column);
const void *query_bytes(const struct query *query, int column, size_t *ret_size);
