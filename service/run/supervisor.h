/* Runs a job under the layer and stays beside it, as timeout(1) does. */
#pragma once

#include "service/policy/settings.h"

enum {
	EXIT_HANG = 124,
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct job {
	char *const *command;
	struct settings settings;
	int device; /* an index, or ALL_DEVICES */
	bool report;
};

/* Returns the job's exit status, or one of those above. If a signal ended the job, it ends us too. */
int supervise(const struct job *job);
