/* Reads the arguments of a Submit call. */
#pragma once

#include "lib/queue/submission.h"

#include <systemd/sd-bus.h>

#define SHOWN_COMMAND_SIZE 256
#define QUOTED_COMMAND_SIZE 4096
#define AUTO_CLEAR_CALL __attribute__((cleanup(submit_call_clear)))

/* The job's entries as in spool.h, and the beginning of its command. */
struct submit_call {
	FILE *file;
	char *entries;
	size_t size, room;
	char command[SHOWN_COMMAND_SIZE], quoted_command[QUOTED_COMMAND_SIZE];
	size_t arguments;
};

/* Returns negative errno, and sets the error where the call is at fault. */
int submit_call_read(sd_bus_message *call, struct submission *submission, struct submit_call *request,
		     sd_bus_error *error);
void submit_call_clear(struct submit_call *request);
