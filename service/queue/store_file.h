/* The files of the store: what store.c needs of them. */
#pragma once

#include "service/queue/store.h"

/* Opens them, unless they are open, and makes sure that they are whole. Damage is never written to. */
void store_file_open(struct store *store);

/* After a commit: sets room aside, so that jobs can be cancelled, paused and cleaned on a full disk. */
void store_file_reserve(struct store *store);

/* store.c: these set `failure`, unless that is set already. */
void store_check(struct store *store, int result);
void store_run_script(struct store *store, const char *sql);
void store_fail_as_damaged(struct store *store, const char *cause);
