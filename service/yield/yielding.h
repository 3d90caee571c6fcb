/*
 * Gathers the facts that decide a job's share and slices, and updates the jobs that they change. Nothing is
 * measured or read unless a job has a setting that depends on it.
 */
#pragma once

#include "lib/policy/yield.h"
#include "lib/process/helper.h"
#include "lib/process/process.h"
#include "lib/text/json.h"
#include "service/jobs/control.h"
#include "service/jobs/job_gpu.h"
#include "service/yield/displays.h"
#include "service/yield/seats.h"

/* The manager's part. */
struct yielding {
	struct seats seats;
	struct displays displays;
	struct timer review;
	bool is_in_use;

	struct task battery_task;
	struct timer battery_timer;
	bool is_on_battery, is_battery_wanted;
};

extern const struct hooks yielding_hooks;

static inline struct yielding *yielding_of(const struct manager *manager)
{
	return manager->parts[FEATURE_YIELD];
}

int yielding_start(struct manager *manager);

/* Looks at all jobs again, soon. */
void yielding_request_review(struct manager *manager);

/* Has is_on_battery kept up to date, whatever the settings of the jobs. */
void yielding_want_battery(struct manager *manager, bool is_wanted);

struct presence yielding_presence(const struct manager *manager);

/* For that user's desktop alone. It replaces an earlier notice with the same id. The body may be any bytes.
 */
static inline void notify_user(const struct manager *manager, uid_t uid, const char *id, const char *summary,
			       const char *body)
{
	seats_notify(&yielding_of(manager)->seats, uid, id, summary, body);
}

/* NULL if there is none. */
const struct process *yielding_find_rival(const struct job *job, int64_t now_ns);

/* explain.c */

/* As control_judge(), for any setting. */
struct control yielding_judge(const struct job *job, const struct situation *situation, enum setting setting);

/* The share in effect and its cause; NULL for a job that has nothing but Share=. */
json_object *yielding_describe(const struct job *job, const struct situation *situation, bool may_name_rival);
