/* Reads the command lines that name queued jobs. */
#pragma once

#include "cli/options.h"

/* As options_read(), and returns the ids with a 0 after them. To be freed. */
int64_t *job_ids_read(struct command_line line, int argc, char **argv);

/* For a value of --parts, or NULL. */
bool job_parts_are_valid(const char *parts);
