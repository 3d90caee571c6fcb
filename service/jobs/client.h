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

/*
 * Adds a process, or brings it up to date, and applies its job's settings. Returns NULL if it has ended,
 * manages seats, or its user has too many.
 */
struct client *client_notice(struct manager *manager, const struct finding *finding, int64_t seen_ns);

/* The same for a process that is known already, before its owner is relied on. */
struct client *client_find_fresh(struct manager *manager, pid_t pid);

/* Takes note that those which a scan did not find have closed all. */
void clients_drop_unseen(struct manager *manager, int64_t scan_started_ns);

/* Returns whether it has started another program since it was last read. */
bool client_refresh(struct client *client);

bool client_is_compositor(const struct client *client);
