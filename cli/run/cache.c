#include "cli/run/cache.h"

#include "base/base.h"

#include <pwd.h>
#include <sys/stat.h>

static char *make_in(const char *base, const char *below, const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	/* The dynamic loader and a container's options give these characters a meaning. */
	if (!base || *base != '/' || strpbrk(base, ":;$\\") ||
	    !FORMAT_INTO(path, "%s%s/gpunice/%s/", base, below, name))
		return NULL;
	/* sudo may keep HOME, and root must not load what a user can replace. */
	if (stat(base, &status) == 0 && status.st_uid != geteuid() && status.st_uid != 0)
		return NULL;
	for (char *slash = path + strlen(base); (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	path[strlen(path) - 1] = '\0';
	return stat(path, &status) == 0 && status.st_uid == geteuid() && access(path, W_OK) == 0
		       ? strdup(path)
		       : NULL;
}

char *cache_make_directory(const char *name)
{
	const struct passwd *user = getpwuid(geteuid());
	const char *places[][2] = {
		{ getenv("XDG_CACHE_HOME"), "" },
		{ getenv("HOME"), "/.cache" },
		{ getenv("XDG_RUNTIME_DIR"), "" },
		{ user ? user->pw_dir : NULL, "/.cache" },
	};
	char *path = NULL;

	for (size_t i = 0; !path && i < ARRAY_SIZE(places); i++)
		path = make_in(places[i][0], places[i][1], name);
	return path;
}
