/* The service's state as JSON, which docs/dbus.md describes. */
#pragma once

#include "lib/text/json.h"
#include "service/jobs/job.h"
#include "service/jobs/reader.h"

/* In a brief one, each job has only what differs from the job before it. */
json_object *describe_manager(struct manager *manager, const struct reader *reader, bool is_brief);
