/*
 * The supervisor's other threads. A hung GPU can block a read of /proc for good, which must not cost the job
 * its hang timeout.
 */
#pragma once

#include "lib/supervision/members.h"

#include <pthread.h>

/* Runs a function now and then on a copy of the members. What it uses is ours only while it is idle. */
struct inspection {
	void (*function)(void *data, const struct members *members);
	void *data;
	struct members members;
	pthread_t thread;
	bool is_running;
};

bool inspection_is_idle(struct inspection *inspection, int64_t patience_ns);

/* It has to be idle. If there is no thread to be had, nothing is run. */
void inspection_start(struct inspection *inspection,
		      void (*function)(void *data, const struct members *members), void *data,
		      const struct members *members);
