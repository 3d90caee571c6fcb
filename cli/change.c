#include "cli/change.h"

#include "cli/commands.h"
#include "lib/queue/client.h"
#include "lib/text/message.h"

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

bool change_concerns(const struct change *change, const json_object *job)
{
	const json_object *processes = json_object_object_get(job, "processes");

	for (size_t i = 0; i < change->count; i++) {
		/* The job of a detached container may have no other process. */
		if (change->pids[i] == json_get_number(job, "supervisor"))
			return true;
		for (size_t j = 0; j < json_length(processes); j++)
			if (change->pids[i] ==
			    json_get_number(json_object_array_get_idx(processes, j), "pid"))
				return true;
	}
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

		for (enum setting j = 0; change_concerns(change, job) && j < SETTING_COUNT; j++) {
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

void change_read_arguments(const struct command_line *line, int argc, char **argv, struct change *change)
{
	const struct flags *flags = &change->flags;

	options_read(line, argc, argv, &change->settings);
	if (optind < argc)
		change->target = argv[optind++];
	if (!!change->target + !!flags->pid + !!flags->job + !!flags->queue + !!flags->device != 1 ||
	    optind < argc) {
		say("%s takes one pid or name%s, as in: %s", argv[0],
		    line->own_options ? ", or a queued job's id" : "", line->example);
		exit(EXIT_USAGE);
	}
	change->has_settings = settings_has_any(&change->settings);
	if (line->settings_taken && !change->has_settings) {
		say("there is nothing to set; give a flag, as in: %s", line->example);
		exit(EXIT_USAGE);
	}
}

int change_programs(sd_bus *bus, struct change *change, const char *target)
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
