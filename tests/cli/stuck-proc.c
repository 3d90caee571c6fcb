/*
 * For LD_PRELOAD: in gpunice, a read of another process's memory never returns, as when a hung GPU's driver
 * holds that process's lock. It then makes the file that STUCK_FILE names.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

FILE *fopen(const char *restrict filename, const char *restrict modes)
{
	FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");

	if (strcmp(program_invocation_short_name, "gpunice") == 0 &&
	    fnmatch("/proc/[0-9]*/@(maps|environ)", filename, FNM_EXTMATCH) == 0 &&
	    strtol(filename + strlen("/proc/"), NULL, 10) != getpid()) {
		close(creat(getenv("STUCK_FILE") ?: "", 0600));
		for (;;)
			pause();
	}
	return next(filename, modes);
}
