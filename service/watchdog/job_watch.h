/* The watchdog's part of a job: its stalls, and what recovery does to it. */
#pragma once

#include "lib/supervision/ending.h"
#include "service/jobs/job.h"

struct watch;

struct job_watch {
	int64_t last_tick_ns;
	int64_t quiet_until_ns; /* no further stall is logged before */
	unsigned unlogged_stalls;
	unsigned busy_readings; /* in a row; see unmanaged.c */
	bool is_reported_as_unmanaged;
	int64_t named_ns; /* when a driver last named one of its threads for a hang or reset */

	int64_t shortened_ns;
	bool is_in_doubt; /* and held while a client's doubted work is in flight */

	struct watch *ended_for; /* NULL unless it is being ended */
	struct process ended;
	struct timer ending_timer;
	struct termination termination;
};

static inline struct job_watch *job_watch_of(const struct job *job)
{
	return job->parts[FEATURE_WATCHDOG];
}

void job_watch_init(struct job *job);
void job_watch_close(struct job *job);

/* Reads the layer's counters. Call it at each heartbeat. */
void job_watch_progress(struct job *job, int64_t now_ns);

/* Takes note if gpunice run has decided to end the job. */
void job_watch_take_ending(struct job *job);

/* Never for the compositor, or for a program that no rule or user has touched. */
bool job_allows_recovery(const struct job *job, enum recovery step);
bool job_watch_holds(const struct job *job);

/* These act on the client's whole job. */
void job_shorten_slices(const struct client *client, struct watch *watch);
void job_hold_in_doubt(struct client *client, struct watch *watch);
void job_end(const struct client *client, struct watch *watch, enum ending ending);
