/* The two directories that a sandbox gets to read. Other users cannot reach them from outside. */
#pragma once

#include <stdbool.h>

#define SANDBOX_SOCKET "socket"

struct sandbox_files {
	char *libraries; /* copies of the front ends and the core, as Flatpak shows nothing of /usr */
	char *job;	 /* for this job's socket alone, so that no sandbox reaches another's page */
};

/* False after telling the user. The paths are to be freed either way. */
bool sandbox_files_make(struct sandbox_files *ret);
