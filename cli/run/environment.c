#include "cli/run/environment.h"

#include "kernels/control/handover.h"
#include "lib/text/message.h"

#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"

char *environment_find_layer(void)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	const char *directories[] = { self ? dirname(self) : LAYER_DIRECTORY, LAYER_DIRECTORY };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		if (!FORMAT_INTO(path, "%s/%s", directories[i], LAYER_FILE_NAME) || access(path, R_OK) < 0)
			continue;
		if (!strchr(path, ':'))
			return strdup(path);
		say("%s cannot be named in OPENCL_LAYERS, as its path has a colon; move it", path);
		return NULL;
	}
	say("%s is neither in %s nor in %s", LAYER_FILE_NAME, directories[0], directories[1]);
	return NULL;
}

char *environment_layer_list(const char *present, const char *layer_path)
{
	AUTO_FREE char *copy = strdup(present ? present : "");
	char *list = copy ? malloc(strlen(copy) + strlen(layer_path) + 2) : NULL;
	char *end = list;

	if (!list)
		return NULL;
	/* Two copies of the layer would slice each other's slices. */
	for (char *rest = copy, *entry; (entry = strsep(&rest, ":"));)
		if (*entry && strcmp(basename(entry), LAYER_FILE_NAME) != 0)
			end = stpcpy(stpcpy(end, entry), ":");
	stpcpy(end, layer_path);
	return list;
}

bool environment_enter_job(const char *layer_path, const char *socket_name)
{
	AUTO_FREE char *list = environment_layer_list(getenv("OPENCL_LAYERS"), layer_path);

	return list && setenv("OPENCL_LAYERS", list, 1) == 0 && setenv(LAYERS_COPY_VARIABLE, list, 1) == 0 &&
	       setenv(SOCKET_VARIABLE, socket_name, 1) == 0;
}

void environment_warn_of_no_runtime(void)
{
	const char *chosen = getenv("OCL_ICD_VENDORS");
	const char *vendors = chosen && *chosen ? chosen : getenv("OPENCL_VENDOR_PATH") ?: SYSTEM_VENDORS;
	char pattern[PATH_MAX];
	struct stat status;
	glob_t found = { 0 };

	/* The variable may also name one runtime, by its library or by an .icd file of the system's. */
	const bool is_bare_name = !strchr(vendors, '/');
	const bool is_missing_icd = fnmatch("*.icd", vendors, 0) == 0 &&
				    FORMAT_INTO(pattern, SYSTEM_VENDORS "/%s", vendors) &&
				    access(pattern, F_OK) < 0;
	const bool names_runtime =
		stat(vendors, &status) == 0 ? !S_ISDIR(status.st_mode) : is_bare_name && !is_missing_icd;
	if (names_runtime || getenv("OCL_ICD_FILENAMES") || !FORMAT_INTO(pattern, "%s/*.icd", vendors))
		return;
	if (glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOMATCH)
		say("no OpenCL runtime is installed: no .icd file is at %s; install your GPU's OpenCL driver",
		    vendors);
	globfree(&found);
}
