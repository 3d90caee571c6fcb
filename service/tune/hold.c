#include "service/tune/hold.h"

#include "lib/tune/search.h"
#include "service/jobs/polkit.h"

/* A lease on the page, so that it ends whatever becomes of the caller or of the service. */
#define HOLD_NS NS_PER_S
#define ADMINISTRATORS 8

/*
 * The connections that polkit has allowed. A hold is renewed several times a second, and each question could
 * ask for a password. The bus never reuses a name.
 */
static char administrators[ADMINISTRATORS][32];
static unsigned administrator_count;

static bool is_administrator(sd_bus_message *call)
{
	for (size_t i = 0; i < ADMINISTRATORS; i++)
		if (strcmp(administrators[i], sd_bus_message_get_sender(call) ?: "?") == 0)
			return true;
	return false;
}

static int hold_as_administrator(struct manager *manager, sd_bus_message *call, uid_t uid,
				 sd_bus_error *error)
{
	const unsigned place = administrator_count++ % ADMINISTRATORS;

	if (!FORMAT_INTO(administrators[place], "%s", sd_bus_message_get_sender(call) ?: ""))
		administrators[place][0] = '\0';
	return hold_jobs(manager, call, uid, error);
}

int hold_jobs(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	struct job *jobs[SEARCH_JOBS_MAX];
	int held[SEARCH_JOBS_MAX + 1], result = sd_bus_message_enter_container(call, 'a', "{ub}");
	size_t count = 0;
	uint32_t pid;

	for (size_t read = 0;
	     result > 0 && (result = sd_bus_message_read(call, "{ub}", &pid, &held[count])) > 0;) {
		const struct client *client = client_find(manager, (pid_t)pid);

		if (++read > SEARCH_JOBS_MAX)
			return sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS,
						 "at most %d jobs can be held at once", SEARCH_JOBS_MAX);
		/* Tasks end at any time, so a pid that is no job's is passed over. */
		if (client && client->job->page && !job_has_been_compositor(client->job))
			jobs[count++] = client->job;
	}
	if (result < 0)
		return result;
	for (size_t i = 0; uid != 0 && i < count; i++)
		if (jobs[i]->owner != uid && !is_administrator(call))
			return polkit_ask(manager, call, uid, ACTION_MANAGE_OTHERS,
					  "they are another user's programs; use sudo",
					  &job_leader(jobs[i])->process, hold_as_administrator);
	for (size_t i = 0; i < count; i++) {
		jobs[i]->tuned_until_ns = now_ns() + HOLD_NS;
		job_hold_until(jobs[i], held[i] ? jobs[i]->tuned_until_ns : 0);
	}
	return sd_bus_reply_method_return(call, "");
}

static json_object *describe_work(const struct job *job)
{
	json_object *array = json_object_new_array();
	uint64_t items[DEVICES_MAX] = { 0 };
	size_t count = DEVICES_MAX;

	job_finished_items(job, items);
	while (count > 0 && items[count - 1] == 0)
		count--;
	for (size_t i = 0; i < count; i++)
		json_append(array, json_object_new_uint64(items[i]));
	return array;
}

void hold_describe(const struct job *job, json_object *object)
{
	const bool counts = job_has_layer(job) && job_is_managed(job);

	json_put(object, "held_in_turn", json_object_new_boolean(counts && job_has_hold_lease(job)));
	const unsigned limit = counts ? job_task_limit(job) : 0;
	json_put(object, "task_limit", limit ? json_object_new_uint64(limit) : NULL);
	json_put(object, "finished_work", counts ? describe_work(job) : NULL);
}
