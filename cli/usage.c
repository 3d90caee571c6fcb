#include "cli/commands.h"
#include "cli/options.h"
#include "cli/top/metrics.h"
#include "lib/bus/client.h"
#include "lib/bus/usage_key.h"
#include "lib/incident/timestamp.h"
#include "lib/text/message.h"

#include <pwd.h>

#define BAR_WIDTH 24
#define JOULES_PER_WATT_HOUR 3600.0

/* The service gives numbers, and null for those whom the caller may not see. */
static void name_users(const json_object *rows)
{
	for (size_t i = 0; i < json_length(rows); i++) {
		json_object *row = json_object_array_get_idx(rows, i);
		const int64_t uid = json_get_number(row, "uid");
		const struct passwd *user = getpwuid((uid_t)uid);

		if (json_object_object_get(row, "uid"))
			json_put_text(row, "user", user ? user->pw_name : format_whole_number(uid).text);
		else
			json_put(row, "user", NULL);
	}
}

static struct value_text format_busy(int64_t ns)
{
	const int64_t seconds = (ns + NS_PER_S / 2) / NS_PER_S;
	struct value_text ret;

	(void)FORMAT_INTO(ret.text, "%" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
			  (int)(seconds % 60));
	return ret;
}

static struct value_text format_energy(int64_t joules)
{
	const double watt_hours = (double)joules / JOULES_PER_WATT_HOUR;
	struct value_text ret;

	(void)FORMAT_INTO(ret.text, "%.1f %s", watt_hours < 1000 ? watt_hours : watt_hours / 1000,
			  watt_hours < 1000 ? "Wh" : "kWh");
	return ret;
}

static void print_cell(const json_object *row, const char *key, struct value_text (*format)(int64_t))
{
	printf("%11s  ", json_object_object_get(row, key) ? format(json_get_number(row, key)).text : "-");
}

/* The name comes last, so that no width of it shifts a column. */
static void print_table(const json_object *usage, enum usage_key by)
{
	static const char *const headings[] = { "PROGRAM", "USER", "GPU" };
	const json_object *rows = json_object_object_get(usage, "rows");
	const time_t since = json_get_number(usage, "since_usec") / 1000000;
	const char *mark = locale_is_utf8() ? "█" : "#";
	char date[64] = "";
	struct tm time;

	if (localtime_r(&since, &time))
		strftime(date, sizeof(date), "%a %F %R", &time);
	if (json_length(rows) == 0) {
		printf("No use of a GPU was recorded since %s.\n", date);
		return;
	}
	printf("Since %s\n%11s  %11s  %11s  %*s  %s\n", date, "GPU TIME", "PEAK MEMORY", "ENERGY", BAR_WIDTH,
	       "", headings[by]);

	const double most_ns = (double)MAX(json_get_number(json_object_array_get_idx(rows, 0), "busy_ns"), 1);
	for (size_t i = 0; i < json_length(rows); i++) {
		const json_object *row = json_object_array_get_idx(rows, i);
		const double length = BAR_WIDTH * (double)json_get_number(row, "busy_ns") / most_ns;
		AUTO_FREE char *name = printable(json_get_text(row, usage_key_names[by]) ?: "(other users)");

		print_cell(row, "busy_ns", format_busy);
		print_cell(row, "peak_memory_bytes", metric_format_bytes);
		print_cell(row, "energy_joules", format_energy);
		for (int cell = 0; cell < BAR_WIDTH; cell++)
			fputs(cell < length ? mark : " ", stdout);
		printf("  %s\n", name ?: "");
	}
}

static int fetch(int64_t since_us, enum usage_key by, json_object **ret)
{
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	AUTO_UNREF_MESSAGE sd_bus_message *call = NULL, *reply = NULL;
	const char *text;
	int status = service_connect(&bus);

	if (status != EXIT_SUCCESS)
		return status;
	call = service_new_call(bus, "Usage");
	if (call)
		sd_bus_message_append(call, "ts", since_us, usage_key_names[by]);
	status = service_call(bus, call, "cannot read the history", &reply);
	if (status != EXIT_SUCCESS)
		return status;
	if (sd_bus_message_read(reply, "s", &text) > 0 && (*ret = json_tokener_parse(text)))
		return EXIT_SUCCESS;
	say("cannot understand the service's answer");
	return EXIT_FAILURE;
}

int command_usage(int argc, char **argv)
{
	const char *since = NULL, *key = NULL, *as_json = NULL;
	const struct own_option options[] = {
		{ "since", "TIME", "as today (the default), yesterday, \"7d ago\" or 2026-01-31", &since },
		{ "by", "KEY", "add up by program (the default), user or gpu", &key },
		{ "json", NULL, "print JSON", &as_json },
		{ 0 },
	};
	const struct command_line line = {
		.usage = "Usage: gpunice usage [OPTION]...\n"
			 "Show what has used the GPUs: its time on them, its peak memory and its energy.",
		.example = "gpunice usage --since yesterday --by user",
		.own_options = options,
	};
	AUTO_PUT_JSON json_object *usage = NULL;
	int64_t since_us, by = USAGE_BY_PROGRAM;

	options_read(&line, argc, argv, NULL);
	if (!timestamp_parse(since ?: "today", time(NULL), &since_us)) {
		say("--since '%s' is not a time; " TIMESTAMP_HINT, since);
		return EXIT_USAGE;
	}
	if (key && !parse_name(key, usage_key_names, USAGE_KEY_COUNT, &by)) {
		say("--by '%s' is none of program, user and gpu", key);
		return EXIT_USAGE;
	}

	const int status = fetch(since_us, by, &usage);
	if (status != EXIT_SUCCESS)
		return status;
	if (by == USAGE_BY_USER)
		name_users(json_object_object_get(usage, "rows"));
	if (as_json)
		json_print(usage, stdout);
	else
		print_table(usage, by);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	say("cannot write the table: %m");
	return EXIT_FAILURE;
}
