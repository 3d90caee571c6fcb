#include "service/jobs/job.h"

#include "lib/process/cgroup.h"
#include "service/jobs/job_gpu.h"
#include "service/jobs/log.h"
#include "service/jobs/user_rules.h"

#include <poll.h>

const struct origin origin_of_owner = { ORIGIN_COMMAND, "gpunice set" };
const struct origin origin_of_administrator = { ORIGIN_ADMINISTRATOR, "gpunice set, by an administrator" };

static void job_gpu_free(struct job_gpu *job_gpu)
{
	task_cancel(&job_gpu->priority_task);
	task_cancel(&job_gpu->usage_task);
	timer_stop(&job_gpu->priority_timer);
	timer_stop(&job_gpu->usage_timer);
	RUN_HOOKS(job_gpu->job->manager, job_gpu_removed, job_gpu);
	gpu_clients_clear(&job_gpu->readings);
	LIST_REMOVE(job_gpu, link);
	free(job_gpu);
}

struct job *job_new(struct manager *manager, const struct client *first)
{
	struct job *job = OBJECT_NEW(manager->hooks, PART_OF_JOB, struct job);

	if (!job)
		return NULL;
	job->manager = manager;
	job->name = state_name_of(&first->process);
	job->uid = first->identity.uid;
	job->owner = first->identity.owner;
	job->allocation = allocation_read(first->process.pid);
	job->waiting_fd = job->page_fd = -1;
	job->chosen = job->imposed = job->bounds = job->settings = settings_default();
	job->yield.share = SHARE_FULL;
	TAILQ_INIT(&job->clients);
	scope_adopt(job, first->process.pid);
	job_load(job);
	RUN_HOOKS(manager, job_added, job);
	LIST_INSERT_HEAD(&manager->jobs, job, link);
	return job;
}

static void destroy(struct job *job)
{
	RUN_HOOKS(job->manager, job_removed, job);
	while (!LIST_EMPTY(&job->gpus))
		job_gpu_free(LIST_FIRST(&job->gpus));
	/* A process that is left in the scope may yet use a GPU, and then its rules need the record. */
	if (!scope_close(job))
		state_remove(STATE_JOBS, job->name.text);
	job_close_page(job);
	close_indirect(&job->waiting_fd);
	LIST_REMOVE(job, link);
	free(job->origin_unit);
	free(job->origin_user_unit);
	free(job);
}

void job_add_client(struct job *job, struct client *client)
{
	client->job = job;
	client->has_been_compositor =
		job->began_as_compositor && strcmp(state_name_of(&client->process).text, job->name.text) == 0;
	TAILQ_INSERT_TAIL(&job->clients, client, job_link);
}

void job_remove_client(struct client *client)
{
	struct job *job = client->job;

	RUN_HOOKS(job->manager, client_leaving, client);
	TAILQ_REMOVE(&job->clients, client, job_link);
	job_free_slot(client);
	/* Its flags end with gpunice run, as they do without the service. */
	if (client == job->supervisor) {
		free(job->request);
		job->request = NULL;
		job->supervisor = NULL;
	}
	if (TAILQ_EMPTY(&job->clients))
		destroy(job);
	else
		job_update(job);
}

struct client *job_leader(const struct job *job)
{
	struct client *client;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client != job->supervisor)
			return client;
	return job->supervisor;
}

bool job_is_of_same_user(const struct job *job, const struct client *client)
{
	return job->uid == client->identity.uid && job->owner == client->identity.owner;
}

bool job_is_alive(const struct job *job)
{
	const struct client *leader = job_leader(job);

	return leader != job->supervisor &&
	       poll(&(struct pollfd){ sd_event_source_get_io_fd(leader->exit), POLLIN, 0 }, 1, 0) == 0;
}

bool job_is_touched(const struct job *job)
{
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(&job->settings, i))
			return true;
	return job->paused || job->scope.cgroup;
}

bool job_is_held(const struct job *job)
{
	return ANY_HOOK(job->manager, holds, job);
}

bool client_is_compositor(const struct client *client)
{
	const struct device *device;

	LIST_FOREACH (device, &client->job->manager->devices, link)
		if (device->compositor == client)
			return true;
	return false;
}

bool job_has_compositor(const struct job *job)
{
	const struct device *device;

	LIST_FOREACH (device, &job->manager->devices, link)
		if (device->compositor && device->compositor->job == job)
			return true;
	return false;
}

bool job_has_been_compositor(const struct job *job)
{
	const struct client *client;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client->has_been_compositor)
			return true;
	return false;
}

bool job_escapes_layer(const struct job *job)
{
	const struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (job_gpu->throttle.bypasses_layer)
			return true;
	return !job_has_layer(job);
}

static struct process_facts facts_of(const struct job *job, const struct client *client,
				     const struct gpu *gpus, size_t gpu_count)
{
	const struct identity *identity = &client->identity;
	const bool has_moved =
		identity->unit && strncmp(identity->unit, SCOPE_PREFIX, strlen(SCOPE_PREFIX)) == 0;

	return (struct process_facts){
		.executable = identity->executable,
		.executable_is_trusted = identity->executable_is_trusted,
		.command_line = identity->command_line,
		.directory = identity->directory,
		.search_path = identity->search_path,
		.uid = identity->uid,
		.user = identity->user,
		.runs_set_user_id = identity->owner == NO_OWNER,
		.unit = has_moved ? job->origin_unit : identity->unit,
		.user_unit = has_moved ? job->origin_user_unit : identity->user_unit,
		.gpus = gpus,
		.gpu_count = gpu_count,
	};
}

/* Until its exec, the child of gpunice run is a copy of it. */
static bool stands_for_job(const struct client *client)
{
	const struct client *supervisor = client->job->supervisor;
	const char *own = client->identity.executable;

	return !supervisor ||
	       (!use_is_none(&client->use) && own && strcmp(own, supervisor->identity.executable ?: "") != 0);
}

static size_t list_gpus(const struct job *job, struct gpu gpus[USE_NODES])
{
	const struct job_gpu *job_gpu;
	size_t count = 0;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (count < USE_NODES)
			gpus[count++] = job_gpu->device->gpu;
	return count;
}

bool job_suits(const struct job *job, const struct client *client)
{
	struct gpu gpus[USE_NODES];
	const struct process_facts facts = facts_of(job, client, gpus, list_gpus(job, gpus));
	struct policy_match match;

	if (job->supervisor)
		return true;
	const bool has_rules = policy_match(job->manager->policy, &facts, &match);
	if (has_rules && (match.machine_rules_length != job->machine_rules_length ||
			  strncmp(match.rules, job->rules, job->machine_rules_length) != 0))
		return false;
	/* A rule of the user's own must not take a process out from under an administrator's limits. */
	if (job->machine_rules_length > 0 || settings_has_any(&job->imposed))
		return true;
	policy_match_own(user_rules_of(job->manager, job->owner), &facts, &match);
	return !*match.rules || strcmp(match.rules, job->rules) == 0;
}

bool client_is_lowered_by_name(const struct client *client)
{
	const struct process_facts facts = {
		.executable = client->identity.executable,
		.command_line = client->identity.command_line,
		.uid = (uid_t)-1,
	};
	struct policy_match match;

	return policy_match(client->job->manager->policy, &facts, &match) &&
	       (settings_are_low(&match.settings) || match.settings.values[SETTING_SHARE] < SHARE_FULL);
}

/*
 * The job gets the rules of its first process that has any, or else of the command that it was started as.
 * Its user's own rules are found likewise but apart, or one for a wrapper would hide those in /etc.
 */
static void match_rules(const struct job *job, struct policy_match *ret)
{
	const struct policy *policy = job->manager->policy, *own = user_rules_of(job->manager, job->owner);
	struct client *client;
	struct gpu gpus[USE_NODES];
	const size_t count = list_gpus(job, gpus);
	struct process_facts facts, command = { 0 };
	bool found = false;

	*ret = (struct policy_match){ .settings = settings_default() };
	if (job->supervisor) {
		command = facts_of(job, job->supervisor, gpus, count);
		command.executable = job->request->executable;
		command.executable_is_trusted = false;
		command.command_line = job->request->command_line;
	}
	TAILQ_FOREACH (client, &job->clients, job_link) {
		struct policy_match match;

		facts = facts_of(job, client, gpus, count);
		const bool matches = stands_for_job(client) && policy_match(policy, &facts, &match);
		client->has_high_rule = matches && match.settings.values[SETTING_PRIORITY] == PRIORITY_HIGH;
		if (matches && !found)
			*ret = match;
		found |= matches;
	}
	if (!found && job->supervisor)
		policy_match(policy, &command, ret);
	TAILQ_FOREACH (client, &job->clients, job_link) {
		facts = facts_of(job, client, gpus, count);
		if (stands_for_job(client) && policy_match_own(own, &facts, ret))
			return;
	}
	if (job->supervisor)
		policy_match_own(own, &command, ret);
}

/* A broad rule must not slow the desktop down, so the compositor has its own section and nothing else. */
static void resolve_compositor(struct job *job)
{
	const struct global_value *priority = policy_global(job->manager->policy, GLOBAL_COMPOSITOR_PRIORITY);

	job->rules[0] = '\0';
	job->machine_rules_length = 0;
	job->paused = BY_NOBODY;
	job->settings = settings_default();
	if (job_has_compositor(job)) {
		job->settings.values[SETTING_PRIORITY] = priority->value;
		job->settings.origins[SETTING_PRIORITY] = priority->origin;
	}
	job->bounds = job->settings;
}

static void resolve(struct job *job)
{
	struct settings own = job->request ? job->request->flags : settings_default();
	char cause[SETTING_CAUSE_SIZE];
	struct policy_match match;

	if (job_has_been_compositor(job)) {
		resolve_compositor(job);
		return;
	}
	match_rules(job, &match);
	memcpy(job->rules, match.rules, sizeof(job->rules));
	job->machine_rules_length = match.machine_rules_length;
	job->bounds = match.settings;
	settings_override(&job->bounds, &job->imposed);

	settings_add_own(&own, &match.own, &job->bounds, cause);
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(&job->imposed, i))
			own.origins[i].kind = ORIGIN_NONE;
	settings_override(&own, &job->chosen);
	job->settings = job->bounds;
	if (job->request)
		request_apply(&job->settings, &own, job->owner, cause);
	else
		settings_tighten(&job->settings, &own, cause);
	if (!settings_has(&job->imposed, SETTING_SHARE))
		allocation_apply(&job->allocation, &job->settings);
}

bool job_allows(const struct job *job, const struct settings *request, char cause[SETTING_CAUSE_SIZE])
{
	struct settings trial = job->bounds;

	return settings_tighten(&trial, request, cause);
}

void job_set(struct job *job, const struct settings *request, enum authority authority)
{
	struct settings *target = authority == BY_OWNER ? &job->chosen : &job->imposed;

	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(request, i)) {
			job->chosen.origins[i].kind = ORIGIN_NONE;
			target->values[i] = request->values[i];
			target->origins[i] =
				authority == BY_OWNER ? origin_of_owner : origin_of_administrator;
		}
	job_save(job);
	job_update(job);
}

static bool uses(const struct job *job, const struct device *device)
{
	const struct client *client;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (use_includes(&client->use, &device->gpu))
			return true;
	return false;
}

/* Finds or makes it. */
static struct job_gpu *job_gpu_get(struct job *job, struct device *device)
{
	struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (job_gpu->device == device)
			return job_gpu;
	if (!(job_gpu = OBJECT_NEW(job->manager->hooks, PART_OF_JOB_GPU, struct job_gpu)))
		return NULL;
	job_gpu->job = job;
	job_gpu->device = device;
	priority_init(job_gpu);
	pacing_init(job_gpu);
	RUN_HOOKS(job->manager, job_gpu_added, job_gpu);
	LIST_INSERT_HEAD(&job->gpus, job_gpu, link);
	return job_gpu;
}

static void update_gpus(struct job *job)
{
	struct job_gpu *job_gpu;
	struct device *device;

	LIST_FOREACH (device, &job->manager->devices, link)
		if (uses(job, device))
			job_gpu_get(job, device);
	for (struct job_gpu *next = LIST_FIRST(&job->gpus); (job_gpu = next);) {
		next = LIST_NEXT(job_gpu, link);
		if (job_gpu->device->is_gone || !uses(job, job_gpu->device))
			job_gpu_free(job_gpu);
	}
}

static bool needs_freezing(const struct job *job)
{
	const struct job_gpu *job_gpu;

	if (job_has_been_compositor(job) || job->is_ending)
		return false;
	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (job_gpu->in_debt)
			return true;
	/* Frozen, a held job could not show whether its work in flight has survived. */
	return (job->paused || (job_is_held(job) && job_layer_running_ns(job, now_ns()) == 0)) &&
	       job_escapes_layer(job);
}

static bool needs_scope(const struct job *job)
{
	const int64_t *values = job->settings.values;
	const struct client *client;

	/* Outside its session, a compositor would lose its seat. */
	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client->may_be_compositor)
			return false;
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (scope_controller_of(i) && values[i])
			return true;
	return needs_freezing(job) ||
	       (values[SETTING_GPU_MEMORY_MAX] && cgroup_has_gpu_memory(job->manager->dmem_root));
}

void job_update_freezer(struct job *job)
{
	const bool frozen = needs_freezing(job);
	struct job_gpu *job_gpu;

	if (frozen && job->scope.state == SCOPE_NONE)
		scope_update(job, needs_scope(job));
	if (frozen == job->scope.frozen)
		return;
	scope_freeze(job, frozen);
	LIST_FOREACH (job_gpu, &job->gpus, link)
		pacing_follow_freezer(job_gpu);
	job_write_page(job);
}

static void log_changes(struct job *job)
{
	char text[1024] = "";
	size_t length = 0;

	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(&job->settings, i))
			length +=
				snprintf(text + length, sizeof(text) - length, " %s=%s", setting_table[i].key,
					 setting_format(i, job->settings.values[i]).text);

	const uint64_t hash = length > 0 ? hash_bytes(HASH_START, text, length) : 0;
	if (hash == job->logged_hash || !job_is_alive(job))
		return;
	job->logged_hash = hash;

	/* Until its exec, the child of gpunice run bears that name. */
	struct process named = job_leader(job)->process;
	if (job->supervisor && strcmp(named.name, job->supervisor->process.name) == 0)
		snprintf(named.name, sizeof(named.name), "%.60s", basename(job->request->executable));
	log_event(LOG_INFO, "settings-changed", ABOUT_PROCESS(&named), "has%s%s%s",
		  length > 0 ? text : " no settings any more", *job->rules ? "; its rules: " : "",
		  job->rules);
}

void job_update(struct job *job)
{
	struct job_gpu *job_gpu;

	update_gpus(job);
	resolve(job);
	RUN_HOOKS(job->manager, decide, job);
	log_changes(job);
	job_write_page(job);
	LIST_FOREACH (job_gpu, &job->gpus, link) {
		priority_update(job_gpu);
		pacing_update(job_gpu);
	}
	scope_update(job, needs_scope(job));
	job_update_freezer(job);
	job_answer_supervisor(job);
	/* Now, or the next status would have to for all new jobs at once. */
	if (job_is_touched(job))
		job_find_obstacle(job);
}

void job_review(struct job *job)
{
	struct client *client;
	bool has_changed = false;

	TAILQ_FOREACH (client, &job->clients, job_link)
		has_changed |= client_refresh(client);
	job->knows_obstacle = false;
	if (has_changed)
		job_update(job);
}

void jobs_update(struct manager *manager)
{
	struct job *job;

	LIST_FOREACH (job, &manager->jobs, link)
		job_update(job);
}
