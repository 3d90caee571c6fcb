/*
 * Runs tasks that may block in another process, one at a time and with a deadline. A hung GPU can block any
 * call to its driver, so each GPU has a helper of its own. The process lives only while there is work.
 */
#pragma once

#include "lib/bus/timer.h"

#include <sys/queue.h>

#define HELPER_NAME "gpuniced-helper"

/* Shared with the process. Only the pages that a task touches cost memory. */
#define TASK_DATA_SIZE (8 << 20)

struct task_type {
	void (*prepare)(void *owner, void *data);      /* just before the task's turn; may be NULL */
	void (*run)(void *data);		       /* in the helper, where the owner does not exist */
	void (*finish)(void *owner, const void *data); /* data is NULL if no answer came in time */
};

struct task {
	const struct task_type *type;
	void *owner;
	struct helper *helper;
	TAILQ_ENTRY(task) link;
	bool queued;
};

struct helper {
	int64_t patience_ns;
	TAILQ_HEAD(, task) queue;
	struct task *current; /* NULL also if the running task has been cancelled */
	bool busy;
	struct timer timer;

	sd_event_source *child;	 /* until the process is reaped */
	sd_event_source *socket; /* until it is killed */
	struct helper_memory *memory;
};

void helper_init(struct helper *helper, sd_event *event, int64_t patience_ns);

/* Kills the process. Tasks that are left never finish. */
void helper_close(struct helper *helper);

/* A task that is running runs again afterwards. It never finishes within this call. */
void task_submit(struct task *task);
void task_cancel(struct task *task);
bool task_is_pending(const struct task *task);
