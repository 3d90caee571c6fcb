/*
 * The history on disk. Each amount is added to its minute, hour, day and block of 32 days, so any period is
 * the sum of a few rows for each program. The oldest rows of each length make way for new ones.
 */
#pragma once

#include "drm/gpu.h"
#include "lib/bus/usage_key.h"
#include "lib/text/json.h"
#include "service/jobs/reader.h"
#include "service/usage/amount.h"

#include <sqlite3.h>

#define DATABASE_ROWS_PER_SPAN 16000
/* For one user in one period. Further programs are added up under OTHER_PROGRAMS. */
#define DATABASE_ROWS_PER_USER 256
#define OTHER_PROGRAMS "(other programs)"

#define AUTO_CLOSE_DATABASE __attribute__((cleanup(database_close)))

struct usage_row {
	int64_t time_s; /* since 1970 */
	uid_t uid;
	char gpu[GPU_NAME_SIZE], program[64];
	struct amount amount;
};

struct usage_query {
	int64_t since_s, now_s;
	enum usage_key by;
	struct reader reader;
};

/* These return SQLite's result codes. *ret is to be closed in any case. */
int database_open(const char *path, sqlite3 **ret);
void database_close(sqlite3 **database);

/* All or nothing. Does nothing if the last rows that were added had the same id, so it can be tried again. */
int database_add(sqlite3 *database, int64_t id, const struct usage_row *rows, size_t count);

/* Gives the object that docs/dbus.md describes. */
int database_query(sqlite3 *database, const struct usage_query *query, json_object **ret);
