/*
 * The supervisor's other threads. A hung GPU can block a read of /proc for good, which must cost the job
 * neither its limits nor its hang timeout.
 */
#pragma once

#include "lib/supervision/members.h"

#include <pthread.h>
#include <semaphore.h>

/* Both start as all zeroes. */

struct heartbeat {
	struct page *page; /* NULL while it does not beat */
	pthread_t thread;
	sem_t stop;
};

/* Returns negative errno. */
int heartbeat_start(struct heartbeat *heartbeat, struct page *page);
void heartbeat_stop(struct heartbeat *heartbeat);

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
