/* gpunice queue. The service has made every text printable. */
#include "cli/commands.h"
#include "cli/job_ids.h"
#include "lib/queue/client.h"
#include "lib/queue/outcome.h"

#define ROW "%6s  %-10s  %-11s  %8s  %s\n"
#define INDENT "        "

static struct value_text format_running_time(const json_object *job)
{
	const int64_t started_s = json_get_number(job, "started");
	const int64_t seconds = (json_get_number(job, "ended") ?: time(NULL)) - started_s;
	const bool is_between_attempts = strcmp(json_get_text(job, "state") ?: "", "queued") == 0;
	struct value_text ret = { "" };

	if (started_s && seconds >= 0 && !is_between_attempts)
		snprintf(ret.text, sizeof(ret.text), "%" PRId64 ":%02d:%02d", seconds / 3600,
			 (int)(seconds / 60 % 60), (int)(seconds % 60));
	return ret;
}

static void print_parts(const json_object *job)
{
	const char *separator = INDENT "parts ";

	for (enum part_state i = 0; i < PART_STATE_COUNT; i++) {
		const char *parts = json_get_text(json_object_object_get(job, "parts"), part_state_names[i]);

		if (parts)
			printf("%s%s %s", separator, parts, part_state_names[i]);
		separator = parts ? "; " : separator;
	}
	putchar('\n');
}

static void print_list(const char *before, const json_object *list, const char *after)
{
	if (json_length(list) == 0)
		return;
	printf(INDENT "%s", before);
	for (size_t i = 0; i < json_length(list); i++)
		printf("%s %s", i > 0 ? "," : "", json_object_get_string(json_object_array_get_idx(list, i)));
	puts(after);
}

static void print_job(const json_object *job)
{
	const json_object *after = json_object_object_get(job, "after_all"),
			  *counts = json_object_object_get(job, "counts");

	printf(ROW, json_get_text(job, "id") ?: "", json_get_text(job, "user") ?: json_get_text(job, "uid") ?: "",
	       json_get_text(job, "state") ?: "", format_running_time(job).text,
	       json_get_text(job, "name") ?: json_get_text(job, "command") ?: "-");
	print_list("on", json_object_object_get(job, "gpus"), "");
	if (json_get_text(job, "array"))
		print_parts(job);
	if (json_get_number(counts, "waiting") || json_get_number(counts, "skipped"))
		print_list(json_length(after) > 1 ? "needs jobs" : "needs job", after, " to succeed");
	if (json_get_text(job, "reason"))
		printf(INDENT "%s%s\n",
		       queue_job_has_ended(job) || json_get_text(job, "array") ? "" : "before: ",
		       json_get_text(job, "reason"));
	if (json_get_text(job, "found"))
		printf(INDENT "auto: %s\n", json_get_text(job, "found"));
}

static void print_queue(const json_object *queue)
{
	const json_object *jobs = json_object_object_get(queue, "jobs");

	if (json_get_flag(queue, "paused"))
		puts("The queue is paused; see gpunice resume --help.");
	if (json_length(jobs) == 0)
		puts("The queue is empty.");
	else
		printf(ROW, "ID", "USER", "STATE", "TIME", "JOB");
	for (size_t i = 0; i < json_length(jobs); i++)
		print_job(json_object_array_get_idx(jobs, i));
}

static int describe_some(sd_bus *bus, const int64_t *ids, json_object **ret)
{
	AUTO_PUT_JSON json_object *jobs = json_object_new_array();
	int status = EXIT_SUCCESS;

	json_put(*ret = json_object_new_object(), "jobs", json_object_get(jobs));
	for (size_t i = 0; ids[i] && status == EXIT_SUCCESS; i++) {
		json_object *job = NULL;

		status = queue_describe(bus, ids[i], &job);
		json_append(jobs, job);
	}
	return status;
}

int command_queue(int argc, char **argv)
{
	const char *as_json = NULL;
	const struct own_option own_options[] = { { "json", NULL, "print JSON", &as_json }, { 0 } };
	const struct command_line line = {
		.usage = "Usage: gpunice queue [--json] [ID]...\n"
			 "Show the jobs of the queue. Of other users' jobs it shows only the state.",
		.example = "gpunice queue",
		.own_options = own_options,
	};
	AUTO_FREE int64_t *ids = job_ids_read(line, argc, argv);
	AUTO_PUT_JSON json_object *queue = NULL;
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	int status = service_connect(&bus);

	if (status || (status = *ids ? describe_some(bus, ids, &queue) : queue_list(bus, &queue)))
		return status;
	if (as_json)
		puts(json_object_to_json_string_ext(queue, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
								   JSON_C_TO_STRING_NOSLASHESCAPE));
	else
		print_queue(queue);
	return EXIT_SUCCESS;
}
