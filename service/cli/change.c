/* gpunice set, pause and resume. */
#include "service/cli/commands.h"
#include "service/cli/queue_client.h"
#include "service/common/message.h"
#include "service/queue/submission.h"

#include <inttypes.h>

#define MAX_TARGETS 1024

/* What may stand in place of the target. */
struct flags {
	const char *pid, *job, *queue, *device;
};

struct change {
	const char *verb, *method, *target;
	struct flags flags;
	struct settings settings;
	bool has_settings;
	int64_t pids[MAX_TARGETS];
	size_t count;
};

static bool has_name(const json_object *job, const char *name)
{
	const json_object *processes = json_object_object_get(job, "processes");

	for (size_t i = 0; i < json_length(processes); i++) {
		const json_object *process = json_object_array_get_idx(processes, i);
		const char *path = json_get_text(process, "executable") ?: "";

		if (strcmp(json_get_text(process, "name") ?: "", name) == 0 ||
		    (*path && (strcmp(path, name) == 0 || strcmp(basename(path), name) == 0)))
			return true;
	}
	return false;
}

/* As for killall, a name means all the user's own programs of that name, and for root everyone's. */
static int find_targets(sd_bus *bus, const char *target, struct change *change)
{
	AUTO_PUT_JSON json_object *status = NULL;

	if (*target && target[strspn(target, "0123456789")] == '\0') {
		change->pids[change->count++] = strtoll(target, NULL, 10);
		if (change->pids[0] <= INT32_MAX)
			return EXIT_SUCCESS;
		say("there is no process %s", target);
		return EXIT_FAILURE;
	}

	const int exit_status = service_describe(bus, &status);
	const json_object *jobs = json_object_object_get(status, "jobs");
	for (size_t i = 0; i < json_length(jobs) && change->count < MAX_TARGETS; i++) {
		const json_object *job = json_object_array_get_idx(jobs, i);

		if ((getuid() == 0 || json_get_number(job, "uid") == getuid()) && has_name(job, target))
			change->pids[change->count++] = json_get_number(job, "pid");
	}
	if (exit_status == EXIT_SUCCESS && change->count == 0) {
		say("%s is named '%s'; see gpunice status",
		    getuid() == 0 ? "no GPU client" : "none of your GPU clients", target);
		return EXIT_FAILURE;
	}
	return exit_status;
}

static int send_change(sd_bus *bus, const struct change *change, int64_t pid)
{
	AUTO_UNREF_MESSAGE sd_bus_message *call = service_new_call(bus, change->method);
	char failure[64];

	snprintf(failure, sizeof(failure), "cannot %s %" PRId64, change->verb, pid);
	if (call)
		sd_bus_message_append(call, "u", (uint32_t)pid);
	if (call && change->has_settings)
		append_settings(call, &change->settings);
	return service_call(bus, call, failure, NULL);
}

static bool is_target(const struct change *change, const json_object *job)
{
	const json_object *processes = json_object_object_get(job, "processes");

	for (size_t i = 0; i < change->count; i++)
		for (size_t j = 0; j < json_length(processes); j++)
			if (change->pids[i] ==
				    json_get_number(json_object_array_get_idx(processes, j), "pid") ||
			    change->pids[i] == json_get_number(job, "supervisor"))
				return true;
	return false;
}

/* The service keeps a setting that it cannot enforce, since that may change. The user has to know. */
static void warn_of_unenforced(sd_bus *bus, const struct change *change)
{
	AUTO_PUT_JSON json_object *status = NULL;

	service_describe(bus, &status);
	const json_object *jobs = json_object_object_get(status, "jobs");
	for (size_t i = 0; i < json_length(jobs); i++) {
		const json_object *job = json_object_array_get_idx(jobs, i);

		for (enum setting j = 0; is_target(change, job) && j < SETTING_COUNT; j++) {
			const char *key = setting_table[j].key;
			const json_object *setting =
				json_object_object_get(json_object_object_get(job, "settings"), key);

			if (settings_has(&change->settings, j) &&
			    strcmp(json_get_text(setting, "state") ?: "", "unavailable") == 0)
				say("%s=%s is not enforced for %" PRId64 ": %s", key,
				    json_get_text(setting, "value"), json_get_number(job, "pid"),
				    json_get_text(setting, "reason"));
		}
	}
}

/* The target may come before the flags, as people write it, or after them. Returns -1 to go on. */
static int read_arguments(const struct command_line *line, int argc, char **argv, struct change *change)
{
	const struct flags *flags = &change->flags;

	if (argc > 1 && argv[1][0] != '-') {
		change->target = argv[1];
		argv[1] = argv[0];
		argv++, argc--;
	}
	const enum options_result result = options_read(line, argc, argv, &change->settings);
	if (result != OPTIONS_READ)
		return result == OPTIONS_HELP_SHOWN ? EXIT_SUCCESS : EXIT_USAGE;
	if (!change->target && optind < argc)
		change->target = argv[optind++];
	if (!!change->target + !!flags->pid + !!flags->job + !!flags->queue + !!flags->device != 1 ||
	    optind < argc) {
		say("%s takes one pid or name%s, as in: %s", argv[0],
		    line->own_options ? ", or a queued job's id" : "", line->example);
		return EXIT_USAGE;
	}
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		change->has_settings |= settings_has(&change->settings, i);
	if (line->settings_taken && !change->has_settings) {
		say("there is nothing to set; give a flag, as in: %s", line->example);
		return EXIT_USAGE;
	}
	return -1;
}

static int change_programs(sd_bus *bus, struct change *change, const char *target)
{
	int status = find_targets(bus, target, change);

	if (status != EXIT_SUCCESS)
		return status;
	for (size_t i = 0; i < change->count; i++)
		status = send_change(bus, change, change->pids[i]) ?: status;
	if (status == EXIT_SUCCESS && change->has_settings)
		warn_of_unenforced(bus, change);
	return status;
}

int command_set(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "Usage: gpunice set PID|NAME OPTION...\n"
			 "Change the settings of a running program, until it ends.\n"
			 "One that was not sliced from its start is only paced.",
		.example = "gpunice set hashcat --share 20",
		.settings_taken = ALL_SETTINGS,
		.takes_operands = true,
		.has_no_defaults = true,
	};
	struct change change = { .verb = "change", .method = "SetSettings", .settings = settings_default() };
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	const int status = read_arguments(&line, argc, argv, &change);

	return status >= 0 ? status : service_connect(&bus) ?: change_programs(bus, &change, change.target);
}

static bool is_gpu_client(const json_object *status, int64_t pid)
{
	const struct change change = { .pids = { pid }, .count = 1 };
	const json_object *jobs = json_object_object_get(status, "jobs");

	for (size_t i = 0; i < json_length(jobs); i++)
		if (is_target(&change, json_object_array_get_idx(jobs, i)))
			return true;
	return false;
}

/* A bare number may be a pid or the id of a queued job. */
static int hold_number(sd_bus *bus, struct change *change, int64_t number)
{
	AUTO_PUT_JSON json_object *status = NULL, *job = queue_peek(bus, number);
	const int exit_status = service_describe(bus, &status);

	if (exit_status != EXIT_SUCCESS)
		return exit_status;
	if (!is_gpu_client(status, number)) {
		if (job)
			return queue_control(bus, change->method, number, NULL);
		say("%" PRId64 " is no GPU client and no queued job; see gpunice status and gpunice queue",
		    number);
		return EXIT_FAILURE;
	}
	if (!job || queue_job_has_ended(job) || (getuid() != 0 && json_get_number(job, "uid") != getuid()))
		return change_programs(bus, change, change->target);
	say("%" PRId64 " is both a queued job and a process; say which with --job or --pid", number);
	return EXIT_USAGE;
}

static int hold(const struct command_line *line, int argc, char **argv, struct change *change)
{
	const struct flags *flags = &change->flags;
	const int status = read_arguments(line, argc, argv, change);
	const char *number = flags->job ?: flags->pid;
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	int64_t id = 0;

	if (status >= 0)
		return status;
	if (number && parse_job_id(number, &id)) {
		say("%s '%s' is not a number above 0", flags->job ? "--job" : "--pid", number);
		return EXIT_USAGE;
	}
	if (flags->device)
		return resume_device(flags->device);
	if (service_connect(&bus) != EXIT_SUCCESS)
		return EXIT_NO_SERVICE;
	if (flags->queue)
		return queue_set_paused(bus, strcmp(change->method, "Pause") == 0);
	if (flags->job)
		return queue_control(bus, change->method, id, NULL);
	if (flags->pid || parse_job_id(change->target, &id))
		return change_programs(bus, change, flags->pid ?: change->target);
	return hold_number(bus, change, id);
}

#define HOLD_OPTIONS(flags)                                                                                  \
	{ "pid", "PID", "a process, where the number alone could mean either", &(flags).pid },               \
		{ "job", "ID", "a queued job, likewise", &(flags).job },                                     \
	{                                                                                                    \
		"queue", NULL, "all your queued jobs, later ones too; for root, everyone's", &(flags).queue  \
	}

int command_pause(int argc, char **argv)
{
	struct change change = { .verb = "pause", .method = "Pause", .settings = settings_default() };
	const struct own_option own_options[] = { HOLD_OPTIONS(change.flags), { 0 } };
	const struct command_line line = {
		.usage =
			"Usage: gpunice pause PID|NAME|ID\n"
			"       gpunice pause --queue\n"
			"Hold a running program's GPU work until gpunice resume, or until the service stops.\n"
			"A queued job is held if it runs, and else is not started.",
		.example = "gpunice pause hashcat",
		.own_options = own_options,
		.takes_operands = true,
	};

	return hold(&line, argc, argv, &change);
}

int command_resume(int argc, char **argv)
{
	struct change change = { .verb = "resume", .method = "Resume", .settings = settings_default() };
	const struct own_option own_options[] = {
		HOLD_OPTIONS(change.flags),
		{ "device", "GPU", "a GPU by its name in gpunice status, or its place there from 0",
		  &change.flags.device },
		{ 0 },
	};
	const struct command_line line = {
		.usage =
			"Usage: gpunice resume PID|NAME|ID\n"
			"       gpunice resume --queue\n"
			"       gpunice resume --device GPU\n"
			"Let a paused program or queued job go on, or give work again to a GPU that the watchdog\n"
			"gave up on.",
		.example = "gpunice resume hashcat",
		.own_options = own_options,
		.takes_operands = true,
	};

	return hold(&line, argc, argv, &change);
}
