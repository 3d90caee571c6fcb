#include "service/daemon/describe.h"

#include "service/daemon/control.h"
#include "service/daemon/job_gpu.h"
#include "service/queue/queue.h"
#include "service/tune/hold.h"

#include <errno.h>

static json_object *with_control(json_object *object, struct control control)
{
	json_put_text(object, "state", control_state_name(control.state));
	json_put_text(object, "reason", control.reason);
	return object;
}

static json_object *describe_setting(const char *value, const struct origin *origin, struct control control)
{
	json_object *object = json_object_new_object();

	json_put_text(object, "value", value);
	json_put_text(object, "origin", origin->kind == ORIGIN_NONE ? "default" : origin->text);
	return with_control(object, control);
}

static json_object *describe_settings(const struct job *job, const struct situation *situation)
{
	const struct settings *settings = &job->settings;
	json_object *object = json_object_new_object();

	/* These bring slicing with them, so how far that holds is part of the answer. */
	const bool implies_slices = settings_are_low(settings) || yield_applies(settings) ||
				    settings->values[SETTING_SHARE] < SHARE_FULL;
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(settings, i) || (i == SETTING_TIME_SLICE && implies_slices))
			json_put(object, setting_table[i].key,
				 describe_setting(setting_format(i, settings->values[i]).text,
						  &settings->origins[i], yielding_judge(job, situation, i)));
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
	if (!job->page->settings.managed)
		return "passive";
	return job_was_built_for_slices(job) ? "slicing" : "pacing";
}

static json_object *describe_counters(const struct job *job)
{
	json_object *object = json_object_new_object();
	const bool by_layer = job_has_layer(job) && job->page->settings.managed && !job_escapes_layer(job);
	const struct job_gpu *job_gpu;
	int64_t measured_ns = 0;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (job_gpu->share < SHARE_FULL)
			measured_ns += job_gpu->used_ns;
	json_put(object, "busy_ns",
		 by_layer || measured_ns > 0
			 ? json_object_new_int64(by_layer ? job_layer_busy_ns(job) : measured_ns)
			 : NULL);
	json_put(object, "longest_slice_ns",
		 job->page && job->page->slices > 0 ? json_object_new_int64(job->page->longest_slice_ns)
						    : NULL);
	return object;
}

static json_object *describe_process(const struct client *client, uid_t reader)
{
	json_object *object = json_object_new_object();

	json_put(object, "pid", json_object_new_int(client->process.pid));
	json_put_text(object, "name", client->process.name);
	json_put_text(object, "executable",
		      reader == 0 || reader == client->job->owner ? client->identity.executable : NULL);
	return object;
}

static json_object *describe_job(struct job *job, uid_t reader)
{
	const struct situation situation = job_situation(job);
	const struct client *leader = job_leader(job), *client;
	json_object *object = describe_process(leader, reader);
	json_object *processes = json_object_new_array(), *gpus = json_object_new_array();
	const struct job_gpu *job_gpu;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client != job->supervisor)
			json_append(processes, describe_process(client, reader));
	LIST_FOREACH (job_gpu, &job->gpus, link)
		json_append(gpus, json_text(job_gpu->device->gpu.name));

	json_put(object, "uid", json_object_new_int64(leader->identity.uid));
	json_put_text(object, "user", leader->identity.user);
	json_put(object, "processes", processes);
	json_put(object, "supervisor",
		 job->supervisor ? json_object_new_int(job->supervisor->process.pid) : NULL);
	json_put(object, "gpus", gpus);
	json_put(object, "compositor", json_object_new_boolean(job_has_compositor(job)));
	json_put_text(object, "layer", layer_mode(job));
	json_put_text(object, "scope", situation.has_scope ? basename(job->scope.cgroup) : NULL);
	json_put_text(object, "rules", *job->rules ? job->rules : NULL);
	json_put(object, "pause",
		 job->paused ? with_control(json_object_new_object(), control_judge_pause(&situation))
			     : NULL);
	json_put(object, "held", json_object_new_boolean(job_is_held(job)));
	json_put(object, "share", yielding_describe(job, &situation));
	hold_describe(job, object);
	json_put(object, "settings", describe_settings(job, &situation));
	json_put(object, "counters", describe_counters(job));
	json_put(object, "warnings", describe_warnings(job));
	return object;
}

static void put_global(json_object *object, const struct global_value *global, const struct value_type *type,
		       struct control control)
{
	if (global->value != 0)
		json_put(object, global->key,
			 describe_setting(type->format(global->value).text, &global->origin, control));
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

static json_object *describe_device(const struct device *device)
{
	json_object *object = json_object_new_object(), *clients = json_object_new_array();
	const struct client *client;

	LIST_FOREACH (client, &device->manager->clients, link)
		if (use_includes(&client->use, &device->gpu))
			json_append(clients, json_object_new_int(client->process.pid));
	json_put_text(object, "name", device->gpu.name);
	json_put_text(object, "driver", device->gpu.driver);
	json_put(object, "compositor",
		 device->compositor ? json_object_new_int(device->compositor->process.pid) : NULL);
	json_put(object, "clients", clients);
	json_put(object, "watchdog", watchdog_describe(device));
	json_put(object, "settings", describe_device_settings(device));
	return object;
}

static int compare_pids(const void *a, const void *b)
{
	return (int)(json_get_number(*(json_object *const *)a, "pid") -
		     json_get_number(*(json_object *const *)b, "pid"));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(json_get_text(*(json_object *const *)a, "name") ?: "",
		      json_get_text(*(json_object *const *)b, "name") ?: "");
}

json_object *describe_manager(struct manager *manager, uid_t reader)
{
	json_object *object = json_object_new_object();
	json_object *gpus = json_object_new_array(), *jobs = json_object_new_array();
	const struct device *device;
	struct client *client;
	struct job *job;

	/* An exec raises no event unless the new program opens a GPU. */
	LIST_FOREACH (client, &manager->clients, link)
		if (client_refresh(client))
			job_update(client->job);
	LIST_FOREACH (device, &manager->devices, link)
		json_append(gpus, describe_device(device));
	LIST_FOREACH (job, &manager->jobs, link)
		json_append(jobs, describe_job(job, reader));
	if (gpus && jobs) {
		json_object_array_sort(gpus, compare_names);
		json_object_array_sort(jobs, compare_pids);
	}
	json_put_text(object, "version", VERSION);
	json_put_text(object, "configuration_error",
		      *manager->policy_error.text ? manager->policy_error.text : NULL);
	json_put(object, "queue", queue_describe_health(manager));
	json_put(object, "gpus", gpus);
	json_put(object, "jobs", jobs);
	return object;
}
