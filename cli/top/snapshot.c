#include "cli/top/snapshot.h"

#include "lib/policy/settings.h"
#include "lib/text/apis.h"

#include <fnmatch.h>

const char *const snapshot_watchdog_names[SNAPSHOT_WATCHDOG_COUNT] = {
	[SNAPSHOT_WATCHDOG_OK] = "ok",
	[SNAPSHOT_WATCHDOG_HELD] = "held",
	[SNAPSHOT_WATCHDOG_GIVEN_UP] = "given-up",
};

void snapshot_find_gpus(struct snapshot_gpus *ret)
{
	struct gpu_roots roots = gpu_system_roots;
	AUTO_FREE struct gpu *gpus = NULL;

	roots.sysfs = secure_getenv("GPUNICE_SYSFS") ?: roots.sysfs;
	const int count = gpu_discover(&roots, &gpus);
	for (ret->count = 0; (int)ret->count < MIN(count, SNAPSHOT_GPUS); ret->count++)
		ret->items[ret->count] = gpus[ret->count];
}

int snapshot_gpu_index(const struct snapshot_gpus *gpus, const char *name)
{
	for (size_t i = 0; name && i < gpus->count; i++)
		if (strcmp(gpus->items[i].name, name) == 0)
			return (int)i;
	return -1;
}

void snapshot_copy(struct snapshot *to, const struct snapshot *from)
{
	memcpy(to, from, offsetof(struct snapshot, jobs) + from->job_count * sizeof(*from->jobs));
}

static int64_t counter(const json_object *job, const char *key)
{
	const json_object *value = json_object_object_get(json_object_object_get(job, "counters"), key);

	return value ? MAX(json_object_get_int64(value), SNAPSHOT_UNKNOWN) : SNAPSHOT_UNKNOWN;
}

static void read_settings(const json_object *object, struct snapshot_job *job)
{
	const json_object *settings = json_object_object_get(object, "settings");
	/* A job that yields has a share of the moment, which may not be its setting. */
	const json_object *share =
		json_object_object_get(object, "share")
			?: json_object_object_get(settings, setting_table[SETTING_SHARE].key);
	const json_object *priority = json_object_object_get(settings, setting_table[SETTING_PRIORITY].key);

	if (!share || parse_percent(json_get_text(share, "value") ?: "", &job->share))
		job->share = SHARE_FULL;
	job->share_is_unenforced = strcmp(json_get_text(share, "state") ?: "", "unavailable") == 0;
	(void)FORMAT_INTO(job->priority, "%s", json_get_text(priority, "value") ?: "normal");
	job->is_managed = !job->is_compositor && json_object_is_type(settings, json_type_object) &&
			  json_object_object_length(settings) > 0;
}

static void read_job(const json_object *object, const struct snapshot_gpus *gpus, struct snapshot_job *ret)
{
	const json_object *names = json_object_object_get(object, "gpus");
	const json_object *processes = json_object_object_get(object, "processes");

	*ret = (struct snapshot_job){
		.pid = (pid_t)json_get_number(object, "pid"),
		.supervisor = (pid_t)json_get_number(object, "supervisor"),
		.is_held = json_get_flag(object, "held"),
		.is_paused = json_object_object_get(object, "pause") != NULL,
		.is_compositor = json_get_flag(object, "compositor"),
		.apis = apis_from_json(json_object_object_get(object, "apis")),
		.process_count = MIN(json_length(processes), SNAPSHOT_JOB_PROCESSES),
		.busy_ns = counter(object, "busy_ns"),
		.busy_percent = counter(object, "busy_percent"),
		.longest_slice_ns = counter(object, "longest_slice_ns"),
	};
	(void)FORMAT_INTO(ret->name, "%s", json_get_text(object, "name") ?: "");
	(void)FORMAT_INTO(ret->rules, "%s", json_get_text(object, "rules") ?: "");
	if (json_get_text(object, "user"))
		(void)FORMAT_INTO(ret->user, "%s", json_get_text(object, "user"));
	else if (ret->pid)
		(void)FORMAT_INTO(ret->user, "%" PRId64, json_get_number(object, "uid"));
	read_settings(object, ret);
	ret->is_counted_rarely =
		ret->share == SHARE_FULL &&
		fnmatch("@(absent|passive)", json_get_text(object, "layer") ?: "", FNM_EXTMATCH) == 0;

	for (size_t i = 0; i < ret->process_count; i++)
		ret->processes[i] = (pid_t)json_get_number(json_object_array_get_idx(processes, i), "pid");
	for (size_t i = 0; i < json_length(names); i++) {
		const int index =
			snapshot_gpu_index(gpus, json_object_get_string(json_object_array_get_idx(names, i)));

		if (index >= 0)
			ret->gpus |= 1u << index;
	}
}

void snapshot_from_description(const json_object *description, const struct snapshot_gpus *gpus,
			       struct snapshot *ret)
{
	const json_object *devices = json_object_object_get(description, "gpus");
	const json_object *jobs = json_object_object_get(description, "jobs");

	memset(ret, 0, offsetof(struct snapshot, jobs));
	ret->time_ns = now_ns();
	ret->has_service = true;
	ret->job_count = MIN(json_length(jobs), SNAPSHOT_JOBS);
	for (size_t i = 0; i < ret->job_count; i++)
		read_job(json_object_array_get_idx(jobs, i), gpus, &ret->jobs[i]);

	for (size_t i = 0; i < json_length(devices); i++) {
		const json_object *device = json_object_array_get_idx(devices, i);
		const char *name = json_get_text(json_object_object_get(device, "watchdog"), "state");
		const int index = snapshot_gpu_index(gpus, json_get_text(device, "name"));
		int64_t state;

		if (index >= 0 && name &&
		    parse_name(name, snapshot_watchdog_names, SNAPSHOT_WATCHDOG_COUNT, &state))
			ret->watchdogs[index] = state;
	}
}

struct throttling snapshot_throttling(const struct snapshot *snapshot, size_t gpu_index)
{
	struct throttling throttling = { .has_halted_work =
						 snapshot->watchdogs[gpu_index] != SNAPSHOT_WATCHDOG_OK };

	for (const struct snapshot_job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count;
	     job++) {
		if (!(job->gpus & 1u << gpu_index))
			continue;
		throttling.has_jobs |= job->is_managed;
		throttling.has_halted_work |= job->is_paused;
		if (job->share < SHARE_FULL && !job->share_is_unenforced && !job->is_paused)
			throttling.shares += job->share;
	}
	return throttling;
}

bool snapshot_explain_watchdog(enum snapshot_watchdog state, const char *gpu_name, char *ret, size_t size)
{
	if (state == SNAPSHOT_WATCHDOG_HELD)
		snprintf(ret, size, "The watchdog holds work back until this GPU answers again");
	if (state == SNAPSHOT_WATCHDOG_GIVEN_UP)
		snprintf(ret, size, "The watchdog gave up; once it is fixed: gpunice resume --device %s",
			 gpu_name);
	return state != SNAPSHOT_WATCHDOG_OK;
}
