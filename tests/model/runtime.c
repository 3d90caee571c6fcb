/*
 * An OpenCL runtime with no platform, which misbehaves as the name of its copy says: hang, spin, crash, exit
 * or chatter. It leaves FILE.loaded beside itself.
 */
#include "base/base.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <string.h>

__attribute__((visibility("default"))) void *clGetExtensionFunctionAddress(const char *function);

void *clGetExtensionFunctionAddress(const char *function)
{
	char mark[PATH_MAX];
	Dl_info self;

	if (!dladdr("a text in this library", &self) || !FORMAT_INTO(mark, "%s.loaded", self.dli_fname))
		abort();
	close(creat(mark, 0644));

	const char *name = basename(self.dli_fname);

	for (int i = 0; strstr(name, "chatter") && i < 10000; i++)
		printf("\033[2Jasked for %s\n", function);
	while (strstr(name, "hang"))
		pause();
	while (strstr(name, "spin"))
		sched_yield();
	if (strstr(name, "crash")) {
		fputs("assertion failed\n", stderr);
		abort();
	}
	if (strstr(name, "exit"))
		_exit(0);
	return NULL;
}
