/*
 * A job is what settings apply to: a GPU client, with those that share its page, scope or gpunice run. Every
 * event ends in job_update(), which works out what should hold and changes what differs.
 */
#pragma once

#include "lib/bus/request.h"
#include "lib/policy/yield.h"
#include "lib/process/slurm.h"
#include "lib/supervision/slice_length.h"
#include "service/jobs/client.h"
#include "service/jobs/device.h"
#include "service/jobs/scope.h"
#include "service/jobs/state.h"

enum authority {
	BY_NOBODY,
	BY_OWNER,
	BY_ADMINISTRATOR, /* root, or whomever polkit allows */
};

#define UNKNOWN_LEVEL (-1)

struct job {
	LIST_ENTRY(job) link;
	struct manager *manager;
	struct state_name name;
	uid_t uid, owner; /* as in struct identity, and the same for all its processes */
	struct allocation allocation;
	TAILQ_HEAD(, client) clients;
	LIST_HEAD(, job_gpu) gpus;

	struct client *supervisor; /* gpunice run, or NULL */
	struct request *request;   /* its request */
	int waiting_fd;		   /* its connection, while it waits to hear what holds */

	/* These outlast the service; see record.c. */
	struct settings chosen, imposed;      /* with gpunice set, by the owner and by an administrator */
	char *origin_unit, *origin_user_unit; /* from before it moved to its scope */
	int64_t longest_slice_ns;	      /* to which the watchdog has shortened its slices, or 0 */

	char rules[RULE_NAMES_SIZE];
	size_t machine_rules_length;
	int64_t user_rules_asked_ns; /* 0 once its user's own rules are known to be current */
	struct settings bounds;	     /* from rules and administrators */
	struct settings settings;    /* in effect */
	struct yield yield;	     /* the share in effect, which need not be Share= */
	const struct desktop *desktop;
	bool began_as_compositor; /* the process that it is named after has had the display */

	enum user_state user;
	enum authority paused;
	int64_t tuned_until_ns; /* meanwhile it runs as it would in front of the user */
	uint64_t logged_hash;

	struct page *page; /* NULL until a process of the job has the layer */
	ino_t page_inode;
	int page_fd;
	int slot_level; /* of the pid namespace that the page's pids are from, or UNKNOWN_LEVEL */
	struct scope scope;
	const char *origin_obstacle; /* what scope_obstacle() last said while it had no scope */
	bool knows_obstacle;
	bool is_ending, has_logged_failure;
	void *parts[FEATURE_COUNT];
};

/* Of what is given with gpunice set. */
extern const struct origin origin_of_owner, origin_of_administrator;

/* The caller adds the client. */
struct job *job_new(struct manager *manager, const struct client *first);
void job_add_client(struct job *job, struct client *client);

/* The job ends with its last client. */
void job_remove_client(struct client *client);

void job_update(struct job *job);
void jobs_update(struct manager *manager);

/* Looks for what raises no event: an exec that opens no GPU, and new limits on the unit that it runs in. */
void job_review(struct job *job);

/* Freezes or thaws the job, as its pause and its debts on each GPU say. */
void job_update_freezer(struct job *job);

/* The process that the job is known by. */
struct client *job_leader(const struct job *job);

bool job_is_of_same_user(const struct job *job, const struct client *client);
bool job_is_alive(const struct job *job);
bool job_is_touched(const struct job *job);
bool job_is_held(const struct job *job);
bool client_is_compositor(const struct client *client);
bool job_has_compositor(const struct job *job);
bool job_has_been_compositor(const struct job *job);

/* Whether a process that merely shares the job's scope has no rules, or the job's. */
bool job_suits(const struct job *job, const struct client *client);

/* Whether a rule slows it down for the program that it is, whoever runs it. */
bool client_is_lowered_by_name(const struct client *client);

/* Whether its GPU work, or a part of it, is known to be out of the layer's reach. */
bool job_escapes_layer(const struct job *job);

/* Whether an ordinary user may give their job these settings. If not, the cause is a sentence. */
bool job_allows(const struct job *job, const struct settings *request, char cause[SETTING_CAUSE_SIZE]);
void job_set(struct job *job, const struct settings *request, enum authority authority);

/* job_page.c */

/* As scan_open_page(), but -EPERM unless that user has made the page, or the service has for them. */
int job_open_page(const struct finding *finding, uid_t owner, struct page **ret_page);
void job_take_page(struct job *job, struct page *page, int page_fd);
int job_make_page(struct job *job);
void job_close_page(struct job *job);

/* Returns NO_SLOT if there is none. */
unsigned job_find_slot(const struct job *job, const struct client *client);
void job_free_slot(struct client *client);

/* Sends the page to the layer in a client. Returns negative errno. */
int job_hand_over_page(struct client *client, int connection);

/* Puts back what holds without the service, on the page that a process has. */
void job_release_page(const struct finding *finding);

void job_write_page(struct job *job);

/* The shortest on the devices that it uses. */
struct slice job_slice(const struct job *job);

/* A lease, on top of any pause. 0 lifts it. */
void job_hold_until(struct job *job, int64_t until_ns);

/* For gpunice run to report. */
void job_write_ending(const struct client *client, enum ending ending);
void jobs_beat(void *manager);

/* These believe the page, so they may decide only about this job. */
bool job_has_layer(const struct job *job);
uint32_t job_apis(const struct job *job);
bool job_follows_display(const struct job *job);
bool job_is_managed(const struct job *job);
bool job_has_hold_lease(const struct job *job);
bool job_is_paced_whole(const struct job *job);
bool job_was_built_for_slices(const struct job *job);
bool job_is_sliced(const struct job *job);
int64_t job_layer_busy_ns(const struct job *job);
int64_t job_layer_running_ns(const struct job *job, int64_t now_ns);
int64_t job_longest_slice_ns(const struct job *job); /* -1 before the first */
unsigned job_failed_kernels(const struct job *job);

/* How many such jobs can share its GPU without costing frames, or 0 for any number. */
unsigned job_task_limit(const struct job *job);

/* Returns the sum. `by_device`, by the index of each, may be NULL. */
uint64_t job_finished_items(const struct job *job, uint64_t by_device[DEVICES_MAX]);

/* Its entry on its job's page, or NULL. */
const struct page_process *client_work(const struct client *client);

/* The client for whose hang gpunice run has decided to end the job, or NULL. */
const struct client *job_find_timed_out(const struct job *job);

/* situation.c: as scope_obstacle(), as of the last review. */
const char *job_find_obstacle(struct job *job);

/* record.c */

void job_note_origin(struct job *job);
void job_save(const struct job *job);
void job_load(struct job *job);

/* listener.c: answers gpunice run once nothing is pending. */
void job_answer_supervisor(struct job *job);
