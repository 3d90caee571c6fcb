#include "cli/commands.h"
#include "cli/options.h"
#include "lib/bus/client.h"
#include "lib/incident/explain.h"
#include "lib/incident/fields.h"
#include "lib/incident/history.h"
#include "lib/incident/log_file.h"
#include "lib/incident/timestamp.h"
#include "lib/text/json.h"
#include "lib/text/message.h"

#define TEXT_WIDTH 100

struct request {
	const char *from, *since, *boot, *directory, *json;
	uint64_t shown;
	bool is_empty, is_own_only;
	struct log_suspects suspects;
};

static void put_known_text(json_object *object, const char *key, const char *text)
{
	json_put_text(object, key, text[0] ? text : NULL);
}

static void put_known_number(json_object *object, const char *key, int64_t number)
{
	json_put(object, key, number ? json_object_new_int64(number) : NULL);
}

static void print_json(const struct incident *incident, const struct log_place *place, const char *summary)
{
	AUTO_PUT_JSON json_object *object = json_object_new_object();

	put_known_text(object, "driver", incident->driver);
	put_known_text(object, "device", gpu_log_is_pci_address(incident->device) ? incident->device : "");
	json_put_text(object, "kind", incident_kind_names[incident->kind]);
	put_known_text(object, "process", incident->process);
	put_known_number(object, "pid", incident->pid);
	json_put_text(object, "outcome", incident_outcome_names[incident->outcome]);
	put_known_text(object, "gpu", incident->device);
	put_known_text(object, "time", place->time);
	put_known_number(object, "line", (int64_t)place->line);
	put_known_text(object, "engine", incident->engine);
	put_known_number(object, "xid", incident->xid);
	json_put(object, "resets", json_object_new_int64(incident->resets));
	put_known_text(object, "id", incident->id);
	put_known_text(object, "kernel", incident->kernel);
	put_known_text(object, "holders", incident->holders);
	put_known_text(object, "steps", incident->steps);
	put_known_text(object, "dump", incident->dump);
	json_put_text(object, "summary", summary);
	fputs(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE), stdout);
}

static void print_paragraphs(const char *text)
{
	while (text && *text) {
		size_t length = strcspn(text, "\n");
		const char *space = length > TEXT_WIDTH ? memrchr(text, ' ', TEXT_WIDTH) : NULL;

		length = space ? (size_t)(space - text) : length;
		printf("    %.*s\n", (int)length, text);
		text += length + (text[length] != '\0');
	}
}

static void print_text(const struct incident *incident, const struct log_place *place, const char *summary)
{
	AUTO_FREE char *time = printable(place->time);
	AUTO_FREE char *advice = incident_advice(incident);

	if (place->line)
		printf("Line %" PRIu64 "%s", place->line, place->time[0] ? ", at " : "");
	printf("%s: %s\n", time ?: "", summary ?: "");
	print_paragraphs(advice);
}

static void show(const struct incident *incident, const struct log_place *place, void *context)
{
	struct request *request = context;
	AUTO_FREE char *summary = incident_summary(incident);

	if (request->json) {
		fputs(request->shown ? ",\n" : "[\n", stdout);
		print_json(incident, place, summary);
	} else {
		fputs(request->shown ? "\n" : "", stdout);
		print_text(incident, place, summary);
	}
	request->shown++;
}

static void show_from_journal(const struct incident *incident, int64_t time_us, void *context)
{
	const struct request *request = context;
	const time_t seconds = time_us / (NS_PER_S / NS_PER_US);
	struct log_place place = { 0 };
	struct tm date;

	if (request->json && gmtime_r(&seconds, &date))
		strftime(place.time, sizeof(place.time), "%FT%TZ", &date);
	else if (localtime_r(&seconds, &date))
		strftime(place.time, sizeof(place.time), "%a %F %T", &date);
	show(incident, &place, context);
}

static int list_file(struct request *request)
{
	const bool is_input = strcmp(request->from, "-") == 0;
	const char *name = is_input ? "standard input" : request->from;
	AUTO_FCLOSE FILE *file = is_input ? NULL : fopen(request->from, "re");
	struct log_file_totals totals = { 0 };
	const int error = is_input || file ? log_file_read(file ?: stdin, show, request, &totals) : -errno;

	request->suspects = totals.suspects;
	request->is_empty = totals.lines == 0;
	if (error)
		say("%s: %s", name, strerror(-error));
	else if (request->is_empty)
		say("%s is empty, so nothing is known; dmesg may need sudo", name);
	else if (totals.unreadable_lines)
		say("%s: %" PRIu64 " of %" PRIu64 " lines are binary or far too long for a kernel log; "
		    "unpack a compressed log first, and read journal files with --directory",
		    name, totals.unreadable_lines, MAX(totals.lines, totals.unreadable_lines));
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* For a user who may not read the journal. -EACCES if the service is not there to ask. */
static int list_own(struct request *request, int64_t since_us)
{
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
	AUTO_FREE_BUS_ERROR sd_bus_error error = SD_BUS_ERROR_NULL;

	if (sd_bus_open_system(&bus) < 0)
		return -EACCES;
	sd_bus_set_method_call_timeout(bus, SERVICE_TIMEOUT_US);

	const int result = sd_bus_call_method(bus, BUS_NAME, BUS_PATH, BUS_INTERFACE, "Incidents", &error,
					      &reply, "ts", since_us, request->boot ?: "");
	if (result < 0)
		return sd_bus_error_has_names(&error, SD_BUS_ERROR_SERVICE_UNKNOWN,
					      SD_BUS_ERROR_NAME_HAS_NO_OWNER)
			       ? -EACCES
			       : result;
	request->is_own_only = true;
	sd_bus_message_enter_container(reply, 'a', "(tas)");
	while (sd_bus_message_enter_container(reply, 'r', "tas") > 0) {
		struct incident incident = { .is_narrowed = true };
		int64_t time_us = 0;

		sd_bus_message_read(reply, "t", &time_us);
		sd_bus_message_enter_container(reply, 'a', "s");
		for (const char *field; sd_bus_message_read(reply, "s", &field) > 0;)
			incident_read_field(&incident, field, strlen(field));
		sd_bus_message_exit_container(reply);
		sd_bus_message_exit_container(reply);
		show_from_journal(&incident, time_us, request);
	}
	return 0;
}

static int list_journal(struct request *request)
{
	struct history_query query = { .directory = request->directory, .suspects = &request->suspects };

	if (request->since && !timestamp_parse(request->since, time(NULL), &query.since_us)) {
		say("--since '%s' is not a time; " TIMESTAMP_HINT, request->since);
		return EXIT_USAGE;
	}

	int error = (request->boot ? history_find_boot(request->directory, request->boot, &query.boot) : 0)
			    ?: history_list(&query, show_from_journal, request);
	if (error == -EACCES && !request->directory)
		error = list_own(request, query.since_us);
	if (error == -EDOM) {
		say("--boot '%s' is not a boot; 0 is this one and -1 the one before", request->boot);
		return EXIT_USAGE;
	}
	if (error == -ESRCH)
		say("the journal has no boot %s; see journalctl --list-boots", request->boot);
	else if (error == -EACCES && !request->directory)
		say("you may not read the system's journal; use sudo, or join the group systemd-journal");
	else if (error == -ENODATA)
		say("there are no journal files to read; try: sudo dmesg | gpunice incidents --from -");
	else if (error)
		say("%s: %s", request->directory ?: "the journal", strerror(-error));
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void show_suspects(const struct suspect_list *suspects)
{
	const bool is_one = suspects->count == 1;

	if (suspects->count == 0)
		return;
	say("%" PRIu64 " %s not understood%s:", suspects->count,
	    is_one ? "line looks like a GPU error, but is" : "lines look like GPU errors, but are",
	    suspects->kept < suspects->count ? "; among them" : "");
	for (size_t i = 0; i < suspects->kept; i++) {
		if (suspects->samples[i].line)
			say("  line %" PRIu64 ": %s", suspects->samples[i].line, suspects->samples[i].text);
		else
			say("  %s", suspects->samples[i].text);
	}
}

int command_incidents(int argc, char **argv)
{
	struct request request = { 0 };
	const struct own_option options[] = {
		{ "since", "TIME", "only those since then, as \"2h ago\", yesterday or 2026-01-31",
		  &request.since },
		{ "boot", "N", "only those of one boot: 0 is the latest, -1 the one before", &request.boot },
		{ "directory", "DIR", "read the journal files there", &request.directory },
		{ "from", "FILE", "read a pasted kernel log instead; - is standard input", &request.from },
		{ "json", NULL, "print a JSON array", &request.json },
		{ 0 },
	};
	const struct command_line line = {
		.usage =
			"Usage: gpunice incidents [OPTION]...\n"
			"List and explain the GPUs' hangs, faults and losses, from the journal or from a log.",
		.example = "sudo dmesg | gpunice incidents --from -",
		.own_options = options,
	};

	options_read(&line, argc, argv, NULL);
	if (request.from && (request.since || request.boot || request.directory)) {
		say("--since, --boot and --directory are for the journal, and do not go with --from");
		return EXIT_USAGE;
	}

	const int status = request.from ? list_file(&request) : list_journal(&request);
	const struct suspect_list *suspects = log_suspects_to_show(&request.suspects, request.shown > 0);
	if (request.json && (request.shown || status == EXIT_SUCCESS))
		puts(request.shown ? "\n]" : "[]");
	else if (!request.shown && request.is_own_only)
		puts("No GPU incident has caught a program of yours.");
	else if (!request.shown && status == EXIT_SUCCESS && !request.is_empty)
		puts(suspects->count ? "No incident of a known kind, but some lines look like GPU errors."
				     : "No GPU incidents.");
	if (fflush(stdout) == 0 && !ferror(stdout)) {
		show_suspects(suspects);
		if (request.is_own_only && !request.json)
			say("this is about your own programs; for all incidents use sudo, or join the group systemd-journal");
		return status;
	}
	say("cannot write the list: %s", strerror(errno));
	return EXIT_FAILURE;
}
