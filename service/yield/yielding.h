/*
 * Gathers the facts that decide a job's share, and updates the jobs whose share they change. Nothing is
 * measured or read unless a job has a setting that depends on it.
 */
#pragma once

#include "lib/policy/yield.h"
#include "lib/process/helper.h"
#include "lib/process/process.h"
#include "lib/text/json.h"
#include "service/jobs/control.h"
#include "service/yield/seats.h"

struct job_gpu;
struct manager;
struct throttle_reading;

/* The manager's part. */
struct yielding {
	struct seats seats;
	struct timer review;
	bool is_in_use;

	struct task battery_task;
	struct timer battery_timer;
	bool is_on_battery;
};

/* A device's part. */
struct rivalry {
	bool is_watched, will_be_watched;
	int64_t until_ns;
	struct process rival;
};

int yielding_start(struct manager *manager);

/* Sets job->yield, after its settings have been worked out. */
void yielding_update_job(struct job *job);

/* Looks at all jobs again, soon. */
void yielding_request_review(struct manager *manager);

/* Whether pacing has to measure the job on that GPU for us, and what it then found. */
bool yielding_needs_usage(const struct job_gpu *job_gpu);
void yielding_take_usage(struct job_gpu *job_gpu, const struct throttle_reading *reading);

struct presence yielding_presence(const struct manager *manager);

/* NULL if there is none. */
const struct process *yielding_find_rival(const struct job *job, int64_t now_ns);

/* explain.c */

/* As control_judge(), for any setting. */
struct control yielding_judge(const struct job *job, const struct situation *situation, enum setting setting);

/* The share in effect and its cause; NULL for a job that has nothing but Share=. */
json_object *yielding_describe(const struct job *job, const struct situation *situation, bool may_name_rival);
