/*
 * What the service notes under SERVICE_DIRECTORY, so that it can undo its changes after a crash and go on
 * after a restart. A note is written before the change that it stands for. Functions return negative errno.
 */
#pragma once

#include "lib/process/process.h"

#define STATE_JOBS "jobs"	      /* where a job came from, and what was set on it; see record.h */
#define STATE_PRIORITIES "priorities" /* an empty note for each process whose priority is not normal */
#define STATE_TIMEOUTS "timeouts"     /* the drivers' own values */
#define STATE_PROTECTED "protected"   /* for each GPU, the cgroup that has dmem.low */
#define STATE_WATCHDOG "watchdog"     /* how far the kernel's log has been read, and each GPU's incident */

/* Names one process for as long as the machine is up. */
struct state_name {
	char text[40];
};

extern const char *state_directory;

struct state_name state_name_of(const struct process *process);
bool state_name_parse(const char *text, struct process *ret);

int state_write(const char *kind, const char *name, const void *data, size_t size);

/* Returns the size, and puts a zero byte after the data. -EFBIG if there is no room for both. */
ssize_t state_read(const char *kind, const char *name, void *data, size_t room);
bool state_exists(const char *kind, const char *name);
void state_remove(const char *kind, const char *name);

void state_for_each(const char *kind, void (*visit)(const char *name, void *data), void *data);
