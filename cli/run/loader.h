/* Which runtimes the OpenCL loader would load, by the loader's own rules. It loads none. */
#pragma once

#include <glob.h>
#include <stdbool.h>

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"

/*
 * Adds their .icd files or libraries to a list that starts as all zeroes. Returns where the loader looks,
 * and sets *variable if one has chosen that.
 */
const char *loader_find_runtimes(glob_t *files, const char **variable);

/* Whether the Vulkan loader has a driver's manifest in its usual places, or in the first that a variable
 * names. */
bool loader_has_vulkan_driver(void);
