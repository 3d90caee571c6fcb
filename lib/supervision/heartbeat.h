/* All that holds a job back has to be renewed, so that the job goes on when its supervisor is gone. */
#pragma once

#include "kernels/control/page.h"

#include <pthread.h>
#include <semaphore.h>

/* The service's to give, on any page. */
struct leases {
	bool is_halted, is_watched, is_frozen;
};

/* Keeps the job's share in force. */
void heartbeat_send(struct page *page, int64_t now_ns);
void heartbeat_renew_leases(struct page *page, struct leases leases, int64_t now_ns);

/* Sends it from a thread, for a supervisor that a hung GPU may block. Starts as all zeroes. */
struct heartbeat {
	struct page *page; /* NULL while it does not beat */
	pthread_t thread;
	sem_t stop;
};

/* Returns negative errno. */
int heartbeat_start(struct heartbeat *heartbeat, struct page *page);
void heartbeat_stop(struct heartbeat *heartbeat);
