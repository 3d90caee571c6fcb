/* The rules of the INI files, and what they give a process. See gpunice.conf(5). */
#pragma once

#include "drm/backend.h"
#include "service/policy/settings.h"

#include <limits.h>

struct policy;

/* A file or directory that does not exist counts as empty. */
struct policy_paths {
	const char *shipped_file; /* conf/defaults.conf, installed as LAYER_DIRECTORY/defaults.conf */
	const char *directory;	  /* with gpunice.conf and conf.d/; conf/gpunice.conf is its template */
};

struct policy_error {
	char text[PATH_MAX + 512]; /* "FILE:LINE: cause", or "FILE: cause"; may hold control characters */
};

/* What is known of a process. A fact that is NULL matches nothing. */
struct process_facts {
	const char *executable;	  /* as /proc/PID/exe links to it */
	const char *command_line; /* the arguments, joined by spaces */
	uid_t uid;
	const char *user;	/* the name of uid */
	const char *unit;	/* of the system manager */
	const char *user_unit;	/* of a user manager; its name is the user's choice */
	const struct gpu *gpus; /* those that it has open */
	size_t gpu_count;

	/* The path names the same file here as in the process's mount namespace, and root owns that file. */
	bool executable_is_trusted;
};

#define RULE_NAMES_SIZE 256

/* Holds no pointer, so it outlives the policy. */
struct policy_match {
	struct settings settings;    /* the table's defaults, where no rule sets a value */
	char rules[RULE_NAMES_SIZE]; /* "a, b", ending in "..." if there is no room; empty if none matches */
};

/* The keys of the sections that exist once. */
enum global_setting {
	GLOBAL_COMPOSITOR_PRIORITY, /* enum priority */
	GLOBAL_COMPOSITOR_GPU_MEMORY_LOW,
	GLOBAL_RECOVERY, /* enum recovery */
	GLOBAL_STALL_TIMEOUT,
	GLOBAL_RESET_LIMIT,
	GLOBAL_RESET_WINDOW,
	GLOBAL_REBIND, /* enum rebinding */
	GLOBAL_KEEP_DUMPS,
	GLOBAL_DUMP_SIZE_MAX,
	GLOBAL_ON_INCIDENT, /* a text */
	GLOBAL_TIMEOUTS,    /* add an enum gpu_timeout; in nanoseconds, and 0 leaves the driver's value */
	GLOBAL_COUNT = GLOBAL_TIMEOUTS + GPU_TIMEOUT_COUNT,
};

#define RESET_LIMIT_MAX 100

/* Which GPUs the watchdog may rebind. */
enum rebinding {
	REBIND_NEVER = 1,
	REBIND_HEADLESS,
	REBIND_ALWAYS,
};

struct global_value {
	const char *key;
	int64_t value;
	char *text; /* for a key that takes one; NULL if it is not set */
	struct origin origin;
};

/* The installed places, or else $GPUNICE_DEFAULTS and $GPUNICE_CONFIG_DIRECTORY. */
struct policy_paths policy_default_paths(void);

/*
 * These return -EINVAL for a mistake in a file. On any failure they fill in the error and leave *ret alone.
 */
int policy_load(const struct policy_paths *paths, struct policy **ret, struct policy_error *error);
int policy_load_file(const char *path, struct policy **ret, struct policy_error *error);

/* A policy that touches nothing, or NULL if memory is short. */
struct policy *policy_new(void);

/* Accepts NULL. */
void policy_free(struct policy *policy);

#define AUTO_FREE_POLICY __attribute__((cleanup(policy_free_indirect)))

static inline void policy_free_indirect(struct policy **policy)
{
	policy_free(*policy);
}

/* Returns whether any rule matches. It does no I/O. */
bool policy_match(const struct policy *policy, const struct process_facts *facts, struct policy_match *ret);

const struct global_value *policy_global(const struct policy *policy, enum global_setting setting);

/* Writes the normal form, which loads as the same policy. */
void policy_print(const struct policy *policy, FILE *out);
