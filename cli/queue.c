/* gpunice queue. The service has made every text printable. */
#include "cli/commands.h"
#include "cli/job_ids.h"
#include "lib/queue/client.h"
#include "lib/queue/outcome.h"
#include "lib/text/message.h"

#define ROW "%6s  %-10s  %-11s  %8s  %-10s  %-10s  %s\n"
#define DAY_S 86400
#define INDENT "        "

static struct value_text format_running_time(const json_object *job)
{
	const int64_t started_s = json_get_number(job, "started");
	const int64_t seconds = (json_get_number(job, "ended") ?: time(NULL)) - started_s;
	const bool is_between_attempts = queue_job_state(job) == PART_QUEUED;
	struct value_text ret = { "" };

	if (started_s && seconds >= 0 && !is_between_attempts)
		snprintf(ret.text, sizeof(ret.text), "%" PRId64 ":%02d:%02d", seconds / 3600,
			 (int)(seconds / 60 % 60), (int)(seconds % 60));
	return ret;
}

/* Within the last six days, the day of the week tells the date. */
static struct value_text format_clock_time(const json_object *job, const char *key)
{
	const time_t time_s = json_get_number(job, key), age_s = time(NULL) - time_s;
	struct value_text ret = { "" };
	struct tm local;

	if (time_s && localtime_r(&time_s, &local))
		strftime(ret.text, sizeof(ret.text), age_s < 6L * DAY_S ? "%a %H:%M" : "%Y-%m-%d", &local);
	return ret;
}

static void print_usage(const json_object *job)
{
	const int64_t peak_bytes = json_get_number(job, "peak_memory_bytes");

	if (json_get_text(job, "gpu_time_ns"))
		printf(INDENT "GPU time %s%s",
		       format_rough_duration(json_get_number(job, "gpu_time_ns")).text,
		       peak_bytes > 0 ? ", " : "\n");
	else if (peak_bytes > 0)
		fputs(INDENT, stdout);
	if (peak_bytes > 0)
		printf("peak memory %" PRId64 "M\n", ((peak_bytes - 1) >> 20) + 1);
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
	       json_get_text(job, "state") ?: "", format_running_time(job).text, format_clock_time(job, "started").text, format_clock_time(job, "ended").text,
	       json_get_text(job, "name") ?: json_get_text(job, "quoted_command") ?: json_get_text(job, "command") ?: "-");
	print_list("on", json_object_object_get(job, "gpus"), "");
	if (json_get_text(job, "array"))
		print_parts(job);
	if (json_get_number(counts, "waiting") || json_get_number(counts, "skipped"))
		print_list(json_length(after) > 1 ? "needs jobs" : "needs job", after, " to succeed");
	else if (json_get_text(job, "waiting_for"))
		printf(INDENT "waits for %s; submitted %s\n", json_get_text(job, "waiting_for"),
		       format_clock_time(job, "submitted").text);
	if (json_get_text(job, "reason"))
		printf(INDENT "%s%s\n",
		       queue_job_has_ended(job) || json_get_text(job, "array") ? "" : "before: ",
		       json_get_text(job, "reason"));
	if (json_get_text(job, "found"))
		printf(INDENT "auto: %s\n", json_get_text(job, "found"));
	if (queue_job_has_ended(job))
		print_usage(job);
	if (json_get_text(job, "log"))
		printf(INDENT "log %s\n", json_get_text(job, "log"));
}

static void print_queue(const json_object *queue, bool is_filtered)
{
	const json_object *jobs = json_object_object_get(queue, "jobs");

	if (json_get_flag(queue, "paused"))
		puts("The queue is paused; see gpunice resume --help.");
	if (json_length(jobs) == 0)
		puts(is_filtered ? "No job is in that state." : "The queue is empty.");
	else
		printf(ROW, "ID", "USER", "STATE", "TIME", "STARTED", "ENDED", "JOB");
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

/* Returns a bit for each enum part_state, or 0 after telling the user. */
static unsigned read_states(const char *text)
{
	AUTO_FREE char *copy = strdup(text);
	unsigned states = 0;
	int64_t state;

	for (char *rest = copy, *word; (word = strsep(&rest, ", \t\r\n"));) {
		if (!*word)
			continue;
		if (!parse_name(word, part_state_names, PART_STATE_COUNT, &state)) {
			states = 0;
			break;
		}
		states |= 1u << state;
	}
	if (!states)
		say("--state '%s' is not a list of states; use waiting, queued, running, paused, done, failed, cancelled, interrupted or skipped",
		    text);
	return states;
}

static void keep_states(json_object *queue, unsigned states)
{
	const json_object *jobs = json_object_object_get(queue, "jobs");
	json_object *kept = json_object_new_array();

	for (size_t i = 0; i < json_length(jobs); i++) {
		json_object *job = json_object_array_get_idx(jobs, i);

		if (states & 1u << queue_job_state(job))
			json_append(kept, json_object_get(job));
	}
	json_put(queue, "jobs", kept);
}

int command_queue(int argc, char **argv)
{
	const char *as_json = NULL, *states = NULL;
	const struct own_option own_options[] = {
		{ "state", "STATE,...", "only the jobs in these states, as in failed,running", &states },
		{ "json", NULL, "print JSON", &as_json },
		{ 0 },
	};
	const struct command_line line = {
		.usage = "Usage: gpunice queue [--state STATE,...] [--json] [ID]...\n"
			 "Show the jobs of the queue. Of other users' jobs it shows only the state.",
		.example = "gpunice queue --state failed",
		.own_options = own_options,
	};
	AUTO_FREE int64_t *ids = job_ids_read(line, argc, argv);
	AUTO_PUT_JSON json_object *queue = NULL;
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	const unsigned wanted = states ? read_states(states) : ~0u;
	int status = wanted ? service_connect(&bus) : EXIT_USAGE;

	if (status || (status = *ids ? describe_some(bus, ids, &queue) : queue_list(bus, &queue)))
		return status;
	if (states)
		keep_states(queue, wanted);
	if (as_json)
		puts(json_object_to_json_string_ext(queue, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
								   JSON_C_TO_STRING_NOSLASHESCAPE));
	else
		print_queue(queue, states);
	return EXIT_SUCCESS;
}
