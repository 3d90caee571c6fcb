#include "lib/queue/client.h"

#include "lib/text/message.h"

#include <ctype.h>

#define BUDGET_WAIT_NS (100 * NS_PER_MS)
#define BUDGET_TRIES 600
#define TICK_US 200000
/* A service that is killed may not have sent its signal. */
#define ASK_AGAIN_NS (5 * NS_PER_S)

sd_bus_message *queue_new_call(sd_bus *bus, const char *method, const char *types, ...)
{
	sd_bus_message *call = NULL;
	va_list arguments;

	if (sd_bus_message_new_method_call(bus, &call, BUS_NAME, QUEUE_PATH, QUEUE_INTERFACE, method) < 0)
		return NULL;
	sd_bus_message_set_allow_interactive_authorization(call, isatty(STDIN_FILENO));
	va_start(arguments, types);
	sd_bus_message_appendv(call, types, arguments);
	va_end(arguments);
	return call;
}

static int try_call(sd_bus_message *taken, sd_bus_error *error, sd_bus_message **ret_reply)
{
	AUTO_UNREF_MESSAGE sd_bus_message *call = taken;
	AUTO_FREE_BUS_ERROR sd_bus_error unwanted = SD_BUS_ERROR_NULL;

	error = error ?: &unwanted;
	for (int tries = 1;; tries++) {
		const int result = sd_bus_call(NULL, call, SERVICE_TIMEOUT_US, error, ret_reply);

		if (!sd_bus_error_has_name(error, SD_BUS_ERROR_LIMITS_EXCEEDED) || tries == BUDGET_TRIES)
			return result;
		sd_bus_error_free(error);
		sleep_ns(BUDGET_WAIT_NS);
	}
}

int queue_call(sd_bus_message *call, const char *failure, sd_bus_message **ret_reply)
{
	AUTO_FREE_BUS_ERROR sd_bus_error error = SD_BUS_ERROR_NULL;
	const int result = try_call(call, &error, ret_reply);

	if (!sd_bus_error_has_name(&error, SD_BUS_ERROR_NO_REPLY))
		return service_explain(result, &error, failure);
	say("%s: the service ended before it answered; gpunice queue shows whether it got that far", failure);
	return EXIT_FAILURE;
}

void append_settings(sd_bus_message *call, const struct settings *settings)
{
	sd_bus_message_open_container(call, 'a', "{ss}");
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(settings, i))
			sd_bus_message_append(call, "{ss}", setting_table[i].key,
					      setting_format(i, settings->values[i]).text);
	sd_bus_message_close_container(call);
}

static json_object *read_json(sd_bus_message *reply)
{
	const char *text;

	return sd_bus_message_read(reply, "s", &text) > 0 ? json_tokener_parse(text) : NULL;
}

static int check_answer(const json_object *answer)
{
	if (!answer)
		say("cannot understand the service's answer");
	return answer ? EXIT_SUCCESS : EXIT_FAILURE;
}

int queue_list(sd_bus *bus, json_object **ret)
{
	int64_t after = 0;

	*ret = NULL;
	do {
		AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
		const int status =
			queue_call(queue_new_call(bus, "List", "t", after), "cannot read the queue", &reply);
		AUTO_PUT_JSON json_object *page = status == EXIT_SUCCESS ? read_json(reply) : NULL;
		const json_object *jobs = json_object_object_get(page, "jobs");

		if (!page || sd_bus_message_read(reply, "t", &after) <= 0)
			return status ?: check_answer(NULL);
		for (size_t i = 0; *ret && i < json_length(jobs); i++)
			json_append(json_object_object_get(*ret, "jobs"),
				    json_object_get(json_object_array_get_idx(jobs, i)));
		*ret = *ret ?: json_object_get(page);
	} while (after != 0);
	return EXIT_SUCCESS;
}

int queue_describe(sd_bus *bus, int64_t id, json_object **ret)
{
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
	char failure[64];

	snprintf(failure, sizeof(failure), "cannot look up job %" PRId64, id);
	return queue_call(queue_new_call(bus, "Describe", "t", id), failure, &reply)
		       ?: check_answer(*ret = read_json(reply));
}

json_object *queue_peek(sd_bus *bus, int64_t id, sd_bus_error *error)
{
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;

	return try_call(queue_new_call(bus, "Describe", "t", id), error, &reply) >= 0 ? read_json(reply)
										      : NULL;
}

int queue_control(sd_bus *bus, const char *method, int64_t id, const char *parts)
{
	char failure[64];

	snprintf(failure, sizeof(failure), "cannot %c%s job %" PRId64, tolower(*method), method + 1, id);
	return queue_call(queue_new_call(bus, method, "ts", id, parts ?: ""), failure, NULL);
}

int queue_set_paused(sd_bus *bus, bool paused)
{
	return queue_call(queue_new_call(bus, "SetPaused", "b", paused),
			  paused ? "cannot pause the queue" : "cannot resume the queue", NULL);
}

/* A deleted user's job may have our uid, but we get none of its details. */
bool queue_job_is_own(const json_object *job)
{
	return json_get_number(job, "uid") == getuid() && json_get_text(job, "command");
}

enum part_state queue_job_state(const json_object *job)
{
	int64_t state;

	return parse_name(json_get_text(job, "state") ?: "", part_state_names, PART_STATE_COUNT, &state)
		       ? (enum part_state)state
		       : PART_WAITING;
}

bool queue_job_has_ended(const json_object *job)
{
	return part_has_ended(queue_job_state(job));
}

static int compare_parts(const void *a, const void *b)
{
	return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

/* The parts in all states, taken together, name each part once. */
size_t queue_job_parts(const json_object *job, int64_t ret[PARTS_PER_JOB])
{
	const json_object *states = json_object_object_get(job, "parts");
	size_t count = 0;

	for (enum part_state i = 0; i < PART_STATE_COUNT; i++) {
		const char *text = json_get_text(states, part_state_names[i]) ?: "";

		for (struct range range; ranges_next(&text, &range);)
			for (int64_t part = range.first; part <= range.last && count < PARTS_PER_JOB; part++)
				ret[count++] = part;
	}
	qsort(ret, count, sizeof(*ret), compare_parts);
	if (count == 0)
		ret[count++] = NO_PART;
	return count;
}

struct waiter {
	int64_t id, ask_ns;
	json_object **job;
	sd_bus_slot *match;
	bool has_complained;
};

static int on_finished(sd_bus_message *signal, void *data, sd_bus_error *unused)
{
	struct waiter *waiter = data;
	int64_t id = 0;

	(void)unused;
	sd_bus_message_read(signal, "t", &id);
	if (id == 0 || id == waiter->id)
		waiter->ask_ns = 0;
	return 0;
}

/* Returns -1 to go on. */
static int ask_again(sd_bus *bus, struct waiter *waiter)
{
	AUTO_FREE_BUS_ERROR sd_bus_error error = SD_BUS_ERROR_NULL;
	json_object *fresh = queue_peek(bus, waiter->id, &error);

	waiter->ask_ns = now_ns() + ASK_AGAIN_NS;
	if (fresh) {
		json_object_put(*waiter->job);
		*waiter->job = fresh;
	} else if (sd_bus_error_has_name(&error, QUEUE_ERROR_NO_SUCH_JOB)) {
		say("job %" PRId64 " is not in the queue; see gpunice queue", waiter->id);
		return EXIT_FAILURE;
	} else if (sd_bus_error_has_name(&error, QUEUE_ERROR_STORAGE) && !waiter->has_complained) {
		say("still waiting for job %" PRId64 ", though %s", waiter->id, error.message);
		waiter->has_complained = true;
	}
	return queue_job_has_ended(*waiter->job) ? EXIT_SUCCESS : -1;
}

/* Returns false if the bus has gone. */
static bool listen_for(sd_bus *bus, uint64_t timeout_us)
{
	const int result = sd_bus_process(bus, NULL) ?: sd_bus_wait(bus, timeout_us);

	return result >= 0 || result == -EINTR;
}

static void reconnect(sd_bus **bus, struct waiter *waiter)
{
	waiter->match = sd_bus_slot_unref(waiter->match);
	waiter->ask_ns = 0;
	*bus = sd_bus_close_unref(*bus);
	sleep_ns(TICK_US * NS_PER_US);
	sd_bus_open_system(bus);
}

int queue_await(sd_bus **bus, int64_t id, bool (*meanwhile)(void *data), void *data, json_object **ret)
{
	struct waiter waiter = { .id = id, .job = ret };
	int status = -1;

	while (status < 0) {
		if (*bus && !waiter.match)
			sd_bus_match_signal(*bus, &waiter.match, BUS_NAME, QUEUE_PATH, QUEUE_INTERFACE,
					    "Finished", on_finished, &waiter);
		if (waiter.match && now_ns() >= waiter.ask_ns && (status = ask_again(*bus, &waiter)) >= 0)
			break;
		if (meanwhile && !meanwhile(data))
			status = EXIT_FAILURE;
		else if (!waiter.match || !listen_for(*bus, meanwhile ? TICK_US : ASK_AGAIN_NS / NS_PER_US))
			reconnect(bus, &waiter);
	}
	sd_bus_slot_unref(waiter.match);
	return status;
}

int queue_wait(sd_bus **bus, int64_t id)
{
	AUTO_PUT_JSON json_object *job = NULL;
	const int status = queue_await(bus, id, NULL, NULL, &job);
	const char *state = json_get_text(job, "state"), *reason = json_get_text(job, "reason");

	if (status != EXIT_SUCCESS || strcmp(state, part_state_names[PART_DONE]) == 0)
		return status;

	const char *parts = json_get_text(json_object_object_get(job, "parts"), state);
	say("job %" PRId64 " %s %s%s%s%s%s", id, strcmp(state, part_state_names[PART_FAILED]) ? "was" : "has",
	    state, parts ? " in parts " : "", parts ?: "", reason ? ": " : "", reason ?: "");
	/* If this fails, a later wait only tells of the job once more. */
	if (queue_job_is_own(job) && !json_get_flag(job, "reported"))
		try_call(queue_new_call(*bus, "Acknowledge", "ts", id, ""), NULL, NULL);
	return (int)json_get_number(job, "exit_status") ?: EXIT_FAILURE;
}

struct log_path queue_log_path(uid_t uid, int64_t id, int64_t part)
{
	struct log_path path;
	char suffix[24] = "";

	if (part != NO_PART)
		snprintf(suffix, sizeof(suffix), "_%" PRId64, part);
	snprintf(path.text, sizeof(path.text), LOGS_ROOT QUEUE_LOGS_FORMAT "/%" PRId64 "%s.log", uid, id,
		 suffix);
	return path;
}
