/* What gpunice run takes from the rules, and what it asks of the service. */
#pragma once

#include "cli/run/supervisor.h"

/* The file that execvp() will choose, as /proc will name it. To be freed; NULL if there is none. */
char *find_executable(const char *command);

/* Completes the job's request and works out its settings. False after telling the user why not. */
bool rules_resolve(struct run_job *job);

/* Whether a user may give these settings to the program of that name. If not, tells them why. */
bool rules_allow(char *program, const struct settings *settings);

/*
 * Has the service look at this process and its child, and tells the user of limits that do not hold.
 * Returns whether the service answered.
 */
bool rules_announce(const struct run_job *job);
