/* The D-Bus API; see docs/dbus.md. */
#include "lib/bus/names.h"
#include "lib/queue/names.h"
#include "service/describe.h"
#include "service/jobs/caller.h"
#include "service/jobs/control.h"
#include "service/jobs/log.h"
#include "service/jobs/polkit.h"
#include "service/jobs/tracking.h"
#include "service/queue/queue.h"
#include "service/tune/hold.h"
#include "service/usage/usage.h"
#include "service/watchdog/job_watch.h"
#include "service/watchdog/watchdog.h"
#include "service/yield/yielding.h"

static int describe(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	(void)uid, (void)error;
	const struct reader reader = bus_find_reader(call);
	AUTO_PUT_JSON json_object *status = describe_manager(
		manager, &reader, strcmp(sd_bus_message_get_path(call), BUS_BRIEF_PATH) == 0);
	return status ? sd_bus_reply_method_return(
				call, "s",
				json_object_to_json_string_ext(status, JSON_C_TO_STRING_NOSLASHESCAPE))
		      : -ENOMEM;
}

static int reload(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	if (uid != 0)
		return sd_bus_error_set_const(error, SD_BUS_ERROR_ACCESS_DENIED,
					      "use systemctl reload gpunice");
	if (manager_reload(manager) == 0)
		return sd_bus_reply_method_return(call, "");

	AUTO_PUT_JSON json_object *text = json_text(manager->policy_error.text);
	return sd_bus_error_set(error, BUS_ERROR_BAD_CONFIGURATION, json_object_get_string(text));
}

static struct job *read_job(struct manager *manager, sd_bus_message *call, sd_bus_error *error)
{
	uint32_t pid = 0;

	sd_bus_message_read(call, "u", &pid);
	const struct client *client = client_find_fresh(manager, (pid_t)pid);
	if (!client)
		sd_bus_error_setf(error, BUS_ERROR_NO_SUCH_JOB,
				  "process %u is no GPU client; see gpunice status", pid);
	else if (job_has_been_compositor(client->job))
		sd_bus_error_setf(
			error, SD_BUS_ERROR_NOT_SUPPORTED,
			"process %u is a compositor, which only the [Compositor] section applies to", pid);
	else
		return client->job;
	return NULL;
}

static int set_pause(struct job *job, enum authority authority, sd_bus_error *error)
{
	job_review(job);

	const struct situation situation = job_situation(job);
	const struct control control = control_judge_pause(&situation);

	if (authority && control.state == CONTROL_UNAVAILABLE)
		return sd_bus_error_setf(error, SD_BUS_ERROR_NOT_SUPPORTED,
					 "it has no layer to hold it, and cannot be frozen: %s",
					 control.reason);

	const bool was_paused = job->paused;
	if (!authority)
		job_watch_of(job)->is_in_doubt = false;
	if (queue_owns(job)) {
		const char *refusal = queue_set_pause(job, authority);

		if (refusal)
			return sd_bus_error_set(error, QUEUE_ERROR_REFUSED, refusal);
	} else {
		job->paused = authority ? MAX(job->paused, authority) : BY_NOBODY;
		job_update(job);
	}
	if (!authority != !was_paused)
		log_event(LOG_INFO, authority ? "paused" : "resumed",
			  ABOUT_PROCESS(&job_leader(job)->process), "%s",
			  authority ? "is paused" : "goes on");
	return 0;
}

/* Answers SetSettings, Pause and Resume. */
static int change_job(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	const bool sets = sd_bus_message_is_method_call(call, NULL, "SetSettings");
	const bool pauses = sd_bus_message_is_method_call(call, NULL, "Pause");
	const enum authority authority = uid == 0 ? BY_ADMINISTRATOR : BY_OWNER;
	struct job *job = read_job(manager, call, error);
	char cause[SETTING_CAUSE_SIZE];
	struct settings settings;

	if (!job)
		return -ESRCH;
	int result = sets ? bus_read_settings(call, &settings, error) : 0;
	if (result < 0)
		return result;

	const struct process *about = &job_leader(job)->process;
	if (uid != 0 && uid != job->owner)
		return polkit_ask(manager, call, uid, ACTION_MANAGE_OTHERS, "it is another user's program",
				  about, change_job);
	if (uid != 0 && sets && !job_allows(job, &settings, cause))
		return polkit_ask(manager, call, uid, ACTION_RAISE, cause, about, change_job);
	if (uid != 0 && !sets && !pauses && job->paused == BY_ADMINISTRATOR)
		return polkit_ask(manager, call, uid, ACTION_RAISE, "an administrator has paused it", about,
				  change_job);
	if (sets)
		job_set(job, &settings, authority);
	else
		result = set_pause(job, pauses ? authority : BY_NOBODY, error);
	return result < 0 ? result : sd_bus_reply_method_return(call, "");
}

static int resume_device(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	const struct device *device;
	const char *name = "";

	if (uid != 0)
		return polkit_ask(manager, call, uid, ACTION_RESUME_DEVICE,
				  "that is for an administrator; try it with sudo", NULL, resume_device);
	sd_bus_message_read(call, "s", &name);
	LIST_FOREACH (device, &manager->devices, link)
		if (strcmp(device->gpu.name, name) == 0) {
			watchdog_resume(device);
			return sd_bus_reply_method_return(call, "");
		}
	return sd_bus_error_set_const(error, BUS_ERROR_NO_SUCH_DEVICE,
				      "there is no such GPU; see gpunice status");
}

static int report_presence(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	return seats_take_report(&yielding_of(manager)->seats, call, uid, error);
}

static int report_refresh_rate(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	(void)error;
	return seats_take_refresh_rate(&yielding_of(manager)->seats, call, uid);
}

static int on_call(sd_bus_message *call, void *manager, sd_bus_error *error)
{
	static const struct {
		const char *name;
		bus_method run;
	} others[] = {
		{ "Describe", describe },
		{ "Hold", hold_jobs },
		{ "ResumeDevice", resume_device },
		{ "ReportPresence", report_presence },
		{ "ReportRefreshRate", report_refresh_rate },
		{ "Reload", reload },
		{ "Usage", usage_answer },
		{ "Incidents", users_list_incidents },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (sd_bus_message_is_method_call(call, NULL, others[i].name))
			return call_within_budget(others[i].run, call, manager, error);
	return call_within_budget(change_job, call, manager, error);
}

static const sd_bus_vtable methods[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_METHOD_WITH_ARGS("Describe", SD_BUS_NO_ARGS, SD_BUS_RESULT("s", json), on_call,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("SetSettings", SD_BUS_ARGS("u", pid, "a{ss}", settings), SD_BUS_NO_RESULT,
				on_call, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Pause", SD_BUS_ARGS("u", pid), SD_BUS_NO_RESULT, on_call,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Resume", SD_BUS_ARGS("u", pid), SD_BUS_NO_RESULT, on_call,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Hold", SD_BUS_ARGS("a{ub}", jobs), SD_BUS_NO_RESULT, on_call,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("ResumeDevice", SD_BUS_ARGS("s", name), SD_BUS_NO_RESULT, on_call,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_SIGNAL_WITH_ARGS("Notice", SD_BUS_ARGS("s", id, "s", summary, "s", body), 0),
	SD_BUS_METHOD_WITH_ARGS("ReportPresence", SD_BUS_ARGS("s", state, "t", idle_usec), SD_BUS_NO_RESULT,
				on_call, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("ReportRefreshRate", SD_BUS_ARGS("u", hz), SD_BUS_NO_RESULT, on_call,
				SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Usage", SD_BUS_ARGS("t", since_usec, "s", by), SD_BUS_RESULT("s", json),
				on_call, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD_WITH_ARGS("Incidents", SD_BUS_ARGS("t", since_usec, "s", boot),
				SD_BUS_RESULT("a(tas)", incidents), on_call, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_METHOD("Reload", "", "", on_call, SD_BUS_VTABLE_UNPRIVILEGED),
	SD_BUS_VTABLE_END,
};

int bus_start(struct manager *manager)
{
	int error;

	if ((error = sd_bus_open_system(&manager->bus)) < 0 ||
	    (error = sd_bus_attach_event(manager->bus, manager->event, SD_EVENT_PRIORITY_NORMAL)) < 0 ||
	    (error = sd_bus_set_exit_on_disconnect(manager->bus, true)) < 0 ||
	    (error = sd_bus_add_object_vtable(manager->bus, NULL, BUS_PATH, BUS_INTERFACE, methods,
					      manager)) < 0 ||
	    (error = sd_bus_add_object_vtable(manager->bus, NULL, BUS_BRIEF_PATH, BUS_INTERFACE, methods,
					      manager)) < 0)
		return error;
	return sd_bus_request_name(manager->bus, BUS_NAME, 0);
}
