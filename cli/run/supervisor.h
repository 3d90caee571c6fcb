/* Runs a job under the layer and stays beside it, as timeout(1) does. */
#pragma once

#include "cli/run/report.h"
#include "lib/bus/request.h"

enum {
	EXIT_HANG = 124,
	EXIT_OWN_FAILURE = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

struct run_job {
	char *const *command;
	struct request request;
	struct settings settings;   /* from the rules and the request's flags */
	int device;		    /* an index, or ALL_DEVICES */
	int64_t stuck_grace_ns;	    /* how long after a GPU reset a stuck job is ended; 0: never */
	bool lasts_to_last_process; /* and not only as long as the command */
	struct report report;
};

/* Signals the descendants that are in our process group, or all. Returns how many there are in all. */
size_t signal_descendants(int signal, bool own_group_only);

/* Returns the job's exit status, or one of those above. If a signal ended the job, it ends us too. */
int supervise(struct run_job *job);
