/*
 * The coarse share, as pure decisions: GPU time that a job was measured to use is a debt, which it pays by
 * being frozen. Work that was submitted runs on during a freeze, and is charged at the next reading.
 */
#pragma once

#include "kernels/common/base.h"

#define THROTTLE_QUICKEST_NS (50 * NS_PER_MS)
/* A program that does not answer for longer gets ended by BOINC and its like. */
#define THROTTLE_LONGEST_FREEZE_NS (5 * NS_PER_S)

struct throttle_reading {
	int64_t elapsed_ns;
	int64_t used_ns;	  /* by the driver's count */
	int64_t layer_used_ns;	  /* the part of that which the layer says it has paced */
	int64_t layer_running_ns; /* how long the layer's oldest unfinished work has been on a device */
};

/* Starts as all zeroes. */
struct throttle {
	int64_t debt_ns;	/* of freezing; below 0 it is credit */
	int64_t interval_ns;	/* until the next reading */
	int64_t unexplained_ns; /* GPU time that the layer does not account for */
	bool bypasses_layer;
};

/* Sets bypasses_layer, for good, once the job has clearly done GPU work that the layer did not see. */
void throttle_compare_with_layer(struct throttle *throttle, const struct throttle_reading *reading);

/* Returns how long to freeze the job now, or 0. share is in hundredths of a percent. */
int64_t throttle_charge(struct throttle *throttle, int share, const struct throttle_reading *reading);
