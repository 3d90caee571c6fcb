#include "service/describe.h"

#include "lib/text/apis.h"
#include "service/jobs/control.h"
#include "service/jobs/job_gpu.h"
#include "service/queue/queue.h"
#include "service/tune/hold.h"
#include "service/usage/usage.h"
#include "service/watchdog/watchdog.h"
#include "service/yield/yielding.h"

/* For each answer. More than this take turns, so that the answer does not wait for /proc. */
#define REVIEWED_JOBS 12

static json_object *with_control(json_object *object, struct control control)
{
	json_put_text(object, "state", control_state_name(control.state));
	json_put_text(object, "reason", control.reason);
	return object;
}

static const char *describe_origin(const struct origin *origin)
{
	return origin->kind == ORIGIN_NONE ? "default" : origin->text;
}

static json_object *describe_setting(const char *value, const struct origin *origin, struct control control)
{
	json_object *object = json_object_new_object();

	json_put_text(object, "value", value);
	json_put_text(object, "origin", origin ? describe_origin(origin) : NULL);
	return with_control(object, control);
}

/* Returns the length in effect. */
static int64_t explain_slice(const struct job *job, struct origin *origin)
{
	const struct slice slice = job_slice(job);

	if (slice.source != SLICE_FIXED) {
		origin->kind = ORIGIN_COMMAND;
		snprintf(origin->text, sizeof(origin->text), "%s", slice_describe(slice).text);
	}
	return slice.ns;
}

/* Others learn only its claim on the GPU, and not where that comes from. */
static json_object *describe_settings(const struct job *job, const struct situation *situation, bool is_own)
{
	const struct settings *settings = &job->settings;
	json_object *object = json_object_new_object();

	/* These bring slicing with them, so how far that holds is part of the answer. */
	const bool implies_slices = settings_are_low(settings) || yield_applies(settings) ||
				    settings->values[SETTING_SHARE] < SHARE_FULL;
	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		struct origin origin = settings->origins[i];

		if ((!is_own && i != SETTING_PRIORITY && i != SETTING_SHARE) ||
		    (!settings_has(settings, i) && (i != SETTING_TIME_SLICE || !implies_slices)))
			continue;
		const int64_t value =
			i == SETTING_TIME_SLICE ? explain_slice(job, &origin) : settings->values[i];
		json_put(object, setting_table[i].key,
			 describe_setting(setting_format(i, value).text, is_own ? &origin : NULL,
					  yielding_judge(job, situation, i)));
	}
	return object;
}

static json_object *describe_warnings(const struct job *job)
{
	json_object *array = json_object_new_array();
	const struct job_gpu *job_gpu;
	char text[256];

	LIST_FOREACH (job_gpu, &job->gpus, link) {
		const struct gpu *gpu = &job_gpu->device->gpu;

		if (!settings_are_low(&job->settings) || !job_gpu->device->backend->demotion_risks_reset ||
		    job_is_sliced(job))
			continue;
		snprintf(text, sizeof(text),
			 priority_is_withheld(job_gpu)
				 ? "it is not sliced, so on %s it keeps its normal priority"
				 : "it is demoted but not sliced, so %s may reset a long kernel of it",
			 gpu->driver);
		json_append(array, json_text(text));
	}
	return array;
}

static const char *layer_mode(const struct job *job)
{
	if (!job_has_layer(job))
		return "absent";
	if (!job_is_managed(job))
		return "passive";
	return job_was_built_for_slices(job) ? "slicing" : "pacing";
}

static json_object *describe_counters(const struct job *job)
{
	json_object *object = json_object_new_object();
	const bool by_layer = job_has_layer(job) && job_is_managed(job) && !job_escapes_layer(job);
	const struct job_gpu *job_gpu;
	const int64_t longest_ns = job_longest_slice_ns(job), share = usage_share_of_job(job);
	int64_t measured_ns = 0;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (job_gpu->share < SHARE_FULL)
			measured_ns += job_gpu->used_ns;
	if (measured_ns == 0)
		measured_ns = usage_of_job(job).busy_ns;

	const int64_t busy_ns = by_layer ? job_layer_busy_ns(job) : measured_ns;
	json_put(object, "busy_ns", busy_ns >= 0 ? json_object_new_int64(busy_ns) : NULL);
	json_put(object, "busy_percent",
		 share >= 0 ? json_object_new_int64((share * 100 + SHARE_FULL / 2) / SHARE_FULL) : NULL);
	json_put(object, "longest_slice_ns", longest_ns >= 0 ? json_object_new_int64(longest_ns) : NULL);
	return object;
}

/* Accepts NULL. */
static json_object *describe_pid(const struct client *client, const struct reader *reader)
{
	return client && reader_sees(reader, client->job->owner) ? json_object_new_int(client->process.pid)
								 : NULL;
}

static json_object *describe_process(const struct client *client, const struct reader *reader)
{
	const uid_t owner = client->job->owner;
	json_object *object = json_object_new_object();

	json_put(object, "pid", describe_pid(client, reader));
	json_put_text(object, "name", reader_sees(reader, owner) ? client->process.name : NULL);
	json_put_text(object, "executable", reader_owns(reader, owner) ? client->identity.executable : NULL);
	return object;
}

static json_object *describe_job(struct job *job, const struct reader *reader)
{
	const bool is_own = reader_owns(reader, job->owner), is_seen = reader_sees(reader, job->owner);
	const struct situation situation = job_is_touched(job) ? job_situation(job) : (struct situation){ 0 };
	const struct client *leader = job_leader(job), *client;
	json_object *object = describe_process(leader, reader);
	json_object *processes = json_object_new_array(), *gpus = json_object_new_array();
	const struct job_gpu *job_gpu;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client != job->supervisor && is_seen)
			json_append(processes, describe_process(client, reader));
	LIST_FOREACH (job_gpu, &job->gpus, link)
		json_append(gpus, json_text(job_gpu->device->gpu.name));

	json_put(object, "uid", is_seen ? json_object_new_int64(leader->identity.uid) : NULL);
	json_put_text(object, "user", is_seen ? leader->identity.user : NULL);
	json_put(object, "processes", processes);
	json_put(object, "supervisor", describe_pid(job->supervisor, reader));
	json_put(object, "gpus", gpus);
	json_put(object, "compositor", json_object_new_boolean(job_has_compositor(job)));
	json_put_text(object, "layer", layer_mode(job));
	json_put(object, "apis", apis_to_json(job_apis(job)));
	json_put_text(object, "scope", is_seen && situation.has_scope ? basename(job->scope.cgroup) : NULL);
	json_put_text(object, "rules", is_own && *job->rules ? job->rules : NULL);
	json_put(object, "pause",
		 job->paused ? with_control(json_object_new_object(), control_judge_pause(&situation))
			     : NULL);
	json_put(object, "held", json_object_new_boolean(job_is_held(job)));
	json_put(object, "share", yielding_describe(job, &situation, reader->sees_others));
	hold_describe(job, object);
	json_put(object, "settings", describe_settings(job, &situation, is_own));
	json_put(object, "counters", describe_counters(job));
	json_put(object, "warnings", is_own ? describe_warnings(job) : json_object_new_array());
	return object;
}

static void put_global(json_object *object, const struct global_value *global, const struct value_type *type,
		       struct control control)
{
	if (global->value != 0)
		json_put(object, global->key,
			 describe_setting(value_format(type, global->value).text, &global->origin, control));
}

static json_object *describe_device_settings(const struct device *device)
{
	const struct policy *policy = device->manager->policy;
	json_object *object = json_object_new_object();

	for (int i = 0; i < GPU_TIMEOUT_COUNT; i++) {
		const int error =
			task_is_pending(&device->timeouts_task) ? -EINPROGRESS : device->timeout_errors[i];

		put_global(object, policy_global(policy, GLOBAL_TIMEOUTS + i), &duration_type,
			   control_from_error(error, "by the driver's scheduler", NOT_SUPPORTED));
	}
	if (device->compositor)
		put_global(object, policy_global(policy, GLOBAL_COMPOSITOR_GPU_MEMORY_LOW), &size_type,
			   control_from_error(device->protection_error, "by the dmem cgroup controller",
					      NO_DMEM));
	return object;
}

static json_object *describe_device(const struct device *device, const struct reader *reader)
{
	json_object *object = json_object_new_object(), *clients = json_object_new_array();
	const struct client *client;

	LIST_FOREACH (client, &device->manager->clients, link)
		if (use_includes(&client->use, &device->gpu) && reader_sees(reader, client->job->owner))
			json_append(clients, json_object_new_int(client->process.pid));
	json_put_text(object, "name", device->gpu.name);
	json_put_text(object, "driver", device->gpu.driver);
	json_put(object, "compositor", describe_pid(device->compositor, reader));
	json_put(object, "clients", clients);
	json_put(object, "watchdog", watchdog_describe(device));
	json_put(object, "drained", json_object_new_boolean(queue_has_drained(device)));
	json_put(object, "settings", describe_device_settings(device));
	return object;
}

static int compare_pids(const void *a, const void *b)
{
	return job_leader(*(struct job *const *)a)->process.pid -
	       job_leader(*(struct job *const *)b)->process.pid;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(json_get_text(*(json_object *const *)a, "name") ?: "",
		      json_get_text(*(json_object *const *)b, "name") ?: "");
}

/* The cause quotes a file that may be for root alone. */
static json_object *describe_error(const struct policy_error *error, const struct reader *reader)
{
	char text[sizeof(error->text)];

	if (!*error->text)
		return NULL;
	snprintf(text, sizeof(text), "%.*s: sudo gpunice check-config tells why", (int)error->place_length,
		 error->text);
	return json_text(reader->uid == 0 ? error->text : text);
}

static json_object *describe_jobs(struct manager *manager, const struct reader *reader, bool is_brief)
{
	AUTO_PUT_JSON json_object *earlier = NULL;
	size_t count = 0, place = 0;
	struct job *job;

	LIST_FOREACH (job, &manager->jobs, link)
		count++;
	AUTO_FREE struct job **jobs = calloc(count + 1, sizeof(struct job *));
	if (!jobs)
		return NULL;
	LIST_FOREACH (job, &manager->jobs, link)
		jobs[place++] = job;
	qsort(jobs, count, sizeof(struct job *), compare_pids);
	for (size_t i = 0; i < MIN(count, REVIEWED_JOBS); i++)
		job_review(jobs[manager->next_review++ % count]);

	json_object *array = json_object_new_array();
	for (size_t i = 0; i < count; i++) {
		json_object *whole = describe_job(jobs[i], reader);

		json_append(array,
			    is_brief && whole ? json_difference(whole, earlier) : json_object_get(whole));
		json_object_put(earlier);
		earlier = whole;
	}
	return array;
}

json_object *describe_manager(struct manager *manager, const struct reader *reader, bool is_brief)
{
	json_object *object = json_object_new_object(), *gpus = json_object_new_array();
	const struct device *device;

	LIST_FOREACH (device, &manager->devices, link)
		json_append(gpus, describe_device(device, reader));
	if (gpus)
		json_object_array_sort(gpus, compare_names);
	json_put_text(object, "version", VERSION);
	json_put(object, "configuration_error", describe_error(&manager->policy_error, reader));
	json_put(object, "queue", queue_describe_health(manager));
	json_put(object, "gpus", gpus);
	json_put(object, "jobs", describe_jobs(manager, reader, is_brief));
	if (is_brief)
		json_put(object, "brief", json_object_new_boolean(true));
	return object;
}
