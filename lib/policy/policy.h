/* The rules of the INI files, and what they give a process. See gpunice.conf(5). */
#pragma once

#include "drm/backend.h"
#include "lib/policy/settings.h"

struct policy;

/* A file or directory that does not exist counts as empty. */
struct policy_paths {
	const char *shipped_file; /* conf/defaults.conf, installed as LAYER_DIRECTORY/defaults.conf */
	const char *directory;	  /* with gpunice.conf and conf.d/; conf/gpunice.conf is its template */
};

struct policy_error {
	char text[PATH_MAX + 512]; /* "FILE:LINE: cause", or "FILE: cause"; may hold control characters */
	size_t place_length; /* of "FILE:LINE" or "FILE", which is all that quotes nothing of the file */
};

/* What is known of a process. A fact that is NULL matches nothing. */
struct process_facts {
	const char *executable;	  /* as /proc/PID/exe links to it */
	const char *command_line; /* the arguments, joined by spaces */
	const char *directory;	  /* its working directory */
	const char *search_path;  /* its $PATH */
	uid_t uid;
	const char *user;	/* the name of uid */
	const char *unit;	/* of the system manager */
	const char *user_unit;	/* of a user manager; its name is the user's choice */
	const struct gpu *gpus; /* those that it has open */
	size_t gpu_count;

	/* The path names the same file here as in the process's mount namespace, and root owns that file. */
	bool executable_is_trusted;
	bool runs_set_user_id; /* so its user need not be the one who started it */
};

#define RULE_NAMES_SIZE 256

/* Holds no pointer, so it outlives the policy. */
struct policy_match {
	struct settings settings;    /* the table's defaults, where no rule sets a value */
	struct settings own;	     /* what the user's own rules set */
	char rules[RULE_NAMES_SIZE]; /* "a, b", ending in "..." if there is no room; empty if none matches */
	size_t machine_rules_length; /* of the part of that which is not the user's own */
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
	GLOBAL_GPUS_PER_USER,
	GLOBAL_TIMEOUTS, /* add an enum gpu_timeout; in nanoseconds, and 0 leaves the driver's value */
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
 * These return -EINVAL for a mistake in a file, and on any failure fill in the error of the first. Then
 * policy_load() still gives a flawed policy of the other files, unless memory is short, and
 * policy_load_file() leaves *ret alone.
 */
int policy_load(const struct policy_paths *paths, struct policy **ret, struct policy_error *error);
int policy_load_file(const char *path, struct policy **ret, struct policy_error *error);

/* A file that was not understood may forbid them, so a flawed policy ends no job and rebinds no GPU. */
void policy_mark_flawed(struct policy *policy);

/* Looks anew where the symbolic links in Executable= lead. Loading does it once. */
void policy_follow_links(struct policy *policy);

/* Tells of each Executable= that, as this machine is now, cannot match all that it seems to. */
typedef void (*policy_obstacle_callback)(const char *rule, const char *pattern, const char *obstacle);
void policy_find_obstacles(const struct policy *policy, policy_obstacle_callback callback);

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

/* Adds a user's own rules, which may be NULL, to a match. Returns whether any of them matches. */
bool policy_match_own(const struct policy *own, const struct process_facts *facts,
		      struct policy_match *match);

const struct global_value *policy_global(const struct policy *policy, enum global_setting setting);

/* Writes the normal form, which loads as the same policy. */
void policy_print(const struct policy *policy, FILE *out);
