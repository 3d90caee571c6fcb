/* Gathers rows in memory, has a helper write them now and then, and answers the Usage call. */
#pragma once

#include "service/jobs/manager.h"
#include "service/usage/database.h"

#define USAGE_DATABASE "/var/lib/gpunice/usage.db"

struct recorder {
	struct helper helper;
	struct task task;
	struct timer timer;
	struct usage_row *rows;
	size_t count;
	size_t sent; /* the first so many have gone to the helper under `id`, and may have been written */
	int64_t id;
	int last_error;
	int64_t started_ns;
};

static inline struct recorder *recorder_of(const struct manager *manager)
{
	return manager->parts[FEATURE_USAGE];
}

void recorder_add(struct recorder *recorder, const struct usage_row *row);

/* When a GPU has lost its last client, so that the service has no cause to wake later. */
void recorder_write_soon(struct recorder *recorder);
