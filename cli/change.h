/* What gpunice set, pause and resume share: naming programs, and calling the service for each. */
#pragma once

#include "cli/options.h"
#include "lib/bus/client.h"

#define MAX_TARGETS 1024

/* What may stand in place of the target. */
struct flags {
	const char *pid, *job, *queue, *device;
};

struct change {
	const char *verb, *method, *target;
	struct flags flags;
	struct settings settings;
	bool has_settings;
	int64_t pids[MAX_TARGETS];
	size_t count;
};

/* As options_read(), it exits after a mistake. */
void change_read_arguments(const struct command_line *line, int argc, char **argv, struct change *change);

/* `target` is a pid or a name. Returns an exit status. */
int change_programs(sd_bus *bus, struct change *change, const char *target);

/* Whether a job of the status has one of the change's pids. */
bool change_concerns(const struct change *change, const json_object *job);
