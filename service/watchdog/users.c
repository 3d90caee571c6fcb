#include "service/watchdog/users.h"

#include "lib/bus/names.h"
#include "lib/incident/explain.h"
#include "lib/incident/fields.h"
#include "lib/incident/history.h"
#include "lib/incident/owners.h"
#include "service/jobs/slow_call.h"
#include "service/watchdog/watch.h"
#include "service/yield/yielding.h"

/* Work can hang after its process has ended. Much later, the pid may be another's. */
#define AFTERMATH_NS (30 * NS_PER_S)
/* From a reset to the journal's time for its first line. */
#define JOURNAL_DELAY_NS NS_PER_S
/* The latest so many. */
#define LISTED_MAX 500

struct listing {
	uid_t uid;
	int64_t since_us;
	char boot[64];

	int error;
	size_t count; /* of all, which go round in `items` */
	struct listed {
		struct incident incident;
		int64_t time_us;
	} items[LISTED_MAX];
};

static struct departure as_of_now(const struct client *client)
{
	return (struct departure){ { client->process, client->use }, client->job->uid, now_ns() };
}

void users_note_departure(const struct client *client)
{
	struct watchdog *watchdog = watchdog_of(client->job->manager);

	watchdog->departures[watchdog->departure_count++ % DEPARTURES] = as_of_now(client);
}

/* When the driver named the process, or one of its threads, during the incident; or 0. */
static int64_t named_ns(const struct watch_record *record, pid_t pid)
{
	const struct incident *incident = &record->incident;
	const int64_t time_ns = lost_work_named_ns(&record->lost_work, pid);

	if (time_ns > 0 && time_ns >= incident->first_ns - JOURNAL_DELAY_NS)
		return time_ns;
	return incident->pid == pid ? incident->first_ns : 0;
}

static void add_if_named(struct watch_record *record, const struct departure *program)
{
	struct incident *incident = &record->incident;
	const struct process *process = &program->finding.process;
	const int64_t time_ns = named_ns(record, process->pid);

	if (!time_ns || program->time_ns < time_ns - AFTERMATH_NS ||
	    !process_started_before(process, time_ns))
		return;
	if (incident->pid > 0 && process_has_thread(process->pid, incident->pid))
		incident_add_owner(incident, program->uid, incident->pid);
	incident_add_owner(incident, program->uid, process->pid);
}

static void add_if_bystander(struct watch_record *record, const struct departure *program)
{
	struct incident *incident = &record->incident;
	const bool hits_all = incident->reach == GPU_RESET_WHOLE || incident->kind == INCIDENT_LOST ||
			      record->recovery.health == HEALTH_DEAD;

	if (hits_all && use_includes(&program->finding.use, &record->gpu) &&
	    program->time_ns >= incident->first_ns - JOURNAL_DELAY_NS &&
	    process_started_before(&program->finding.process, incident->last_ns))
		incident_add_owner(incident, program->uid, program->finding.process.pid);
}

static void for_each_program(struct watch *watch,
			     void (*add)(struct watch_record *record, const struct departure *program))
{
	const struct watchdog *watchdog = watchdog_of(watch->manager);
	const struct client *client;

	LIST_FOREACH (client, &watch->manager->clients, link) {
		const struct departure program = as_of_now(client);

		add(&watch->record, &program);
	}
	for (size_t i = 0; i < MIN(watchdog->departure_count, DEPARTURES); i++)
		add(&watch->record, &watchdog->departures[i]);
}

void users_find(struct watch *watch)
{
	for_each_program(watch, add_if_named);
	for_each_program(watch, add_if_bystander);
}

void users_notify(const struct watch *watch)
{
	const struct incident *incident = &watch->record.incident;
	const char *cursor = incident->owners;

	if (incident->resets == 0 && incident->reach == GPU_RESET_NONE && incident->kind != INCIDENT_LOST)
		return;
	for (uid_t uid; incident_next_owner(incident, &cursor, &uid);) {
		struct incident own = *incident;

		incident_narrow_to_owner(&own, uid, processes_are_public());
		AUTO_FREE char *sentence = incident_summary(&own);
		if (sentence)
			notify_user(watch->manager, uid, incident->id,
				    incident->kind == INCIDENT_LOST
					    ? "Your program has lost its GPU"
					    : "Your program was caught in a GPU reset",
				    sentence);
	}
}

static void prepare(void *owner, void *shared)
{
	const struct slow_call *call = owner;
	struct listing *listing = shared;
	const char *boot = "";
	uint64_t since_us = 0;

	sd_bus_message_read(call->message, "ts", &since_us, &boot);
	listing->uid = call->reader.uid;
	listing->since_us = (int64_t)MIN(since_us, INT64_MAX);
	listing->count = 0;
	listing->error = FORMAT_INTO(listing->boot, "%s", boot) ? 0 : -EDOM;
}

static void keep_if_own(const struct incident *incident, int64_t time_us, void *context)
{
	struct listing *listing = context;
	struct listed listed = { *incident, time_us };

	if (incident_narrow_to_owner(&listed.incident, listing->uid, false))
		listing->items[listing->count++ % LISTED_MAX] = listed;
}

static void run(void *shared)
{
	struct listing *listing = shared;
	struct history_query query = { .since_us = listing->since_us };

	if (!listing->error && *listing->boot)
		listing->error = history_find_boot(NULL, listing->boot, &query.boot);
	if (listing->error >= 0)
		listing->error = history_list(&query, keep_if_own, listing);
}

static int append_incident(sd_bus_message *reply, const struct listed *listed)
{
	struct incident_fields fields;
	int result;

	incident_to_fields(&listed->incident, &fields);
	if ((result = sd_bus_message_open_container(reply, 'r', "tas")) < 0 ||
	    (result = sd_bus_message_append(reply, "t", listed->time_us)) < 0 ||
	    (result = sd_bus_message_append_strv(reply, fields.list)) < 0)
		return result;
	return sd_bus_message_close_container(reply);
}

static int answer(sd_bus_message *call, const struct listing *listing)
{
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
	int result = listing ? listing->error : -ETIMEDOUT;

	if (result < 0 || (result = sd_bus_message_new_method_return(call, &reply)) < 0)
		return result;
	result = sd_bus_message_open_container(reply, 'a', "(tas)");
	for (size_t i = MAX(listing->count, LISTED_MAX) - LISTED_MAX; result >= 0 && i < listing->count; i++)
		result = append_incident(reply, &listing->items[i % LISTED_MAX]);
	if (result < 0 || (result = sd_bus_message_close_container(reply)) < 0)
		return result;
	return sd_bus_send(NULL, reply, NULL);
}

static void finish(void *owner, const void *shared)
{
	struct slow_call *call = owner;
	const int result = answer(call->message, shared);

	if (result < 0)
		sd_bus_reply_method_errno(call->message, -result, NULL);
	slow_call_free(call);
}

int users_list_incidents(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	static const struct task_type type = { prepare, run, finish };

	(void)uid;
	return slow_call_submit(manager, &watchdog_of(manager)->journal_helper, &type, call, error);
}
