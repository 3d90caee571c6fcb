/*
 * The coarse share, as pure decisions: GPU time that a job was measured to use is a debt, which it pays by
 * being frozen. Work that was submitted runs on during a freeze, and is charged at the next reading.
 */
#pragma once

#include "base/base.h"
#include "drm/accounting.h"

#define THROTTLE_QUICKEST_NS (50 * NS_PER_MS)
/* A program that does not answer for longer gets ended by BOINC and its like. */
#define THROTTLE_LONGEST_FREEZE_NS (5 * NS_PER_S)

struct throttle_reading {
	int64_t elapsed_ns;
	int64_t used_ns;	  /* by the driver's count */
	int64_t layer_used_ns;	  /* the part of that which the layer says it has paced */
	int64_t layer_running_ns; /* how long the layer's oldest unfinished work has been on a device */
	int64_t frozen_ns;	  /* the part of elapsed_ns for which the job was frozen */
	bool has_work;		  /* in flight, at the moment of the reading */
};

/* Starts as all zeroes but for the accounting. */
struct throttle {
	enum gpu_accounting accounting;
	int64_t debt_ns;     /* of freezing; below 0 it is credit */
	int64_t interval_ns; /* for which the job runs before the next reading */
	int64_t watch_ns;    /* until a reading during the freeze; 0: none is needed */

	bool stood_still, had_work; /* at the last reading */
	int64_t unbooked_ns;	    /* thawed time that a late counter may yet claim */
	int64_t presumed_ns;	    /* charged ahead of a late counter */
	int64_t forfeited_ns;	    /* credit that has lapsed while the counter stood still */
	int64_t run_on_ns;	    /* how long work has gone on in this freeze */

	int64_t unexplained_ns; /* GPU time that the layer does not account for */
	bool bypasses_layer;
};

/* Starts with the time of the first reading, and a period of 0. */
struct sample_clock {
	int64_t newest_ns; /* when the newest sample with any load was taken */
	int64_t period_ns; /* the shortest step between two, as NVML does not tell */
};

/* The time that NVML's percentage stands for, when the newest sample has moved on by advance_ns. */
int64_t throttle_time_of_samples(struct sample_clock *clock, unsigned percent, int64_t advance_ns,
				 int64_t now_ns);

/* Takes out of used_ns what cannot have been work. Every reading goes through this first. */
void throttle_correct(struct throttle *throttle, struct throttle_reading *reading);

/* Whether the driver's count can be held against the layer's while that has work. */
bool throttle_can_compare(enum gpu_accounting accounting);

/* Sets bypasses_layer, for good, once the job has clearly done GPU work that the layer did not see. */
void throttle_compare_with_layer(struct throttle *throttle, const struct throttle_reading *reading);

/* Returns how long to freeze the job now, or 0. share is in hundredths of a percent. */
int64_t throttle_charge(struct throttle *throttle, int share, const struct throttle_reading *reading);
