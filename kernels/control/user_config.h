/* Where a user's own choices are kept. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define OWN_RULES_FILE "gpunice/rules.conf"
#define PROTECT_FILE "gpunice/protect" /* empty; gpunice protect is on while it exists */

/* Takes the values of $XDG_CONFIG_HOME and $HOME, which may be NULL. False if neither is a full path. */
bool user_config_path(const char *config_home, const char *home, const char *name, char ret[PATH_MAX]);

/* Goes by this process's environment. */
bool user_config_exists(const char *name);
