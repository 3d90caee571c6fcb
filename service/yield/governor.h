/*
 * Steers a cap on a job's share so that a sensor stays at its limit; pure. It scales the cap, where a
 * textbook controller would add to it, so that any number of jobs with one limit act on the GPU as one job
 * would.
 */
#pragma once

#include "lib/policy/yield.h"

#define GOVERNOR_INTERVAL_NS NS_PER_S

struct governor_reading {
	int64_t time_ns, value, limit;
	double used; /* the part of the GPU's time that the job has lately had */
};

/* Starts as all zeroes, which is no cap. */
struct governor {
	int64_t time_ns;
	double smoothed, cap;
};

void governor_step(struct governor *governor, enum quantity quantity, const struct governor_reading *reading);

/* In hundredths of a percent, and at least 1%. */
int governor_share(const struct governor *governor);
