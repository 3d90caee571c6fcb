/* How far a setting really holds for a job, and why. The verdicts are pure functions of the situation. */
#pragma once

#include "drm/backend.h"
#include "lib/policy/settings.h"

/* From best to worst. */
enum control_state {
	CONTROL_ENFORCED,
	CONTROL_COARSE,
	CONTROL_PENDING,
	CONTROL_UNAVAILABLE,
};

struct control {
	enum control_state state;
	const char *reason;
};

struct gpu_situation {
	const struct gpu_backend *backend;
	int priority_error, usage_error;
	bool demotion_withheld;
	const char *hidden_work;
};

struct situation {
	bool has_layer, built_for_slices, is_paced_whole, bypasses_layer;
	bool raises_itself;

	bool has_scope, limits_pending;
	const char *scope_obstacle; /* NULL: none is known */
	const char *limits_failure;
	unsigned missing_controllers; /* a bit for each enum setting */
	bool has_dmem;
	int dmem_error;

	size_t gpu_count;
	struct gpu_situation gpus[24];
};

struct control control_judge(const struct situation *situation, enum setting setting, int64_t value);
struct control control_judge_pause(const struct situation *situation);

/* For a setting that is one call, which gave this errno. -EOPNOTSUPP is explained by `unsupported`. */
struct control control_from_error(int error, const char *success, const char *unsupported);

const char *control_state_name(enum control_state state);

#define NO_DMEM "this kernel or driver has no dmem cgroup controller"
#define NOT_SUPPORTED "not supported by this driver"

/* situation.c */
struct job;
struct situation job_situation(struct job *job);
