#include "service/cli/commands.h"
#include "service/cli/options.h"
#include "service/cli/service.h"

#include <inttypes.h>

/* The service has made every text printable. */
static const char *text(const json_object *object, const char *key)
{
	return json_get_text(object, key) ?: "";
}

static void print_settings(json_object *settings, const char *indent)
{
	if (!json_object_is_type(settings, json_type_object))
		return;
	json_object_object_foreach(settings, key, setting)
		printf("%s%s=%s from %s\n%s  %s: %s\n", indent, key, text(setting, "value"),
		       text(setting, "origin"), indent, text(setting, "state"), text(setting, "reason"));
}

static void print_job(const json_object *job)
{
	const json_object *warnings = json_object_object_get(job, "warnings");
	const json_object *pause = json_object_object_get(job, "pause");
	const json_object *share = json_object_object_get(job, "share");
	const size_t processes = json_length(json_object_object_get(job, "processes"));
	json_object *settings = json_object_object_get(job, "settings");

	printf("  %" PRId64 " %s (", json_get_number(job, "pid"), text(job, "name"));
	if (json_get_text(job, "user"))
		fputs(text(job, "user"), stdout);
	else
		printf("user %" PRId64, json_get_number(job, "uid"));
	if (processes > 1)
		printf(", %zu processes", processes);
	printf("%s%s)", json_get_flag(job, "compositor") ? ", compositor" : "",
	       json_get_number(job, "supervisor") ? ", under gpunice run" : "");
	if (json_get_text(job, "rules"))
		printf(", rule %s", text(job, "rules"));
	if (json_get_text(job, "scope"))
		printf(", in %s", text(job, "scope"));
	puts(!pause && settings && json_object_object_length(settings) == 0 ? ": left alone" : "");
	if (pause)
		printf("    Paused\n      %s: %s\n", text(pause, "state"), text(pause, "reason"));
	if (share)
		printf("    Share in effect: %s, as %s\n      %s: %s\n", text(share, "value"),
		       text(share, "why"), text(share, "state"), text(share, "reason"));
	print_settings(settings, "    ");
	for (size_t i = 0; i < json_length(warnings); i++)
		printf("    Warning: %s\n", json_object_get_string(json_object_array_get_idx(warnings, i)));
}

/* A NULL name stands for no GPU. */
static bool is_on(const json_object *job, const char *gpu_name)
{
	const json_object *gpus = json_object_object_get(job, "gpus");

	for (size_t i = 0; gpu_name && i < json_length(gpus); i++)
		if (strcmp(json_object_get_string(json_object_array_get_idx(gpus, i)) ?: "", gpu_name) == 0)
			return true;
	return !gpu_name && json_length(gpus) == 0;
}

/* The heading comes before the first. Returns how many there were. */
static size_t print_jobs(const json_object *jobs, const char *gpu_name, const char *heading)
{
	size_t count = 0;

	for (size_t i = 0; i < json_length(jobs); i++) {
		const json_object *job = json_object_array_get_idx(jobs, i);

		if (!is_on(job, gpu_name))
			continue;
		if (count++ == 0)
			fputs(heading, stdout);
		print_job(job);
	}
	return count;
}

static void print_status(const json_object *status)
{
	const json_object *gpus = json_object_object_get(status, "gpus");
	const json_object *jobs = json_object_object_get(status, "jobs");

	if (json_get_text(status, "configuration_error"))
		printf("The configuration was refused: %s\n", text(status, "configuration_error"));
	if (json_length(gpus) == 0)
		puts("There is no GPU.");
	for (size_t i = 0; i < json_length(gpus); i++) {
		const json_object *gpu = json_object_array_get_idx(gpus, i);

		printf("GPU %s (%s)\n", text(gpu, "name"), text(gpu, "driver"));
		print_settings(json_object_object_get(gpu, "settings"), "  ");
		if (print_jobs(jobs, text(gpu, "name"), "") == 0)
			puts("  no clients");
	}
	print_jobs(jobs, NULL, "With no GPU open\n");
}

int command_status(int argc, char **argv)
{
	const char *as_json = NULL;
	const struct own_option own_options[] = { { "json", NULL, "print JSON", &as_json }, { 0 } };
	const struct command_line line = {
		.usage =
			"Usage: gpunice status [--json]\n"
			"Show each GPU and its clients, where their settings come from, and how far each holds.\n"
			"The exit status is 3 if the service is not running.",
		.example = "gpunice status",
		.own_options = own_options,
	};
	const enum options_result result = options_read(&line, argc, argv, NULL);
	AUTO_PUT_JSON json_object *status = NULL;
	AUTO_CLOSE_BUS sd_bus *bus = NULL;

	if (result != OPTIONS_READ)
		return result == OPTIONS_HELP_SHOWN ? EXIT_SUCCESS : EXIT_USAGE;

	const int exit_status = service_connect(&bus) ?: service_describe(bus, &status);
	if (exit_status == EXIT_SUCCESS && as_json)
		puts(json_object_to_json_string_ext(status, JSON_C_TO_STRING_PRETTY |
								    JSON_C_TO_STRING_SPACED |
								    JSON_C_TO_STRING_NOSLASHESCAPE));
	else if (exit_status == EXIT_SUCCESS)
		print_status(status);
	return exit_status;
}
