/* The service as a whole. Each part that takes the manager keeps its own fields in it. */
#pragma once

#include "drm/gpu.h"
#include "lib/policy/policy.h"
#include "lib/process/helper.h"
#include "lib/process/scan.h"
#include "service/jobs/budget.h"
#include "service/jobs/hooks.h"

#include <sys/queue.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-device.h>
#include <systemd/sd-login.h>

#define SEAT_MANAGERS 8

struct discovery {
	struct helper helper;
	struct task task;
	struct timer timer;
	struct finding *findings; /* of the last scan, until all have been taken */
	size_t finding_count, taken_count, batches;
	struct timer taking_timer;
	sd_event_source *opens; /* inotify, on the GPUs' nodes */
	sd_login_monitor *seats;
	int64_t started_ns, rest_until_ns;
	bool look_again;
	struct process seat_managers[SEAT_MANAGERS];
	size_t seat_manager_count;
};

struct manager {
	sd_event *event;
	sd_bus *bus;
	struct policy *policy;
	struct policy_error policy_error; /* of the last reload; empty if that worked */
	bool has_had_good_policy;
	int64_t links_rest_until_ns;
	size_t next_review; /* see describe.c */
	const char *dmem_root;
	int turn_table;

	LIST_HEAD(, device) devices;
	LIST_HEAD(, client) clients;
	LIST_HEAD(, job) jobs;
	LIST_HEAD(, user_rules) user_rules;
	LIST_HEAD(, question) questions; /* that polkit has yet to answer */

	sd_device_monitor *device_monitor;
	struct discovery discovery;
	struct helper user_rules_helper;
	struct timer heartbeat, scope_retry;
	struct budget budget;

	struct hooks hooks[FEATURE_COUNT];
	void *parts[FEATURE_COUNT];
};

/* A failure keeps the last good policy if there is one, marks it as flawed, and fills in policy_error. */
int manager_reload(struct manager *manager);

/* Each starts one part of the service, and returns negative errno. */
int bus_start(struct manager *manager);
int devices_start(struct manager *manager);
int discovery_start(struct manager *manager);
int listener_start(struct manager *manager);
int scopes_start(struct manager *manager);

/* Looks for GPU clients soon. */
void discovery_request(struct manager *manager);
void discovery_watch_nodes(struct manager *manager);

/* Undoes all that a service has changed, whether it is this process or one that crashed. */
void release_everything(const char *dmem_root);
