/* How much every client uses each GPU, now and in the past, as the rest of the service sees it. */
#pragma once

#include "service/jobs/job.h"

/* Each is -1 where nothing counts it. */
struct usage_total {
	int64_t busy_ns, peak_bytes;
};

extern const struct hooks usage_hooks;

int usage_start(struct manager *manager);

/* Writes what is left. */
void usage_stop(struct manager *manager);

/* The Usage call. */
int usage_answer(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error);

/* Over all GPUs, for as long as this process has known the job. A client that is leaving counts in full. */
struct usage_total usage_of_job(const struct job *job);

/* Of one GPU's time in the last seconds, in hundredths of a percent, summed over its GPUs; or -1. */
int64_t usage_share_of_job(const struct job *job);

/* How busy programs other than queued jobs have kept it over the last 10 s. */
int usage_outside_queue_percent(const struct device *device);
