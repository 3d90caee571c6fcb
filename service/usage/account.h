/* What each process has used of each GPU lately, and where that is added up. */
#pragma once

#include "service/jobs/job_gpu.h"
#include "service/usage/amount.h"

struct account {
	LIST_ENTRY(account) link;
	struct job_gpu *job_gpu;
	const struct client *client;
	struct amount last; /* in the interval that ended at the last reading */
	int64_t elapsed_ns, read_ns;
	int64_t peak_bytes;
	int64_t recent_busy_ns, recent_ns; /* in which earlier intervals count ever less */
};

/* The part of a job_gpu. */
struct accounts {
	LIST_HEAD(, account) list;
	int64_t layer_busy_ns; /* at the last reading */
};

static inline struct accounts *accounts_of(const struct job_gpu *job_gpu)
{
	return job_gpu->parts[FEATURE_USAGE];
}

/* The part of a job. */
static inline struct amount *job_total(const struct job *job)
{
	return job->parts[FEATURE_USAGE];
}

/* The part of a device: its load outside the queue, and the meter while it has clients. */
struct device_usage {
	struct load outside_queue;
	int64_t booked_ns; /* until when an earlier meter may have booked its clients */
	unsigned job_count;
	struct meter *meter;
};

static inline struct device_usage *device_usage(const struct device *device)
{
	return device->parts[FEATURE_USAGE];
}

/* Finds or makes it. NULL if the client does not use that GPU. */
struct account *account_get(const struct client *client, const struct device *device);

/* Takes what it has used between two times. */
void account_book(struct account *account, const struct amount *amount, int64_t from_ns, int64_t until_ns);

/* Books what it has probably used since the last reading, as the counters of a file go with the file. */
void account_book_rest(struct account *account);

void account_close(struct account *account);

bool job_is_queued(const struct job *job);
