/*
 * The watchdog's view of one GPU, or of work on none. An event only changes a watch and wakes it; the steps
 * that follow are taken from its timer, so events may come from anywhere in the service.
 */
#pragma once

#include "drm/uevent.h"
#include "lib/incident/lost_work.h"
#include "service/jobs/job.h"
#include "service/jobs/log.h"
#include "service/watchdog/canary.h"
#include "service/watchdog/job_watch.h"
#include "service/watchdog/watchdog.h"

/* All that outlasts a restart of the service. Holds no pointer. */
struct watch_record {
	struct gpu gpu; /* as last seen; only a name and a driver for one that the log alone tells of */
	bool is_present;
	ino_t binding; /* from gpu_binding() */
	struct recovery_state recovery;
	struct lost_work lost_work;

	struct incident incident; /* the open one, or else the last */
	bool is_muted;		  /* the incident is past the rate limit */
	bool log_awaits_reset;	  /* it has told of a hang, and of neither a reset nor an outcome */
	bool may_reset_bus, needs_bus_reset;
	unsigned logged_resets, uevent_resets; /* the log and the uevents tell of the same ones */
	struct rate_limit limits[2];	       /* for what a program can cause at will, and for the rest */
};

struct watch {
	LIST_ENTRY(watch) link;
	struct manager *manager;
	struct watch_record record;
	bool health_changed; /* and the jobs have yet to follow */
	struct timer timer;
	struct helper helper; /* not the device's, which goes with a rebind */
	struct task dump_task, rebind_task;

	struct canary canary;
	int64_t canary_rest_until_ns;
	struct process suspect; /* on whose account the canary was sent; pid 0 for none */
};

/* watch.c */

/* Finds or makes it. NULL if there are too many. The name is empty for work on no known GPU. */
struct watch *watch_get(struct manager *manager, const char *name);
struct device *watch_device(const struct watch *watch);
void watch_wake(struct watch *watch);
int64_t watch_setting(const struct watch *watch, enum global_setting setting);
bool watch_is_log_only(const struct watch *watch);

/* Sends the canary, unless it has just been out. */
void watch_suspect(struct watch *watch, const struct client *client);

void watch_set_health(struct watch *watch, enum health health);
void watch_close_incident(struct watch *watch);

/* event.c */

/* From the kernel. The time is the journal's. */
void watch_take_event(struct watch *watch, const struct gpu_event *event, int64_t time_ns);
void watch_take_uevent(struct watch *watch, const struct gpu_uevent *uevent);

/* Takes over an incident whose first lines named no device. */
void watch_adopt_incident(struct watch *watch, struct watch *from);

/* From a job's own counters. */
void watch_take_stall(struct watch *watch, const struct client *client);

/* starvation.c: returns whether the event is of a lowered job that has only waited, and so no incident. */
bool starvation_take_event(struct watch *watch, const struct gpu_event *event, int64_t written_ns);

/* state.c */

void watchdog_save(const struct manager *manager);

void watchdog_load(struct manager *manager);

/* announce.c */

void announce_incident(struct watch *watch);
void announce_close(struct watch *watch);

/* Returns when there will be more to tell, or 0. */
int64_t announce_missed(struct watch *watch, int64_t now_ns);

/* Logs a step of recovery, and adds it to the open incident. `about` may be NULL. */
__attribute__((format(printf, 4, 5))) void
announce_step(struct watch *watch, const char *step, const struct process *about, const char *format, ...);

/* For the desktop. A later notice with the same id replaces it. */
void announce_to_desktop(struct manager *manager, const char *id, const char *summary, const char *body);

/* repair.c */

void repair_init(struct watch *watch);
bool repair_may_rebind(const struct watch *watch);

/* Why a GPU that asked for a rebind did not get one, as a phrase that follows a clause; or empty. */
const char *repair_refusal(const struct watch *watch);

/* involved.c */

enum place client_place(const struct client *client, const struct watch *watch);

/* Fills in the incident's holders and kernel, as far as they are still unknown. */
void involved_describe(struct watch *watch);
bool involved_use_gpu(const struct watch *watch);
void involved_shorten_slices(struct watch *watch);

/* Ends its job if it is stuck, and holds it if it may be. Returns whether either is or may yet be due. */
bool involved_judge(struct client *client, struct watch *watch, int64_t now_ns);

/* Ends the jobs that are stuck. Returns whether one is being ended, or may yet have to be. */
bool involved_settle(struct watch *watch, int64_t now_ns);
