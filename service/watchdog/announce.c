/* Tells of incidents: the journal, the desktop and the administrator's command. */
#include "service/watchdog/watch.h"

#include "lib/bus/names.h"
#include "lib/incident/explain.h"
#include "lib/incident/fields.h"
#include "lib/text/message.h"
#include "service/jobs/reader.h"
#include "service/jobs/transient.h"

#include <stdarg.h>

#define COMMAND_LIFETIME_US (300 * UINT64_C(1000000))
#define STATE_VARIABLES "variables"
/* Used in turn. systemd reads each within a moment. */
#define VARIABLE_FILES 128

static void add_step(struct incident *incident, const char *step)
{
	const size_t length = strlen(incident->steps);

	if (!incident_has_step(incident, step))
		snprintf(incident->steps + length, sizeof(incident->steps) - length, "%s%s",
			 length ? " " : "", step);
}

void announce_step(struct watch *watch, const char *step, const struct process *about, const char *format,
		   ...)
{
	struct watch_record *record = &watch->record;
	const bool is_give_up = strcmp(step, "give-up") == 0, is_release = strcmp(step, "release") == 0;
	const bool is_routine = is_release || strcmp(step, "hold") == 0;
	char text[1024], id_field[64], step_field[64];
	va_list arguments;

	if (!is_release)
		add_step(&record->incident, step);
	if (is_routine && record->is_muted)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	snprintf(id_field, sizeof(id_field), "GPUNICE_INCIDENT=%s", record->incident.id);
	snprintf(step_field, sizeof(step_field), "GPUNICE_STEP=%s", step);
	log_event(is_give_up ? LOG_ERR : LOG_NOTICE, "recovery-step",
		  (struct log_subject){ .process = about,
					.gpu = *record->gpu.name ? record->gpu.name : NULL,
					.message_id = is_give_up ? MESSAGE_ID_GIVEN_UP : MESSAGE_ID_STEP,
					.fields = (const char *[]){ id_field, step_field, NULL } },
		  "%s", text);
	if (is_give_up)
		announce_to_desktop(watch->manager, record->gpu.name, "A GPU is out of low-priority service",
				    text);
}

void announce_to_desktop(struct manager *manager, const char *id, const char *summary, const char *body)
{
	AUTO_FREE char *text = printable(body);

	if (text)
		sd_bus_emit_signal(manager->bus, BUS_PATH, BUS_INTERFACE, "Notice", "sss", id, summary, text);
}

/* In the syntax of EnvironmentFile=. The text is printable. */
static void write_variable(FILE *out, const char *prefix, const char *text)
{
	fprintf(out, "%.*s=\"", (int)strcspn(prefix, "="), prefix);
	for (; *text; text++)
		fprintf(out, "%s%c", strchr("\"\\$`", *text) ? "\\" : "", *text);
	fputs("\"\n", out);
}

static int save_variables(const char *name, const struct incident_fields *fields, const char *sentence)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return -ENOMEM;
	for (size_t i = 0; i < fields->count; i++)
		write_variable(out, fields->text[i], strchr(fields->text[i], '=') + 1);
	write_variable(out, "GPUNICE_MESSAGE", sentence);
	return fclose(out) == 0 ? state_write(STATE_VARIABLES, name, text, size) : -ENOMEM;
}

/*
 * The command is the administrator's. What users have a say in reaches it only as variables, and those by a
 * file, since anyone can read a unit's Environment=.
 */
static void run_command(struct watch *watch, const struct incident_fields *fields, const char *sentence)
{
	static unsigned count;
	const char *command = policy_global(watch->manager->policy, GLOBAL_ON_INCIDENT)->text;
	char path[PATH_MAX];

	if (!command)
		return;
	snprintf(path, sizeof(path), "%s/" STATE_VARIABLES "/%u", state_directory, count++ % VARIABLE_FILES);
	AUTO_UNREF_MESSAGE sd_bus_message *message =
		transient_begin(watch->manager->bus, "incident", "OnIncident= of gpunice",
				(const char *[]){ "/bin/sh", "-c", command, NULL });
	if (message)
		sd_bus_message_append(message, "(sv)(sv)", "EnvironmentFiles", "a(sb)", 1, path, false,
				      "RuntimeMaxUSec", "t", COMMAND_LIFETIME_US);
	const int error = save_variables(basename(path), fields, sentence) ?: transient_start(message);
	if (error < 0)
		log_event(LOG_WARNING, "command-failed", NO_SUBJECT, "Cannot run OnIncident=: %s",
			  strerror(-error));
}

/* Anyone on the bus can listen. */
static void announce_in_public(struct manager *manager, struct incident incident, const char *summary)
{
	incident.kernel[0] = '\0';
	if (!processes_are_public()) {
		incident.process[0] = incident.holders[0] = '\0';
		incident.pid = 0;
	}
	AUTO_FREE char *sentence = incident_summary(&incident);
	if (sentence)
		announce_to_desktop(manager, incident.id, summary, sentence);
}

static void tell(struct watch *watch, const char *event, const char *message_id)
{
	static const char *const summaries[] = {
		[INCIDENT_HANG] = "GPU work has hung",
		[INCIDENT_LOST] = "A GPU is lost",
	};
	const struct watch_record *record = &watch->record;
	const struct incident *incident = &record->incident;
	AUTO_FREE char *sentence = incident_summary(incident);
	struct incident_fields fields;

	if (!sentence)
		return;
	users_find(watch);
	incident_to_fields(incident, &fields);
	log_event(incident->outcome == OUTCOME_FAILED ? LOG_ERR : LOG_WARNING, event,
		  (struct log_subject){ .message_id = message_id, .fields = (const char **)fields.list },
		  "%s", sentence);
	/*
	 * A fault is one program's own trouble, and a GPU that nobody used was probably taken out on purpose.
	 */
	if (summaries[incident->kind] && (record->is_present || *incident->holders || incident->pid))
		announce_in_public(watch->manager, *incident, summaries[incident->kind]);
	users_notify(watch);
	if (!record->recovery.is_open)
		run_command(watch, &fields, sentence);
}

/* The same again if the service is killed before it can note that it has told. */
static void make_id(struct incident *incident)
{
	sd_id128_t id = SD_ID128_NULL;

	sd_id128_get_boot(&id);
	id.qwords[0] ^= hash_bytes(HASH_START, incident->device, strlen(incident->device));
	id.qwords[0] = hash_bytes(id.qwords[0], &incident->first_ns, sizeof(incident->first_ns));
	sd_id128_to_string(id, incident->id);
}

void announce_incident(struct watch *watch)
{
	struct watch_record *record = &watch->record;

	record->recovery.is_announced = true;
	make_id(&record->incident);
	if (watch_is_log_only(watch))
		add_step(&record->incident, "log-only");
	record->is_muted = !rate_limit_admits(
		&record->limits[record->recovery.concerns_gpu && record->incident.kind != INCIDENT_FAULT],
		now_ns());
	if (!record->is_muted)
		tell(watch, "incident", MESSAGE_ID_INCIDENT);
}

void announce_close(struct watch *watch)
{
	/* One that nothing could mend is worth a line even in a storm. */
	if (!watch->record.is_muted || watch->record.recovery.health == HEALTH_DEAD ||
	    incident_has_step(&watch->record.incident, "give-up"))
		tell(watch, "incident-closed", MESSAGE_ID_INCIDENT_CLOSED);
}

int64_t announce_missed(struct watch *watch, int64_t now_ns)
{
	const char *name = watch->record.gpu.name;
	int64_t next_ns = 0;

	for (size_t i = 0; i < ARRAY_SIZE(watch->record.limits); i++) {
		struct rate_limit *limit = &watch->record.limits[i];
		char field[64];

		if (limit->missed > 0 && now_ns < limit->window_end_ns)
			next_ns = MIN(next_ns ?: INT64_MAX, limit->window_end_ns);
		if (limit->missed == 0 || now_ns < limit->window_end_ns)
			continue;
		snprintf(field, sizeof(field), "GPUNICE_COUNT=%u", limit->missed);
		log_event(LOG_WARNING, "incidents-suppressed",
			  (struct log_subject){ .gpu = *name ? name : NULL,
						.message_id = MESSAGE_ID_SUPPRESSED,
						.fields = (const char *[]){ field, NULL } },
			  "%u more incident(s)%s%s in the last %s were handled but not logged", limit->missed,
			  *name ? " on GPU " : "", name, format_duration(RATE_WINDOW_NS).text);
		limit->missed = 0;
	}
	return next_ns;
}
