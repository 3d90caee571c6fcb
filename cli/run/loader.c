#include "cli/run/loader.h"

#include "base/base.h"

#include <fnmatch.h>
#include <sys/stat.h>

static const char *chosen_place(const char *name, const char *otherwise, const char **variable)
{
	const char *value = getenv(name);

	if (!value || !*value)
		return otherwise;
	*variable = name;
	return value;
}

static void add_name(glob_t *files, const char *name)
{
	glob(name, GLOB_APPEND | GLOB_NOCHECK | GLOB_NOESCAPE, NULL, files);
}

static void add_place(glob_t *files, const char *place, const char *directory)
{
	const bool is_bare = !strchr(place, '/');
	char path[PATH_MAX];
	struct stat status;

	if (place == directory || (stat(place, &status) == 0 && S_ISDIR(status.st_mode))) {
		if (FORMAT_INTO(path, "%s/*.icd", place))
			glob(path, GLOB_APPEND | GLOB_PERIOD, NULL, files);
	} else if (is_bare && fnmatch("*.icd", place, 0) == 0 &&
		   FORMAT_INTO(path, "%s/%s", directory, place) && access(path, F_OK) == 0) {
		add_name(files, path);
	} else if (access(place, F_OK) == 0 || (is_bare && strstr(place, ".so"))) {
		/* A library's bare name is for the dynamic linker to find. */
		add_name(files, place);
	}
}

const char *loader_find_runtimes(glob_t *files, const char **variable)
{
	const char *directory = chosen_place("OPENCL_VENDOR_PATH", SYSTEM_VENDORS, variable);
	const char *place = chosen_place("OCL_ICD_VENDORS", directory, variable);
	/* Only the Khronos loader reads this list, but those who set it bring that loader along. */
	AUTO_FREE char *list = strdup(getenv("OCL_ICD_FILENAMES") ?: "");

	add_place(files, place, directory);
	for (char *rest = list, *library; (library = strsep(&rest, ":"));)
		if (*library)
			add_name(files, library);
	return place;
}

bool loader_has_vulkan_driver(void)
{
	const char *chosen = getenv("VK_DRIVER_FILES") ?: getenv("VK_ICD_FILENAMES");
	AUTO_FREE char *first = chosen ? strndup(chosen, strcspn(chosen, ":")) : NULL;
	__attribute__((cleanup(globfree))) glob_t files = { 0 };

	return glob(first ?: "{/etc,/usr/local/share,/usr/share}/vulkan/icd.d/*.json", GLOB_BRACE, NULL,
		    &files) == 0;
}
