/* What to do next about one GPU, as pure decisions. docs/watchdog.md describes the steps. */
#pragma once

#include "lib/incident/incident.h"
#include "lib/policy/policy.h"

/* The lines that name the process follow the first one within this. */
#define GATHER_NS (20 * NS_PER_MS)
/* After this long without an event, a driver that announces no success is probably done. */
#define LULL_NS (500 * NS_PER_MS)
/* How long the end of a reset, a uevent or the last clients of a wedged GPU are waited for. */
#define VERDICT_PATIENCE_NS (10 * NS_PER_S)
/* An incident is reported as it stands by then, even in a storm that goes on. */
#define LONGEST_INCIDENT_NS (30 * NS_PER_S)

enum health {
	HEALTH_OK,
	HEALTH_HELD,
	HEALTH_GIVEN_UP, /* too many resets: held until somebody resumes it */
	HEALTH_DEAD,	 /* nothing is held, since its programs can only fail, and should get to do so */
};

enum canary_state {
	CANARY_IDLE,
	CANARY_WAITING,
	CANARY_STARVED, /* and still waiting */
	CANARY_ANSWERED,
	CANARY_UNAVAILABLE,
};

static inline bool canary_is_out(enum canary_state state)
{
	return state == CANARY_WAITING || state == CANARY_STARVED;
}

enum repair_state {
	REPAIR_NONE,
	REPAIR_DUE,
	REPAIR_RUNNING,
};

/* Starts as all zeroes, and holds no pointer. */
struct recovery_state {
	enum health health;
	int64_t reset_times_ns[RESET_LIMIT_MAX];

	/* The rest is about the open incident. */
	bool is_open, is_announced;
	bool needs_containing;
	bool concerns_gpu; /* the kernel or the canary says so, and not just a job's own counters */
	enum repair_state dump, rebind;
	int64_t opened_ns, heard_ns;
};

struct recovery_facts {
	enum incident_outcome outcome;
	enum incident_kind kind;
	unsigned resets;
	enum canary_state canary;
	bool is_log_only, may_rebind, is_in_use;
	bool has_had_uevent;
	bool jobs_are_unsettled; /* one is being ended, or may yet have to be */
	int64_t stall_timeout_ns, reset_window_ns;
	unsigned reset_limit;
};

enum recovery_step {
	STEP_WAIT,
	STEP_ANNOUNCE,
	STEP_CONTAIN, /* hold low-priority work, and shorten the offender's slices */
	STEP_GIVE_UP,
	STEP_SAVE_DUMP,
	STEP_REBIND,
	STEP_ASK_CANARY,
	STEP_RELEASE,
	STEP_CLOSE,
};

enum recovery_step recovery_next(const struct recovery_state *state, const struct recovery_facts *facts,
				 int64_t now_ns);

void recovery_count_reset(struct recovery_state *state, int64_t time_ns);
unsigned recovery_recent_resets(const struct recovery_state *state, int64_t window_ns);

#define RATE_BURST 10
#define RATE_WINDOW_NS (300 * NS_PER_S)

/* Starts as all zeroes. */
struct rate_limit {
	int64_t window_end_ns;
	unsigned admitted, missed;
};

/* A refusal counts in `missed`, which is for the caller to report and clear. */
bool rate_limit_admits(struct rate_limit *limit, int64_t now_ns);
