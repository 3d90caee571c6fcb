/* Which runtimes the OpenCL loader would load, by the loader's own rules. It loads none. */
#pragma once

#include <glob.h>

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"

/*
 * Adds their .icd files or libraries to a list that starts as all zeroes. Returns where the loader looks,
 * and sets *variable if one has chosen that.
 */
const char *loader_find_runtimes(glob_t *files, const char **variable);
