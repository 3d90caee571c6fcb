/* The D-Bus API of the queue; see docs/dbus.md. */
#include "lib/process/cgroup.h"
#include "lib/queue/ranges.h"
#include "service/jobs/caller.h"
#include "service/jobs/log.h"
#include "service/jobs/polkit.h"
#include "service/queue/private.h"
#include "service/queue/submit_call.h"

#include <fnmatch.h>

#define CLEANED_AT_ONCE 200
/* A loop of submissions leaves this much of the user's budget to their programs. */
#define RESERVE_NS NS_PER_S

struct reply {
	TAILQ_ENTRY(reply) link;
	sd_bus_message *call, *message;
	uint64_t commit;
};

/* Ends a transaction that has changed nothing, or is to change nothing. */
static int finish_reading(struct queue *queue, const char *name, const char *refusal, sd_bus_error *error)
{
	store_roll_back(&queue->store);
	if (*queue->store.failure)
		return sd_bus_error_setf(error, QUEUE_ERROR_STORAGE, "%s%s", queue->store.failure,
					 queue->store.is_damaged ? DAMAGE_HINT : "");
	return refusal ? sd_bus_error_set(error, name, refusal) : 0;
}

static int refuse_unknown(struct queue *queue, sd_bus_error *error)
{
	return finish_reading(queue, QUEUE_ERROR_NO_SUCH_JOB, "there is no such job; see gpunice queue",
			      error);
}

/*
 * Commits, and has the caller answered once the disk has it. The answer is one id, a list of them, or none.
 */
static int finish_change(struct queue *queue, sd_bus_message *call, const char *signature, const int64_t *ids,
			 size_t count, sd_bus_error *error)
{
	AUTO_UNREF_MESSAGE sd_bus_message *message = NULL;
	AUTO_FREE struct reply *reply = malloc(sizeof(*reply));

	if (!reply || sd_bus_message_new_method_return(call, &message) < 0 ||
	    (*signature == 'a' ? sd_bus_message_append_array(message, 't', ids, count * sizeof(*ids))
			       : sd_bus_message_append(message, signature, count ? *ids : 0)) < 0) {
		store_roll_back(&queue->store);
		return -ENOMEM;
	}
	if (!queue_commit_change(queue))
		return finish_reading(queue, NULL, NULL, error);
	*reply = (struct reply){ .call = sd_bus_message_ref(call),
				 .message = sd_bus_message_ref(message),
				 .commit = queue->commits };
	TAILQ_INSERT_TAIL(&queue->replies, reply, link);
	reply = NULL;
	queue_advance_by(queue, now_ns());
	return 1;
}

void methods_answer(struct queue *queue, int sync_error)
{
	for (struct reply *reply;
	     (reply = TAILQ_FIRST(&queue->replies)) && reply->commit <= queue->syncing;) {
		if (sync_error < 0)
			sd_bus_reply_method_errorf(
				reply->call, QUEUE_ERROR_STORAGE,
				"the disk did not confirm it (%s), but it may have been done",
				strerror(-sync_error));
		else
			sd_bus_send(NULL, reply->message, NULL);
		TAILQ_REMOVE(&queue->replies, reply, link);
		sd_bus_message_unref(reply->call);
		sd_bus_message_unref(reply->message);
		free(reply);
	}
}

void methods_announce(struct queue *queue, int64_t job)
{
	store_begin(&queue->store);
	const bool has_finished = jobdb_is_finished(&queue->store, job);
	const bool has_skipped = EXECUTE(
		&queue->store,
		"SELECT 1 FROM dependencies JOIN parts USING (job) WHERE needs = ?1 AND state = 'skipped'",
		job);
	if (queue_commit(queue) && has_finished)
		sd_bus_emit_signal(queue->manager->bus, QUEUE_PATH, QUEUE_INTERFACE, "Finished", "t",
				   has_skipped ? 0 : job);
}

static int add_job(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	AUTO_CLEAR_CALL struct submit_call request = { .room = SUBMISSION_BYTES_MAX };
	struct submission submission = submission_default();
	struct queue *queue = queue_of(manager);
	char cause[SETTING_CAUSE_SIZE];
	struct pool pool;
	int64_t id = 0;
	const int result = submit_call_read(call, &submission, &request, error);

	if (result < 0)
		return result;
	pool_read(queue, &pool);
	AUTO_FREE char *device = submission.options[SUBMIT_DEVICE]
					 ? pool_replace_numbers(&pool, submission.options[SUBMIT_DEVICE])
					 : NULL;
	if (device)
		submission.options[SUBMIT_DEVICE] = device;
	if (!pool_could_run(&pool, &submission, cause))
		return sd_bus_error_set(error, QUEUE_ERROR_REFUSED, cause);

	const struct new_job job = { uid,	   &submission,	 request.command,	request.entries,
				     request.size, pool.has_gpu, request.quoted_command };
	store_begin(&queue->store);
	store_require_room(&queue->store, 2 * request.size);
	const char *refusal = jobdb_add(&queue->store, &job, time(NULL), &id);
	account_check(queue, uid);
	return refusal ? finish_reading(queue, QUEUE_ERROR_REFUSED, refusal, error)
		       : finish_change(queue, call, "t", &id, 1, error);
}

/* The job stays the caller's, although polkit's leave comes as if from root. */
static int add_authorised_job(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	const int result = bus_find_caller(call, &uid);

	return result < 0 ? result : add_job(manager, call, uid, error);
}

/* The bus knows who opened the connection. Once that process has ended, its pid may be another's. */
static bool comes_from_login(sd_bus_message *call, uid_t uid)
{
	__attribute__((cleanup(sd_bus_creds_unrefp))) sd_bus_creds *creds = NULL;
	__attribute__((cleanup(identity_clear))) struct identity identity = { 0 };
	pid_t pid;

	if (sd_bus_query_sender_creds(call, SD_BUS_CREDS_PID, &creds) < 0 ||
	    sd_bus_creds_get_pid(creds, &pid) < 0)
		return false;

	AUTO_FREE char *cgroup = cgroup_of_process(pid);
	return cgroup &&
	       (scope_is_in_login(cgroup) || fnmatch(QUEUE_UNIT_PATTERN, cgroup, FNM_PATHNAME) == 0) &&
	       identity_read(pid, &identity) && identity.uid == uid;
}

static int submit(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	if (uid == 0 || comes_from_login(call, uid))
		return add_job(manager, call, uid, error);
	return polkit_ask(manager, call, uid, ACTION_SUBMIT,
			  "a program outside a login needs the polkit action " ACTION_SUBMIT, NULL,
			  add_authorised_job);
}

static void hide_user(json_object *job, const struct reader *reader)
{
	if (reader_sees(reader, json_get_number(job, "uid")))
		return;
	json_put(job, "uid", NULL);
	json_put(job, "user", NULL);
}

static int list(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	struct queue *queue = queue_of(manager);
	const bool is_page = sd_bus_message_is_method_call(call, NULL, "List");
	int64_t id = 0, next = 0;

	sd_bus_message_read(call, "t", &id);
	store_begin(&queue->store);
	AUTO_PUT_JSON json_object *answer = is_page ? listing_page(&queue->store, id, uid, &next)
						    : listing_describe(&queue->store, id, uid);
	if (!answer)
		return refuse_unknown(queue, error);

	const struct reader reader = bus_find_reader(call);
	AUTO_PUT_JSON json_object *jobs =
		is_page ? json_object_get(json_object_object_get(answer, "jobs")) : json_object_new_array();
	if (!is_page)
		json_append(jobs, json_object_get(answer));
	needs_explain(queue, jobs);
	for (size_t i = 0; i < json_length(jobs); i++)
		hide_user(json_object_array_get_idx(jobs, i), &reader);
	return finish_reading(queue, NULL, NULL, error)
		       ?: sd_bus_reply_method_return(
				  call, is_page ? "st" : "s",
				  json_object_to_json_string_ext(answer, JSON_C_TO_STRING_NOSLASHESCAPE),
				  next);
}

/*
 * Not every file system can set room aside, and a running job may be what fills it. Returns 0 if the call's
 * error stands.
 */
static int control_unrecorded(struct queue *queue, sd_bus_message *call, const struct selection *selection,
			      sd_bus_error *error)
{
	const bool cancels = sd_bus_message_is_method_call(call, NULL, "Cancel");
	const bool pauses = sd_bus_message_is_method_call(call, NULL, "Pause");
	AUTO_FREE char *cause = strdup(error->message);

	if (!cause || !(cancels || pauses) ||
	    !runs_override(queue, selection, cancels, pauses ? selection->authority : BY_NOBODY))
		return 0;
	sd_bus_error_free(error);
	return sd_bus_error_setf(error, QUEUE_ERROR_STORAGE,
				 "what runs of it is %s, but that is not on record: %s",
				 cancels ? "being ended" : "held", cause);
}

static int control(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	static const struct {
		const char *method;
		const char *(*change)(struct store *store, const struct selection *selection);
	} changes[] = {
		{ "Cancel", jobdb_cancel }, { "Retry", jobdb_retry },	{ "Pause", jobdb_pause },
		{ "Resume", jobdb_resume }, { "Forget", jobdb_forget }, { "Acknowledge", jobdb_acknowledge },
	};
	struct selection selection = { .authority = uid == 0 ? BY_ADMINISTRATOR : BY_OWNER,
				       .now_s = time(NULL) };
	struct queue *queue = queue_of(manager);
	const char *refusal = NULL;
	uid_t owner;
	int result = sd_bus_message_read(call, "ts", &selection.job, &selection.parts);

	if (result < 0)
		return result;
	if (*selection.parts && (refusal = ranges_check(selection.parts)))
		return sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS, "the text of the parts %s",
					 refusal);
	store_begin(&queue->store);
	if (!jobdb_find_owner(&queue->store, selection.job, &owner))
		return refuse_unknown(queue, error);
	if (uid != 0 && uid != owner)
		return finish_reading(queue, NULL, NULL, error)
			       ?: polkit_ask(manager, call, uid, ACTION_MANAGE_OTHERS,
					     "it is another user's job", NULL, control);
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		if (sd_bus_message_is_method_call(call, NULL, changes[i].method))
			refusal = changes[i].change(&queue->store, &selection);
	result = refusal ? finish_reading(queue, QUEUE_ERROR_REFUSED, refusal, error)
			 : finish_change(queue, call, "", NULL, 0, error);
	if (sd_bus_message_is_method_call(call, NULL, "Resume"))
		runs_override(queue, &selection, false, BY_NOBODY);
	if (sd_bus_error_has_name(error, QUEUE_ERROR_STORAGE))
		return control_unrecorded(queue, call, &selection, error) ?: result;
	if (result >= 0 && !sd_bus_message_is_method_call(call, NULL, "Acknowledge")) {
		runs_reread(queue);
		methods_announce(queue, selection.job);
	}
	return result;
}

static int set_paused(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	struct queue *queue = queue_of(manager);
	int paused = false;

	sd_bus_message_read(call, "b", &paused);
	store_begin(&queue->store);
	jobdb_pause_user(&queue->store, uid, paused);
	account_check(queue, uid);
	if (!paused && jobdb_user_is_paused(&queue->store, uid))
		return finish_reading(queue, QUEUE_ERROR_REFUSED, "an administrator has paused it", error);

	const int result = finish_change(queue, call, "", NULL, 0, error);
	if (result >= 0)
		runs_reread(queue);
	return result;
}

static int set_drained(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	struct queue *queue = queue_of(manager);
	const struct device *device;
	const char *name = "";
	int drained = false;

	if (uid != 0)
		return polkit_ask(manager, call, uid, ACTION_RESUME_DEVICE,
				  "that is for an administrator; try it with sudo", NULL, set_drained);
	sd_bus_message_read(call, "sb", &name, &drained);
	LIST_FOREACH (device, &manager->devices, link)
		if (strcmp(device->gpu.name, name) == 0)
			break;
	if (!device)
		return sd_bus_error_set_const(error, BUS_ERROR_NO_SUCH_DEVICE,
					      "there is no such GPU; see gpunice status");
	store_begin(&queue->store);
	EXECUTE_WITH(&queue->store,
		     drained ? "REPLACE INTO drained VALUES (:gpu)" : "DELETE FROM drained WHERE gpu = :gpu",
		     TEXTS(name));

	const int result = finish_change(queue, call, "", NULL, 0, error);
	if (result < 0)
		return result;
	store_begin(&queue->store);
	pool_read_drained(queue);
	queue_commit(queue);
	log_event(LOG_NOTICE, drained ? "gpu-drained" : "gpu-undrained", ABOUT_GPU(name), "GPU %s gets %s",
		  name, drained ? "no new queued job, as asked" : "queued jobs again");
	return result;
}

static int clean(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	struct store *store = &queue_of(manager)->store;
	int64_t ids[CLEANED_AT_ONCE];
	size_t count = 0;

	store_begin(store);
	struct query query = QUERY(
		store,
		"SELECT id FROM jobs WHERE uid = ?1 AND NOT disowned AND NOT EXISTS (SELECT 1 FROM parts"
		" INDEXED BY unfinished WHERE job = id AND ended IS NULL) ORDER BY id",
		uid);
	while (count < CLEANED_AT_ONCE && query_next(&query))
		ids[count++] = query_number(&query, 0);
	query_end(&query);
	for (size_t i = 0; i < count; i++)
		jobdb_forget(store, &(struct selection){ .job = ids[i], .parts = "" });
	return finish_change(queue_of(manager), call, "at", ids, count, error);
}

static int dispatch(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	static const struct {
		const char *name;
		bus_method run;
	} methods[] = {
		{ "Submit", submit },	     { "List", list },	 { "Describe", list },
		{ "SetPaused", set_paused }, { "Clean", clean }, { "SetDrained", set_drained },
	};

	if (uid != 0 && !budget_admits(&manager->budget, uid, now_ns() - RESERVE_NS))
		return sd_bus_error_set_const(error, SD_BUS_ERROR_LIMITS_EXCEEDED, TOO_MANY_REQUESTS);
	queue_follow_clock(queue_of(manager));
	store_begin(&queue_of(manager)->store);
	account_check(queue_of(manager), uid);
	if (!queue_commit(queue_of(manager)))
		return finish_reading(queue_of(manager), NULL, NULL, error);
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (sd_bus_message_is_method_call(call, NULL, methods[i].name))
			return methods[i].run(manager, call, uid, error);
	return control(manager, call, uid, error);
}

static int on_call(sd_bus_message *call, void *manager, sd_bus_error *error)
{
	return call_within_budget(dispatch, call, manager, error);
}

#define CONTROL(name)                                                                                        \
	SD_BUS_METHOD_WITH_ARGS(name, SD_BUS_ARGS("t", id, "s", parts), SD_BUS_NO_RESULT, on_call,           \
				SD_BUS_VTABLE_UNPRIVILEGED)

int methods_start(struct queue *queue)
{
	static const sd_bus_vtable methods[] = {
		SD_BUS_VTABLE_START(0),
		SD_BUS_METHOD_WITH_ARGS("Submit",
					SD_BUS_ARGS("aay", arguments, "aay", environment, "ay", directory,
						    "u", umask, "a{ss}", settings, "a{ss}", options),
					SD_BUS_RESULT("t", id), on_call, SD_BUS_VTABLE_UNPRIVILEGED),
		SD_BUS_METHOD_WITH_ARGS("List", SD_BUS_ARGS("t", after), SD_BUS_RESULT("s", json, "t", next),
					on_call, SD_BUS_VTABLE_UNPRIVILEGED),
		SD_BUS_METHOD_WITH_ARGS("Describe", SD_BUS_ARGS("t", id), SD_BUS_RESULT("s", json), on_call,
					SD_BUS_VTABLE_UNPRIVILEGED),
		CONTROL("Cancel"),
		CONTROL("Retry"),
		CONTROL("Pause"),
		CONTROL("Resume"),
		CONTROL("Forget"),
		CONTROL("Acknowledge"),
		SD_BUS_METHOD_WITH_ARGS("SetPaused", SD_BUS_ARGS("b", paused), SD_BUS_NO_RESULT, on_call,
					SD_BUS_VTABLE_UNPRIVILEGED),
		SD_BUS_METHOD_WITH_ARGS("SetDrained", SD_BUS_ARGS("s", gpu, "b", drained), SD_BUS_NO_RESULT,
					on_call, SD_BUS_VTABLE_UNPRIVILEGED),
		SD_BUS_METHOD_WITH_ARGS("Clean", SD_BUS_NO_ARGS, SD_BUS_RESULT("at", ids), on_call,
					SD_BUS_VTABLE_UNPRIVILEGED),
		SD_BUS_SIGNAL_WITH_ARGS("Finished", SD_BUS_ARGS("t", id), 0),
		SD_BUS_VTABLE_END,
	};

	return sd_bus_add_object_vtable(queue->manager->bus, NULL, QUEUE_PATH, QUEUE_INTERFACE, methods,
					queue->manager);
}
