/* A process that the service knows: one that has a GPU or a page open, or that gpunice run has started. */
#pragma once

#include "lib/process/identity.h"
#include "lib/supervision/slots.h"
#include "service/jobs/manager.h"

struct client {
	LIST_ENTRY(client) link;
	TAILQ_ENTRY(client) job_link;
	struct job *job;
	struct process process;
	struct identity identity;
	sd_event_source *exit; /* on its pidfd */
	struct gpu_use use;
	int64_t seen_ns;
	unsigned slot; /* on its job's page, where the service gave it one */
	struct stall stall;
	int64_t lost_work_ns;	 /* when the watchdog first saw that a reset had taken its work */
	int64_t doubted_work_ns; /* the start of work that a reset may have taken */

	bool priority_changed;
	bool has_high_rule;	/* its own, whatever the rest of its job matches */
	bool may_be_compositor; /* it has a card open, and the check is under way */
	bool has_been_compositor;
};

struct client *client_find(const struct manager *manager, pid_t pid);

/* Returns whether it has started another program since it was last read. */
bool client_refresh(struct client *client);
