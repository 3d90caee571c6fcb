/* A D-Bus call whose answer takes reading files, so that it is worked out by a task in a helper. */
#pragma once

#include "service/jobs/caller.h"

/* The task's owner. */
struct slow_call {
	struct task task;
	struct manager *manager;
	sd_bus_message *message;
	struct reader reader;
};

/* Returns what a method's handler should. The type's finish() answers, and ends with slow_call_free(). */
int slow_call_submit(struct manager *manager, struct helper *helper, const struct task_type *type,
		     sd_bus_message *message, sd_bus_error *error);
void slow_call_free(struct slow_call *call);
