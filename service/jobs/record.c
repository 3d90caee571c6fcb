/* What a restarted service cannot find out about a job by looking at it. A pause is not kept. */
#include "service/jobs/job.h"

#include "lib/text/json.h"

#define RECORD_SIZE 16384

static json_object *settings_to_json(const struct settings *settings)
{
	json_object *object = json_object_new_object();

	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(settings, i))
			json_put_text(object, setting_table[i].key,
				      setting_format(i, settings->values[i]).text);
	return object;
}

static void settings_from_json(json_object *object, const struct origin *origin, struct settings *settings)
{
	char cause[SETTING_CAUSE_SIZE];

	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		const char *text = json_get_text(object, setting_table[i].key);

		if (text)
			settings_assign(settings, i, text, origin, cause);
	}
}

void job_save(const struct job *job)
{
	AUTO_PUT_JSON json_object *record = json_object_new_object();

	json_put_text(record, "unit", job->origin_unit);
	json_put_text(record, "user_unit", job->origin_user_unit);
	json_put(record, "owner", json_object_new_int64(job->owner));
	json_put(record, "compositor", json_object_new_boolean(job->began_as_compositor));
	json_put(record, "longest_slice_ns", json_object_new_int64(job->longest_slice_ns));
	json_put(record, "chosen", settings_to_json(&job->chosen));
	json_put(record, "imposed", settings_to_json(&job->imposed));

	const char *text = json_object_to_json_string(record);
	if (text)
		state_write(STATE_JOBS, job->name.text, text, strlen(text));
}

static void replace_text(char **text, const char *value)
{
	free(*text);
	*text = value ? strdup(value) : NULL;
}

void job_note_origin(struct job *job)
{
	const struct identity *identity = &job_leader(job)->identity;

	replace_text(&job->origin_unit, identity->unit);
	replace_text(&job->origin_user_unit, identity->user_unit);
	job_save(job);
}

void job_load(struct job *job)
{
	char text[RECORD_SIZE];
	AUTO_PUT_JSON json_object *record = state_read(STATE_JOBS, job->name.text, text, sizeof(text)) > 0
						    ? json_tokener_parse(text)
						    : NULL;

	replace_text(&job->origin_unit, json_get_text(record, "unit"));
	replace_text(&job->origin_user_unit, json_get_text(record, "user_unit"));
	job->began_as_compositor = json_object_get_boolean(json_object_object_get(record, "compositor"));
	job->longest_slice_ns = json_get_number(record, "longest_slice_ns");
	if (json_get_number(record, "owner") == job->owner)
		settings_from_json(json_object_object_get(record, "chosen"), &origin_of_owner, &job->chosen);
	settings_from_json(json_object_object_get(record, "imposed"), &origin_of_administrator,
			   &job->imposed);
}
