/*
 * A job's own cgroup: a transient scope in its user's slice, which systemd makes and limits for us. A job
 * moves only when a setting needs it, and never where that would free it from another unit's restrictions.
 * A queued job has a unit of its own from the start, which serves as its scope.
 */
#pragma once

#include "service/jobs/manager.h"

#define SCOPE_PREFIX "gpunice-"
#define SCOPE_PATTERN "/user.slice/user-*.slice/" SCOPE_PREFIX "*.scope"
#define SCOPE_QUESTIONS 3

enum scope_state {
	SCOPE_NONE,
	SCOPE_STARTING,
	SCOPE_READY,
	SCOPE_REFUSED,
};

struct scope {
	enum scope_state state;
	char *cgroup;	    /* from the start on */
	char obstacle[256]; /* why it is refused */
	char failure[256];  /* why systemd did not take the last limits */
	bool frozen;

	char *origin; /* the cgroup that the job is leaving */
	char *start_job;
	sd_bus_slot *calls[SCOPE_QUESTIONS];
	unsigned unanswered;
	bool setting_limits;
	bool is_deferred;
	int64_t limits[SETTING_COUNT]; /* as last sent */
	int gpu_memory_error;
};

struct job *scope_find_job(const struct manager *manager, const char *cgroup);

/* Whether a cgroup is that of a session, of a user's manager, or of a job that came from one of those. */
bool scope_is_in_login(const char *cgroup);

/* Takes over the scope that a process is in, if an earlier service or the queue made it. */
void scope_adopt(struct job *job, pid_t pid);

/* Says why the job cannot have a scope, or NULL if nothing is known against it. */
const char *scope_obstacle(struct job *job);

/* Starts the scope if it is needed, and brings its limits up to date. */
void scope_update(struct job *job, bool needed);
void scope_freeze(struct job *job, bool frozen);

/* Thaws what is left in the scope and lifts its limits. Returns whether anything is left. */
bool scope_close(struct job *job);

/* Thaws a scope and lifts its dmem limit. Returns the call that lifts the rest, or NULL without a bus. */
sd_bus_message *scope_lift(sd_bus *bus, const char *dmem_root, const char *cgroup);

/* The cgroup controller through which systemd enforces a setting, or NULL if it is none of those. */
const char *scope_controller_of(enum setting setting);
