#include "cli/top/metrics.h"

#include "cli/top/monitor.h"
#include "lib/text/message.h"

#define GIB (INT64_C(1) << 30)
#define MIB (INT64_C(1) << 20)

static const struct figure {
	const char *key;    /* in JSON, whose unit it names; NULL: left out */
	int64_t key_unit;   /* 0: true or false */
	const char *metric; /* in Prometheus, which wants base units */
	int64_t metric_unit;
	const char *help;
} figures[GPU_SENSOR_COUNT] = {
	[GPU_SENSOR_BUSY_PERCENT] = { "busy_percent", 1, "gpu_busy_ratio", 100,
				      "The part of the time in which the GPU had work." },
	[GPU_SENSOR_MEMORY_BUSY_PERCENT] = { "memory_busy_percent", 1, "gpu_memory_busy_ratio", 100,
					     "The load of the memory controller." },
	[GPU_SENSOR_POWER_UW] = { "power_watts", 1000000, "gpu_power_watts", 1000000, "The power drawn." },
	[GPU_SENSOR_POWER_LIMIT_UW] = { "power_limit_watts", 1000000, "gpu_power_limit_watts", 1000000,
					"The power at which the GPU slows down." },
	[GPU_SENSOR_TEMPERATURE_MC] = { "temperature_celsius", 1000, "gpu_temperature_celsius", 1000,
					"The GPU's temperature." },
	[GPU_SENSOR_TEMPERATURE_LIMIT_MC] = { "temperature_limit_celsius", 1000,
					      "gpu_temperature_limit_celsius", 1000,
					      "The temperature at which the GPU slows down." },
	[GPU_SENSOR_HOTSPOT_MC] = { "hotspot_celsius", 1000, "gpu_hotspot_celsius", 1000,
				    "The temperature of the chip's hottest point." },
	[GPU_SENSOR_HOTSPOT_LIMIT_MC] = { "hotspot_limit_celsius", 1000, "gpu_hotspot_limit_celsius", 1000,
					  "The hottest point's temperature at which the GPU slows down." },
	[GPU_SENSOR_CLOCK_HZ] = { "clock_mhz", 1000000, "gpu_clock_hertz", 1, "The GPU's clock." },
	[GPU_SENSOR_MEMORY_USED_BYTES] = { "memory_used_bytes", 1, "gpu_memory_used_bytes", 1,
					   "The used part of the card's own memory." },
	[GPU_SENSOR_MEMORY_TOTAL_BYTES] = { "memory_total_bytes", 1, "gpu_memory_total_bytes", 1,
					    "The size of the card's own memory." },
	[GPU_SENSOR_POWER_THROTTLED] = { "power_throttled", 0, "gpu_power_throttled", 1,
					 "Whether the driver says that power holds the clock down." },
	[GPU_SENSOR_HEAT_THROTTLED] = { "heat_throttled", 0, "gpu_heat_throttled", 1,
					"Whether the driver says that heat holds the clock down." },
	[GPU_SENSOR_IDLE_MS] = { NULL, 0, "gpu_idle_seconds_total", 1000,
				 "The time that the GPU has spent in its idle state." },
	[GPU_SENSOR_ENERGY_UJ] = { NULL, 0, "gpu_energy_joules_total", 1000000, "The energy drawn." },
};

int64_t metric_limit(const struct gpu_sensors *sensors, enum gpu_sensor sensor)
{
	static const enum gpu_sensor limits[GPU_SENSOR_COUNT] = {
		[GPU_SENSOR_POWER_UW] = GPU_SENSOR_POWER_LIMIT_UW,
		[GPU_SENSOR_TEMPERATURE_MC] = GPU_SENSOR_TEMPERATURE_LIMIT_MC,
		[GPU_SENSOR_HOTSPOT_MC] = GPU_SENSOR_HOTSPOT_LIMIT_MC,
		[GPU_SENSOR_MEMORY_USED_BYTES] = GPU_SENSOR_MEMORY_TOTAL_BYTES,
	};

	return limits[sensor] ? sensors->values[limits[sensor]] : GPU_SENSOR_UNKNOWN;
}

struct value_text metric_format_bytes(int64_t bytes)
{
	const bool is_large = bytes >= 1000 * MIB;
	const double amount = (double)bytes / (double)(is_large ? GIB : MIB);
	struct value_text ret;

	(void)FORMAT_INTO(ret.text, "%.*f%c", bytes > 0 && amount < 9.95, amount, is_large ? 'G' : 'M');
	return ret;
}

static struct value_text format_amount(enum gpu_sensor sensor, int64_t value)
{
	struct value_text ret = { "?" };

	if (value != GPU_SENSOR_UNKNOWN && sensor == GPU_SENSOR_MEMORY_USED_BYTES)
		return metric_format_bytes(value);
	if (value != GPU_SENSOR_UNKNOWN)
		(void)FORMAT_INTO(ret.text, "%.0f", (double)value / (double)figures[sensor].key_unit);
	return ret;
}

static const char *unit_of(enum gpu_sensor sensor)
{
	switch (sensor) {
	case GPU_SENSOR_POWER_UW:
		return " W";
	case GPU_SENSOR_TEMPERATURE_MC:
	case GPU_SENSOR_HOTSPOT_MC:
		return locale_is_utf8() ? "°C" : " C";
	case GPU_SENSOR_CLOCK_HZ:
		return " MHz";
	case GPU_SENSOR_MEMORY_USED_BYTES:
		return "";
	default:
		return "%";
	}
}

struct value_text metric_format(const struct gpu_sensors *sensors, enum gpu_sensor sensor)
{
	const int64_t value = sensors->values[sensor], limit = metric_limit(sensors, sensor);
	struct value_text ret = { "" };

	if (limit != GPU_SENSOR_UNKNOWN)
		(void)FORMAT_INTO(ret.text, "%.10s of %.10s%s", format_amount(sensor, value).text,
				  format_amount(sensor, limit).text, unit_of(sensor));
	else if (value != GPU_SENSOR_UNKNOWN)
		(void)FORMAT_INTO(ret.text, "%.10s%s", format_amount(sensor, value).text, unit_of(sensor));
	return ret;
}

static json_object *value_to_json(int64_t value, int64_t unit)
{
	const double scaled = (double)value / (double)MAX(unit, 1);
	char text[32];

	if (value == GPU_SENSOR_UNKNOWN)
		return NULL;
	if (unit <= 1)
		return unit ? json_object_new_int64(value) : json_object_new_boolean(value > 0);
	snprintf(text, sizeof(text), "%.6g", scaled);
	return json_object_new_double_s(scaled, text);
}

json_object *metrics_to_json(const struct gpu_sensors *sensors)
{
	json_object *object = json_object_new_object();

	for (size_t i = 0; i < GPU_SENSOR_COUNT; i++)
		if (figures[i].key)
			json_put(object, figures[i].key,
				 value_to_json(sensors->values[i], figures[i].key_unit));
	return object;
}

/* A metric's heading comes with its first sample, so that one without any is left out whole. */
struct metric {
	FILE *out;
	const char *name, *help;
	bool has_heading;
};

/* The labels are names and values in turn, up to a NULL. */
static void print_sample(struct metric *metric, double value, const char *const *labels)
{
	const char *suffix = strrchr(metric->name, '_') ?: "";

	if (!metric->has_heading)
		fprintf(metric->out, "# HELP gpunice_%s %s\n# TYPE gpunice_%s %s\n", metric->name,
			metric->help, metric->name, strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
	metric->has_heading = true;
	fprintf(metric->out, "gpunice_%s", metric->name);
	for (size_t i = 0; labels[i]; i += 2) {
		AUTO_FREE char *shown = printable(labels[i + 1]);

		fprintf(metric->out, "%c%s=\"", i == 0 ? '{' : ',', labels[i]);
		for (const char *next = shown ?: ""; *next; next++)
			fprintf(metric->out, "%s%c", *next == '"' || *next == '\\' ? "\\" : "", *next);
		fputs(labels[i + 2] ? "\"" : "\"}", metric->out);
	}
	fprintf(metric->out, " %.15g\n", value);
}

/* The state may be NULL. */
static void print_gpu_sample(struct metric *metric, const struct gpu *gpu, const char *state, double value)
{
	print_sample(metric, value,
		     (const char *[]){ "gpu", gpu->name, "driver", gpu->driver, state ? "state" : NULL, state,
				       NULL });
}

static void print_gpus(const struct monitor *monitor, FILE *out)
{
	struct metric verdict = { .out = out,
				  .name = "gpu_verdict",
				  .help = "What holds the GPU back, as its state." };
	struct metric watchdog = { .out = out,
				   .name = "gpu_watchdog",
				   .help = "What the watchdog makes of the GPU, as its state." };
	const struct gpu *gpus = monitor->gpus.items;

	for (size_t sensor = 0; sensor < GPU_SENSOR_COUNT; sensor++) {
		const struct figure *figure = &figures[sensor];
		struct metric metric = { .out = out, .name = figure->metric, .help = figure->help };

		for (size_t i = 0; i < monitor->gpus.count; i++) {
			const int64_t value = monitor->samplers[i].reading.sensors.values[sensor];

			if (value != GPU_SENSOR_UNKNOWN)
				print_gpu_sample(&metric, &gpus[i], NULL,
						 (double)value / (double)figure->metric_unit);
		}
	}
	for (size_t i = 0; i < monitor->gpus.count; i++)
		print_gpu_sample(&verdict, &gpus[i],
				 monitor_judge(monitor, i, &monitor->samplers[i].reading.sensors).state, 1);
	for (size_t i = 0; monitor->snapshot.has_service && i < monitor->gpus.count; i++)
		print_gpu_sample(&watchdog, &gpus[i], snapshot_watchdog_names[monitor->snapshot.watchdogs[i]],
				 1);
}

/* A job that is not managed has only its load. */
static void print_jobs(const struct snapshot *snapshot, FILE *out)
{
	struct metric metrics[] = {
		{ .out = out, .name = "job_share_ratio", .help = "The share of a GPU that the job may use." },
		{ .out = out, .name = "job_paused", .help = "Whether the job is paused." },
		{ .out = out,
		  .name = "job_busy_seconds_total",
		  .help = "The time that the job has used, over all GPUs." },
		{ .out = out,
		  .name = "job_longest_slice_seconds",
		  .help = "The longest slice of the job so far." },
		{ .out = out,
		  .name = "job_busy_ratio",
		  .help = "The share of a GPU that the job has used lately." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		for (const struct snapshot_job *job = snapshot->jobs;
		     job < snapshot->jobs + snapshot->job_count; job++) {
			const bool is_managed = job->is_managed || job->is_paused;
			const double values[ARRAY_SIZE(metrics)] = {
				is_managed ? (double)job->share / SHARE_FULL : -1,
				is_managed ? job->is_paused : -1,
				(double)job->busy_ns / NS_PER_S,
				(double)job->longest_slice_ns / NS_PER_S,
				(double)job->busy_percent / 100,
			};
			const struct value_text pid = format_whole_number(job->pid);

			if (job->pid && values[i] >= 0)
				print_sample(&metrics[i], values[i],
					     (const char *[]){ "pid", pid.text, "name", job->name, "user",
							       job->user, NULL });
		}
}

void metrics_print_prometheus(const struct monitor *monitor, FILE *out)
{
	struct metric up = { .out = out, .name = "service_up", .help = "Whether the service answered." };

	print_sample(&up, monitor->snapshot.has_service, (const char *[]){ NULL });
	print_gpus(monitor, out);
	print_jobs(&monitor->snapshot, out);
}
