#include "service/jobs/scope.h"

#include "lib/bus/names.h"
#include "lib/process/cgroup.h"
#include "lib/queue/names.h"
#include "service/jobs/job.h"
#include "service/jobs/log.h"
#include "service/jobs/transient.h"

#include <fnmatch.h>

#define NEVER_SENT (-1)

/* The bus lets us wait for 128 replies, and no user's crowd of jobs should keep another's waiting. */
#define CALLS_AT_ONCE 24
#define CALLS_PER_USER 4
#define CALL_RETRY_NS (50 * NS_PER_MS)

static const struct {
	const char *property, *controller;
	uint64_t unit; /* of the property, in one of the setting */
} limits[SETTING_COUNT] = {
	[SETTING_CPU_WEIGHT] = { "CPUWeight", "cpu", 1 },
	[SETTING_CPU_QUOTA] = { "CPUQuotaPerSecUSec", "cpu", 1000000 / SHARE_FULL },
	[SETTING_MEMORY_MAX] = { "MemoryMax", "memory", 1 },
	[SETTING_IO_WEIGHT] = { "IOWeight", "io", 1 },
};

/* What BPF programs enforce, which no file of a cgroup shows. A user's manager cannot set these. */
static const char *const restrictions[SCOPE_QUESTIONS] = { "DevicePolicy", "DeviceAllow", "IPAddressDeny" };

/* Of "/user.slice/user-1000.slice/session-3.scope" or the like. */
struct login_path {
	char slice[64], unit[256], slice_cgroup[96];
};

const char *scope_controller_of(enum setting setting)
{
	return limits[setting].controller;
}

static bool read_login_path(const char *cgroup, struct login_path *ret)
{
	return sscanf(cgroup, "/user.slice/%63[^/]/%255[^/]", ret->slice, ret->unit) == 2 &&
	       fnmatch("user-+([0-9]).slice", ret->slice, FNM_EXTMATCH) == 0 &&
	       FORMAT_INTO(ret->slice_cgroup, "/user.slice/%s", ret->slice);
}

struct job *scope_find_job(const struct manager *manager, const char *cgroup)
{
	struct job *job;

	LIST_FOREACH (job, &manager->jobs, link)
		if (job->scope.cgroup && strcmp(job->scope.cgroup, cgroup) == 0)
			return job;
	return NULL;
}

static bool is_queued(const char *cgroup)
{
	return cgroup && fnmatch(QUEUE_UNIT_PATTERN, cgroup, FNM_PATHNAME) == 0;
}

void scope_adopt(struct job *job, pid_t pid)
{
	char *cgroup = cgroup_of_process(pid);
	struct process first;

	if (is_queued(cgroup) && !scope_find_job(job->manager, cgroup)) {
		job->scope = (struct scope){ .state = SCOPE_READY, .cgroup = cgroup };
		return;
	}
	if (!cgroup || fnmatch(SCOPE_PATTERN, cgroup, FNM_PATHNAME) != 0 ||
	    scope_find_job(job->manager, cgroup) ||
	    !state_name_parse(basename(cgroup) + strlen(SCOPE_PREFIX), &first)) {
		free(cgroup);
		return;
	}
	job->name = state_name_of(&first);
	job->scope = (struct scope){ .state = SCOPE_READY, .cgroup = cgroup };
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		job->scope.limits[i] = NEVER_SENT;
	cgroup_freeze(CGROUP_ROOT, cgroup, false);
}

bool scope_is_in_login(const char *cgroup)
{
	struct login_path place;

	return read_login_path(cgroup, &place) &&
	       fnmatch("@(session-*.scope|user@*.service|" SCOPE_PREFIX "*.scope)", place.unit,
		       FNM_EXTMATCH) == 0;
}

static const char *judge_origin(const char *cgroup)
{
	struct login_path place;

	if (is_queued(cgroup))
		return "it is a part of a queued job, whose limits hold for it";
	if (!cgroup || !read_login_path(cgroup, &place))
		return "it runs in a system service or the like, which a process never leaves; limit that unit";
	if (!scope_is_in_login(cgroup) || strcmp(basename(cgroup), "init.scope") == 0)
		return "it runs in a unit that is no part of a login, which a process never leaves";
	if (cgroup_has_limits(CGROUP_ROOT, cgroup, place.slice_cgroup))
		return "it runs in a unit with limits of its own, which it would escape in a scope of gpunice";
	return NULL;
}

const char *scope_obstacle(struct job *job)
{
	if (job_has_been_compositor(job))
		return "it is a compositor";
	if (job->scope.state != SCOPE_NONE)
		return job->scope.state == SCOPE_REFUSED ? job->scope.obstacle : NULL;

	AUTO_FREE char *cgroup = cgroup_of_process(job_leader(job)->process.pid);
	return judge_origin(cgroup);
}

static void reset(struct scope *scope)
{
	for (size_t i = 0; i < SCOPE_QUESTIONS; i++)
		sd_bus_slot_unref(scope->calls[i]);
	free(scope->cgroup);
	free(scope->origin);
	free(scope->start_job);
	*scope = (struct scope){ 0 };
}

static void refuse(struct job *job, const char *obstacle, const char *detail)
{
	char text[sizeof(job->scope.obstacle)];

	snprintf(text, sizeof(text), "%s%s", obstacle, detail);
	reset(&job->scope);
	job->scope.state = SCOPE_REFUSED;
	memcpy(job->scope.obstacle, text, sizeof(text));
	log_event(LOG_NOTICE, "scope-refused", ABOUT_PROCESS(&job_leader(job)->process),
		  "gets no cgroup limits and cannot be frozen: %s", text);
}

/* For the handlers of replies, which nobody follows up. */
static int refuse_late(struct job *job, const char *obstacle, const char *detail)
{
	refuse(job, obstacle, detail);
	job_update(job);
	return 0;
}

/* Appends to an open array of properties. Errors stick to the message, and fail its sending. */
static void append_limits(sd_bus_message *message, const int64_t *values)
{
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (limits[i].property)
			sd_bus_message_append(message, "(sv)", limits[i].property, "t",
					      values[i] ? values[i] * limits[i].unit : UINT64_MAX);
}

static bool belongs(const struct job *job, pid_t pid)
{
	const struct client *client = client_find(job->manager, pid);

	/* The supervisor has to go on while its job is frozen, and to outlive it when memory runs out. */
	if (client)
		return client->job == job && client != job->supervisor;
	return job->supervisor && process_descends_from(pid, job->supervisor->process.pid);
}

static size_t append_processes(sd_bus_message *message, const struct job *job)
{
	AUTO_FCLOSE FILE *file = cgroup_open(CGROUP_ROOT, job->scope.origin, "cgroup.procs");
	size_t count = 0;

	sd_bus_message_open_container(message, 'r', "sv");
	sd_bus_message_append(message, "s", "PIDs");
	sd_bus_message_open_container(message, 'v', "au");
	sd_bus_message_open_container(message, 'a', "u");
	for (char line[32]; file && fgets(line, sizeof(line), file);) {
		const pid_t pid = (pid_t)strtol(line, NULL, 10);

		if (pid > 0 && belongs(job, pid) && sd_bus_message_append(message, "u", pid) >= 0)
			count++;
	}
	for (int i = 0; i < 3; i++)
		sd_bus_message_close_container(message);
	return count;
}

static int on_queued(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
	struct job *job = data;
	const sd_bus_error *error = sd_bus_message_get_error(reply);
	const char *path;

	(void)unused;
	if (error || sd_bus_message_read(reply, "o", &path) < 0 || !(job->scope.start_job = strdup(path)))
		return refuse_late(job,
				   "systemd did not start its scope: ", error ? error->message : "no job");
	return 0;
}

static int start_unit(struct job *job)
{
	struct scope *scope = &job->scope;
	struct login_path place;
	char description[64];

	snprintf(description, sizeof(description), "GPU job of process %d", job_leader(job)->process.pid);
	AUTO_UNREF_MESSAGE sd_bus_message *message =
		transient_new(job->manager->bus, basename(scope->cgroup), description);
	if (!message || !read_login_path(scope->origin, &place))
		return -ENOMEM;
	/*
	 * PartOf= ends the job when its session is terminated. BindsTo= would also end it when the session
	 * merely runs empty, which without us a program under nohup prevents.
	 */
	sd_bus_message_append(message, "(sv)(sv)(sv)", "Slice", "s", place.slice, "PartOf", "as", 1,
			      place.unit, "TasksMax", "t", UINT64_MAX);
	append_limits(message, job->settings.values);
	if (append_processes(message, job) == 0)
		return -ESRCH;

	memcpy(scope->limits, job->settings.values, sizeof(scope->limits));
	scope->limits[SETTING_GPU_MEMORY_MAX] = NEVER_SENT;
	scope->calls[0] = sd_bus_slot_unref(scope->calls[0]);
	return transient_send(message, &scope->calls[0], on_queued, job);
}

static bool has_restriction(sd_bus_message *reply)
{
	const char *type, *policy = "";

	if (sd_bus_message_peek_type(reply, NULL, &type) <= 0 ||
	    sd_bus_message_enter_container(reply, 'v', type) < 0)
		return true;
	if (*type == 's')
		return sd_bus_message_read(reply, "s", &policy) < 0 || strcmp(policy, "auto") != 0;
	return sd_bus_message_enter_container(reply, 'a', type + 1) < 0 ||
	       sd_bus_message_at_end(reply, false) == 0;
}

static int on_restriction(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
	struct job *job = data;
	const sd_bus_error *error = sd_bus_message_get_error(reply);

	(void)unused;
	if (error)
		return refuse_late(job, "systemd did not describe its unit: ", error->message);
	if (has_restriction(reply))
		return refuse_late(job, "it runs in a unit with a device or network policy, ",
				   "which it would escape in a scope of gpunice");
	if (--job->scope.unanswered > 0)
		return 0;

	const int failure = start_unit(job);
	if (failure >= 0)
		return 0;

	AUTO_FREE char *cgroup = cgroup_of_process(job_leader(job)->process.pid);
	if (job_is_alive(job) && cgroup && strcmp(cgroup, job->scope.origin) == 0)
		return refuse_late(job, "its scope could not be started: ", strerror(-failure));
	/* It has ended, or a launcher has just moved it. */
	reset(&job->scope);
	job_update(job);
	return 0;
}

/* Whether the job may call systemd now. If not, it is updated again when it may. */
static bool may_call_systemd(struct job *job)
{
	const struct job *other;
	unsigned all = 0, own = 0;

	LIST_FOREACH (other, &job->manager->jobs, link)
		if (other->scope.state == SCOPE_STARTING || other->scope.setting_limits) {
			all++;
			own += other->owner == job->owner;
		}
	job->scope.is_deferred = all >= CALLS_AT_ONCE || own >= CALLS_PER_USER || job->scope.setting_limits;
	if (job->scope.is_deferred)
		timer_set_by(&job->manager->scope_retry, now_ns() + CALL_RETRY_NS);
	return !job->scope.is_deferred;
}

static void start(struct job *job)
{
	struct scope *scope = &job->scope;
	AUTO_FREE char *path = NULL;
	struct login_path place;

	scope->origin = cgroup_of_process(job_leader(job)->process.pid);
	const char *obstacle = judge_origin(scope->origin);
	if (obstacle || !read_login_path(scope->origin, &place)) {
		refuse(job, obstacle ?: "", "");
		return;
	}

	const char *interface = strchr(place.unit, '@') ? SYSTEMD ".Service" : SYSTEMD ".Scope";
	int error = sd_bus_path_encode(SYSTEMD_PATH "/unit", place.unit, &path);
	if (asprintf(&scope->cgroup, "%s/" SCOPE_PREFIX "%s.scope", place.slice_cgroup, job->name.text) < 0) {
		scope->cgroup = NULL;
		error = -ENOMEM;
	}
	scope->state = SCOPE_STARTING;
	for (size_t i = 0; error >= 0 && i < SCOPE_QUESTIONS; i++, scope->unanswered++)
		error = sd_bus_call_method_async(job->manager->bus, &scope->calls[i], SYSTEMD, path,
						 "org.freedesktop.DBus.Properties", "Get", on_restriction,
						 job, "ss", interface, restrictions[i]);
	if (error < 0)
		refuse(job, "its scope could not be started: ", strerror(-error));
	else
		job_note_origin(job);
}

static int on_job_removed(sd_bus_message *message, void *data, sd_bus_error *unused)
{
	const struct manager *manager = data;
	const char *path, *result;
	struct job *job;

	(void)unused;
	if (sd_bus_message_read(message, "uoss", NULL, &path, NULL, &result) < 0)
		return 0;
	LIST_FOREACH (job, &manager->jobs, link) {
		if (job->scope.state != SCOPE_STARTING || !job->scope.start_job ||
		    strcmp(job->scope.start_job, path) != 0)
			continue;
		if (strcmp(result, "done") != 0)
			return refuse_late(job, "systemd did not start its scope: ", result);
		job->scope.state = SCOPE_READY;
		job_update(job);
	}
	return 0;
}

static void retry_calls(void *data)
{
	const struct manager *manager = data;
	struct job *job;

	LIST_FOREACH (job, &manager->jobs, link)
		if (job->scope.is_deferred && may_call_systemd(job))
			job_update(job);
}

int scopes_start(struct manager *manager)
{
	manager->scope_retry = timer_make(manager->event, retry_calls, manager);
	/* systemd announces a job to whoever asked for it, so there is no need to subscribe to all. */
	return sd_bus_match_signal(manager->bus, NULL, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER, "JobRemoved",
				   on_job_removed, manager);
}

static sd_bus_message *limits_message(sd_bus *bus, const char *cgroup, const int64_t *values)
{
	sd_bus_message *message = NULL;

	if (sd_bus_message_new_method_call(bus, &message, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
					   "SetUnitProperties") < 0)
		return NULL;
	sd_bus_message_append(message, "sb", basename(cgroup), true);
	sd_bus_message_open_container(message, 'a', "(sv)");
	append_limits(message, values);
	sd_bus_message_close_container(message);
	return message;
}

static int on_limits_set(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
	struct job *job = data;
	const sd_bus_error *error = sd_bus_message_get_error(reply);

	(void)unused;
	job->scope.setting_limits = false;
	snprintf(job->scope.failure, sizeof(job->scope.failure), "%s", error ? error->message : "");
	if (error && job_is_alive(job))
		log_event(LOG_WARNING, "limits-failed", ABOUT_PROCESS(&job_leader(job)->process),
			  "did not get its cgroup limits: %s", error->message);
	return 0;
}

static void send_limits(struct job *job)
{
	struct scope *scope = &job->scope;
	const int64_t *values = job->settings.values;
	bool changed = false;

	if (scope->limits[SETTING_GPU_MEMORY_MAX] != values[SETTING_GPU_MEMORY_MAX])
		scope->gpu_memory_error = cgroup_limit_gpu_memory(job->manager->dmem_root, scope->cgroup,
								  values[SETTING_GPU_MEMORY_MAX]);
	scope->limits[SETTING_GPU_MEMORY_MAX] = values[SETTING_GPU_MEMORY_MAX];
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		changed |= limits[i].property && scope->limits[i] != values[i];
	if (!changed || !may_call_systemd(job))
		return;
	memcpy(scope->limits, values, sizeof(scope->limits));

	AUTO_UNREF_MESSAGE sd_bus_message *message = limits_message(job->manager->bus, scope->cgroup, values);
	scope->calls[0] = sd_bus_slot_unref(scope->calls[0]);
	if (!message ||
	    sd_bus_call_async(job->manager->bus, &scope->calls[0], message, on_limits_set, job, 0) < 0)
		snprintf(scope->failure, sizeof(scope->failure), "systemd could not be asked");
	else
		scope->setting_limits = true;
}

void scope_update(struct job *job, bool needed)
{
	struct scope *scope = &job->scope;

	/* Somebody has moved the job elsewhere, or it is ending. */
	if (scope->state == SCOPE_READY && !cgroup_is_populated(CGROUP_ROOT, scope->cgroup))
		reset(scope);
	if (scope->state == SCOPE_NONE && needed && job_is_alive(job) && may_call_systemd(job))
		start(job);
	if (scope->state == SCOPE_READY)
		send_limits(job);
}

void scope_freeze(struct job *job, bool frozen)
{
	struct scope *scope = &job->scope;

	if (scope->state == SCOPE_READY && scope->frozen != frozen)
		scope->frozen = cgroup_freeze(CGROUP_ROOT, scope->cgroup, frozen) == 0 && frozen;
}

sd_bus_message *scope_lift(sd_bus *bus, const char *dmem_root, const char *cgroup)
{
	static const int64_t none[SETTING_COUNT];

	cgroup_freeze(CGROUP_ROOT, cgroup, false);
	cgroup_limit_gpu_memory(dmem_root, cgroup, 0);
	return bus ? limits_message(bus, cgroup, none) : NULL;
}

bool scope_close(struct job *job)
{
	const struct manager *manager = job->manager;
	const char *cgroup = job->scope.cgroup;
	/* A queued job's unit ends with it. */
	const bool inhabited = cgroup && !is_queued(cgroup) && cgroup_is_populated(CGROUP_ROOT, cgroup);
	AUTO_UNREF_MESSAGE sd_bus_message *message =
		inhabited ? scope_lift(manager->bus, manager->dmem_root, cgroup) : NULL;

	scope_freeze(job, false);
	if (message)
		sd_bus_send(manager->bus, message, NULL);
	reset(&job->scope);
	return inhabited;
}
