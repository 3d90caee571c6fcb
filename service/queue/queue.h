/* The queue, as the rest of the service sees it. docs/queue.md describes it. */
#pragma once

#include "lib/text/json.h"
#include "service/jobs/job.h"

extern const struct hooks queue_hooks;

static inline struct queue *queue_of(const struct manager *manager)
{
	return manager->parts[FEATURE_QUEUE];
}

int queue_start(struct manager *manager);
void queue_stop(struct manager *manager);

/* Whether the queue takes jobs, as in docs/dbus.md. */
json_object *queue_describe_health(struct manager *manager);

bool queue_has_drained(const struct device *device);
bool queue_owns(const struct job *job);

/* The store keeps the pause of a job that the queue owns. BY_NOBODY resumes. Returns a refusal, or NULL. */
const char *queue_set_pause(const struct job *job, enum authority authority);
