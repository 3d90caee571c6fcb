#include "cli/commands.h"
#include "cli/options.h"
#include "cli/top/metrics.h"
#include "cli/top/monitor.h"
#include "lib/bus/client.h"
#include "lib/text/apis.h"
#include "lib/text/message.h"

#include <locale.h>

/* For how long Intel's counters are followed: briefly for a person who waits, and longer for a record. */
#define QUICK_WINDOW_NS (20 * NS_PER_MS)
#define PROMETHEUS_WINDOW_NS (500 * NS_PER_MS)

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
		printf("%s%s=%s%s%s\n%s  %s: %s\n", indent, key, text(setting, "value"),
		       *text(setting, "origin") ? " from " : "", text(setting, "origin"), indent,
		       text(setting, "state"), text(setting, "reason"));
}

static void print_name(const json_object *job)
{
	const size_t processes = json_length(json_object_object_get(job, "processes"));

	if (!json_get_number(job, "pid")) {
		printf("  Another user's %s", json_get_flag(job, "compositor") ? "compositor" : "program");
		return;
	}
	printf("  %" PRId64 " %s (", json_get_number(job, "pid"), text(job, "name"));
	if (json_get_text(job, "user"))
		fputs(text(job, "user"), stdout);
	else
		printf("user %" PRId64, json_get_number(job, "uid"));
	if (processes > 1)
		printf(", %zu processes", processes);
	printf("%s%s)", json_get_flag(job, "compositor") ? ", compositor" : "",
	       json_get_number(job, "supervisor") ? ", under gpunice run" : "");
}

static void print_job(const json_object *job)
{
	const json_object *warnings = json_object_object_get(job, "warnings");
	const json_object *pause = json_object_object_get(job, "pause");
	const json_object *share = json_object_object_get(job, "share");
	json_object *settings = json_object_object_get(job, "settings");
	const json_object *counters = json_object_object_get(job, "counters");
	const bool is_own = json_get_text(job, "executable");
	const uint32_t apis = apis_from_json(json_object_object_get(job, "apis"));

	print_name(job);
	if (apis)
		printf(", uses %s", apis_format(apis).text);
	if (json_get_text(job, "rules"))
		printf(", rule %s", text(job, "rules"));
	if (json_get_text(job, "scope"))
		printf(", in %s", text(job, "scope"));
	if (json_object_object_get(counters, "busy_percent"))
		printf(", %" PRId64 "%% busy", json_get_number(counters, "busy_percent"));
	if (is_own && !pause && settings && json_object_object_length(settings) == 0)
		fputs(strcmp(text(job, "layer"), "slicing") == 0 ? ": sliced by gpunice protect"
								 : ": left alone",
		      stdout);
	putchar('\n');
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

static void print_sensors(const struct monitor *monitor, size_t index)
{
	static const struct {
		const char *title;
		enum gpu_sensor sensor;
	} figures[] = {
		{ "  Busy", GPU_SENSOR_BUSY_PERCENT },
		{ ", power", GPU_SENSOR_POWER_UW },
		{ ", memory load", GPU_SENSOR_MEMORY_BUSY_PERCENT },
		{ ", clock", GPU_SENSOR_CLOCK_HZ },
		{ "\n  Temperature", GPU_SENSOR_TEMPERATURE_MC },
		{ ", hotspot", GPU_SENSOR_HOTSPOT_MC },
		{ ", memory", GPU_SENSOR_MEMORY_USED_BYTES },
	};
	const struct sampler_reading *reading = &monitor->samplers[index].reading;
	char warning[256];

	for (size_t i = 0; reading->state == READING_TAKEN && i < ARRAY_SIZE(figures); i++) {
		const struct value_text figure = metric_format(&reading->sensors, figures[i].sensor);

		if (*figure.text || figures[i].sensor != GPU_SENSOR_HOTSPOT_MC)
			printf("%s %s", figures[i].title, *figure.text ? figure.text : "unknown");
	}
	printf("%s  %s\n", reading->state == READING_TAKEN ? "\n" : "",
	       monitor_judge(monitor, index, &reading->sensors).reason);
	if (snapshot_explain_watchdog(monitor->snapshot.watchdogs[index], monitor->gpus.items[index].name,
				      warning, sizeof(warning)))
		printf("  %s\n", warning);
}

static void print_status(const json_object *status, const struct monitor *monitor)
{
	const json_object *gpus = json_object_object_get(status, "gpus");
	const json_object *jobs = json_object_object_get(status, "jobs");

	if (json_get_text(status, "configuration_error"))
		printf("The configuration was refused: %s\n", text(status, "configuration_error"));
	if (json_length(gpus) == 0)
		puts("There is no GPU.");
	for (size_t i = 0; i < json_length(gpus); i++) {
		const json_object *gpu = json_object_array_get_idx(gpus, i);
		const int index = snapshot_gpu_index(&monitor->gpus, text(gpu, "name"));

		printf("GPU %s (%s)\n", text(gpu, "name"), text(gpu, "driver"));
		if (json_get_flag(gpu, "drained"))
			puts("  drained: it gets no new queued job until gpunice resume --device");
		if (index >= 0)
			print_sensors(monitor, index);
		print_settings(json_object_object_get(gpu, "settings"), "  ");
		if (print_jobs(jobs, text(gpu, "name"), "") == 0)
			puts("  no clients");
	}
	print_jobs(jobs, NULL, "With no GPU open\n");
}

static void print_json(json_object *status, const struct monitor *monitor)
{
	const json_object *gpus = json_object_object_get(status, "gpus");

	for (size_t i = 0; i < json_length(gpus); i++) {
		json_object *gpu = json_object_array_get_idx(gpus, i);
		const int index = snapshot_gpu_index(&monitor->gpus, text(gpu, "name"));
		json_object *verdict = index < 0 ? NULL : json_object_new_object();
		const struct gpu_sensors *sensors =
			index < 0 ? NULL : &monitor->samplers[index].reading.sensors;

		if (sensors) {
			const struct gpu_verdict judged = monitor_judge(monitor, index, sensors);

			json_put_text(verdict, "state", judged.state);
			json_put_text(verdict, "reason", judged.reason);
		}
		json_put(gpu, "sensors", sensors ? metrics_to_json(sensors) : NULL);
		json_put(gpu, "verdict", verdict);
	}
	json_print(status, stdout);
}

static int show_status(bool as_json)
{
	AUTO_FREE_MONITOR struct monitor *monitor = monitor_new(QUICK_WINDOW_NS, false);
	AUTO_PUT_JSON json_object *status = NULL;
	AUTO_CLOSE_BUS sd_bus *bus = NULL;

	if (!monitor)
		return EXIT_FAILURE;
	const int exit_status = service_connect(&bus) ?: service_describe(bus, &status);
	if (exit_status != EXIT_SUCCESS)
		return exit_status;
	snapshot_from_description(status, &monitor->gpus, &monitor->snapshot);
	monitor_read_sensors(monitor);
	monitor_wait(monitor);
	if (as_json)
		print_json(status, monitor);
	else
		print_status(status, monitor);
	return EXIT_SUCCESS;
}

static int show_metrics(void)
{
	AUTO_FREE_MONITOR struct monitor *monitor = monitor_new(PROMETHEUS_WINDOW_NS, false);

	if (!monitor)
		return EXIT_FAILURE;
	/* The format is UTF-8, whatever the locale of cron or of a timer. */
	setlocale(LC_CTYPE, "C.UTF-8");
	monitor_read_sensors(monitor);
	monitor_read_jobs(monitor);
	monitor_wait(monitor);
	metrics_print_prometheus(monitor, stdout);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	say("cannot write the metrics: %m");
	return EXIT_FAILURE;
}

int command_status(int argc, char **argv)
{
	const char *as_json = NULL, *as_metrics = NULL;
	const struct own_option own_options[] = {
		{ "json", NULL, "print JSON", &as_json },
		{ "prometheus", NULL, "print metrics, as for node_exporter; it needs no service",
		  &as_metrics },
		{ 0 },
	};
	const struct command_line line = {
		.usage =
			"Usage: gpunice status [--json | --prometheus]\n"
			"Show each GPU with its sensors and what holds it back, and its clients with their settings,\n"
			"where those come from and how far each holds. The exit status is 3 if the service is not running.",
		.example = "gpunice status",
		.own_options = own_options,
	};

	options_read(&line, argc, argv, NULL);
	if (as_json && as_metrics) {
		say("status prints either --json or --prometheus, not both");
		return EXIT_USAGE;
	}
	return as_metrics ? show_metrics() : show_status(as_json);
}
