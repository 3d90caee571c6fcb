#include "cli/run/environment.h"

#include "cli/run/loader.h"
#include "kernels/control/handover.h"
#include "lib/text/message.h"

#include <libgen.h>

#define DEFAULT_DATA_DIRS "/usr/local/share:/usr/share"

char *environment_find_file(const char *name)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	const char *directories[] = { self ? dirname(self) : LAYER_DIRECTORY, LAYER_DIRECTORY };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (FORMAT_INTO(path, "%s/%s", directories[i], name) && access(path, R_OK) == 0)
			return strdup(path);
	say("%s is neither in %s nor in %s", name, directories[0], directories[1]);
	return NULL;
}

char *environment_find_layer(void)
{
	char *path = environment_find_file(LAYER_FILE_NAME);

	if (!path || !strchr(path, ':'))
		return path;
	say("%s cannot be named in OPENCL_LAYERS, as its path has a colon; move it", path);
	free(path);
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

/* The Vulkan loader finds a manifest beside the layers, wherever they are. */
static bool offer_vulkan_layer(const char *layer_path)
{
	const char *present = getenv("XDG_DATA_DIRS");
	AUTO_FREE char *copy = strdup(layer_path), *list = NULL;

	return copy &&
	       asprintf(&list, "%s:%s", present && *present ? present : DEFAULT_DATA_DIRS, dirname(copy)) >
		       0 &&
	       setenv("XDG_DATA_DIRS", list, 1) == 0;
}

bool environment_enter_job(const char *layer_path, const char *socket_name)
{
	AUTO_FREE char *list = environment_layer_list(getenv("OPENCL_LAYERS"), layer_path);

	return list && setenv("OPENCL_LAYERS", list, 1) == 0 && setenv(LAYERS_COPY_VARIABLE, list, 1) == 0 &&
	       setenv(SOCKET_VARIABLE, socket_name, 1) == 0 && offer_vulkan_layer(layer_path);
}

void environment_warn_of_no_runtime(void)
{
	__attribute__((cleanup(globfree))) glob_t files = { 0 };
	const char *variable, *place = loader_find_runtimes(&files, &variable);

	if (files.gl_pathc == 0 && !loader_has_vulkan_driver())
		say("no OpenCL runtime or Vulkan driver is installed: no .icd file is at %s; install your GPU's driver",
		    place);
}
