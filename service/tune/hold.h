/* The service's side of gpunice tune: short holds through the layer, and the counters to measure them by. */
#pragma once

#include "lib/text/json.h"
#include "service/jobs/job.h"

/* The method Hold; see docs/dbus.md. */
int hold_jobs(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error);

/* Adds "held_in_turn", "task_limit" and "finished_work" to a job's status. */
void hold_describe(const struct job *job, json_object *object);
