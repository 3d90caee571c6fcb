/*
 * The queue's jobs in the store, and all that changes them. Every job is made of parts, which are what runs.
 * Call these within a transaction. One that refuses returns the cause, and the caller has to roll back.
 */
#pragma once

#include "lib/queue/outcome.h"
#include "lib/queue/submission.h"
#include "lib/text/json.h"
#include "service/queue/store.h"

/* Finished jobs count until they are cleaned away. */
#define PARTS_PER_USER 20000
#define BYTES_PER_USER (256 << 20)

struct new_job {
	uid_t uid;
	const struct submission *submission; /* its command and directory are not looked at */
	const char *command;		     /* to be shown */
	const void *entries;
	size_t size;
	bool needs_gpu;
	const char *quoted_command; /* may be NULL */
};

const char *jobdb_add(struct store *store, const struct new_job *job, int64_t now_s, int64_t *ret_id);

/* False if there is no such job. Those of a deleted user are root's. */
bool jobdb_find_owner(struct store *store, int64_t job, uid_t *ret);
bool jobdb_is_finished(struct store *store, int64_t job);

/* `parts` is a checked list as in ranges.h, or empty for the whole job. An authority is as in job.h. */
struct selection {
	int64_t job;
	const char *parts;
	int authority;
	int64_t now_s;
};

/* A part that runs is only marked. */
const char *jobdb_cancel(struct store *store, const struct selection *selection);
const char *jobdb_retry(struct store *store, const struct selection *selection);
const char *jobdb_pause(struct store *store, const struct selection *selection);
const char *jobdb_resume(struct store *store, const struct selection *selection);
const char *jobdb_acknowledge(struct store *store, const struct selection *selection);
const char *jobdb_forget(struct store *store, const struct selection *selection);

void jobdb_pause_user(struct store *store, uid_t uid, bool paused);
bool jobdb_user_is_paused(struct store *store, uid_t uid);

enum account_state {
	ACCOUNT_SAME,
	ACCOUNT_MISSING,  /* deleted, or its directory service is down */
	ACCOUNT_REPLACED, /* the jobs that the uid had are now cancelled, and root's */
};

/* `name` is that of whoever has the uid now, or empty. */
enum account_state jobdb_note_account(struct store *store, uid_t uid, const char *name, int64_t now_s);

#define CLOCK_JUMP_S 2

/* When the clock has been set, moves the times of this boot with it. */
void jobdb_follow_clock(struct store *store, const char *boot, int64_t boot_time_s, int64_t now_s);

struct attempt {
	int64_t job, part, number;
};

/* Counts as the user's turn, and fills in the attempt's number. */
void jobdb_start(struct store *store, struct attempt *attempt, const char *gpu, int64_t fraction,
		 const char *boot, int64_t now_s);

/* An authority of 0 resumes it, whoever has paused it. */
void jobdb_set_pause(struct store *store, const struct attempt *attempt, int authority);

void jobdb_set_reset_role(struct store *store, const struct attempt *attempt, enum reset_role role);

/* Either is negative if nothing has counted it. */
struct run_usage {
	int64_t gpu_time_ns, peak_memory_bytes;
};

void jobdb_add_usage(struct store *store, const struct attempt *attempt, struct run_usage usage);

/* The store adds what it knows of `cancelling` and `reset_role`. */
struct outcome jobdb_end(struct store *store, const struct attempt *attempt, struct attempt_end end,
			 int64_t now_s);

/* listing.c: the JSON of docs/dbus.md. Only root and the owner get a job's details. */

json_object *listing_describe(struct store *store, int64_t job, uid_t reader);

/* Some of the jobs after one. *ret_next is the job to go on after, or 0 at the end. */
json_object *listing_page(struct store *store, int64_t after, uid_t reader, int64_t *ret_next);
