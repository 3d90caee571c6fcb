/* Calls to the queue. As in lib/bus/client.h, each returns an exit status and tells the user why. */
#pragma once

#include "lib/bus/client.h"
#include "lib/policy/settings.h"
#include "lib/queue/names.h"
#include "lib/queue/outcome.h"
#include "lib/queue/ranges.h"

#define NO_PART (-1)

/* The arguments are as for sd_bus_message_append(), and more can be added. */
sd_bus_message *queue_new_call(sd_bus *bus, const char *method, const char *types, ...);

/* Takes over the call. While the user is over their share of the service's time, it waits and sends it again.
 */
int queue_call(sd_bus_message *call, const char *failure, sd_bus_message **ret_reply);

/* As an a{ss}. Errors stick to the message. */
void append_settings(sd_bus_message *call, const struct settings *settings);

/* What gpunice queue --json prints. */
int queue_list(sd_bus *bus, json_object **ret);
int queue_describe(sd_bus *bus, int64_t id, json_object **ret);

/* Tells the user nothing. NULL if there is no such job, or no answer. The error may be NULL. */
json_object *queue_peek(sd_bus *bus, int64_t id, sd_bus_error *error);

/* Cancel, Retry, Pause, Resume or Forget. `parts` may be NULL. */
int queue_control(sd_bus *bus, const char *method, int64_t id, const char *parts);
int queue_set_paused(sd_bus *bus, bool paused);

bool queue_job_is_own(const json_object *job);
enum part_state queue_job_state(const json_object *job);
bool queue_job_has_ended(const json_object *job);

/* In order; NO_PART alone for a job that is no array. Returns their count. */
size_t queue_job_parts(const json_object *job, int64_t ret[PARTS_PER_JOB]);

/*
 * Waits until a job has finished, through restarts of the service and the bus, and gives its last
 * description. `meanwhile` may be NULL; it is called several times a second, and ends the wait by returning
 * false.
 */
int queue_await(sd_bus **bus, int64_t id, bool (*meanwhile)(void *data), void *data, json_object **ret);

/* Waits, says why if the job did not succeed, and returns its exit status. */
int queue_wait(sd_bus **bus, int64_t id);

struct log_path {
	char text[96];
};

struct log_path queue_log_path(uid_t uid, int64_t id, int64_t part);
