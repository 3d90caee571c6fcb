/*
 * A survey without the service. Looking at every descriptor of a thousand processes each second would cost
 * several percent of a core, so after the first round only those of new processes and of a part of
 * the others are looked at.
 */
#pragma once

#include "cli/top/survey.h"
#include "lib/process/scan.h"

/* A process counts as new for this many rounds, which is the time that a runtime takes to open its GPU. */
#define CENSUS_NEW_ROUNDS 4

struct census_client {
	struct finding finding;
	pid_t own_pid; /* in its own pid namespace */
	char user[64];
};

/* Starts as all zeroes. */
struct census {
	unsigned rounds;
	pid_t newest[CENSUS_NEW_ROUNDS]; /* the last pid that had been given out, in each recent round */
	pid_t cursor;			 /* the others have had their turn up to here */
	size_t client_count;
	struct census_client clients[SURVEY_JOBS]; /* by pid */
};

void census_take(struct census *census, const struct survey_gpus *gpus, struct survey *ret);
