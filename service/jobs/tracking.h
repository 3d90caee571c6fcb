/* Sorts the processes that are found into jobs, and drops them when they end. */
#pragma once

#include "service/jobs/job.h"

/*
 * Adds a process, or brings it up to date, and applies its job's settings. Returns NULL if it has ended,
 * manages seats, or its user has too many.
 */
struct client *client_notice(struct manager *manager, const struct finding *finding, int64_t seen_ns);

/* The same for a process that is known already, before its owner is relied on. */
struct client *client_find_fresh(struct manager *manager, pid_t pid);

/* Takes note that those which a scan did not find have closed all. */
void clients_drop_unseen(struct manager *manager, int64_t scan_started_ns);
