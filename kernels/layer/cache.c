#include "kernels/layer/cache.h"

#include "kernels/common/base.h"
#include "kernels/layer/source.h"

#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

static bool entry_path(const char *topic, uint64_t key, char (*path)[PATH_MAX])
{
	const char *base = secure_getenv("XDG_CACHE_HOME");
	const char *below = "";
	struct passwd user, *found = NULL;
	char user_strings[1024];

	if (!base || base[0] != '/') {
		base = secure_getenv("HOME");
		below = "/.cache";
	}
	if (!base && getpwuid_r(geteuid(), &user, user_strings, sizeof(user_strings), &found) == 0 && found)
		base = user.pw_dir;
	return base &&
	       FORMAT_INTO(*path, "%s%s/gpunice/%s/%s-%016" PRIx64, base, below, SOURCE_VERSION, topic, key);
}

/* An entry is a symbolic link to its value: one call writes it whole, and it takes no disk block. */
int cache_get(const char *topic, uint64_t key)
{
	char path[PATH_MAX], text[8] = "";
	char *end;

	if (!entry_path(topic, key, &path) || readlink(path, text, sizeof(text) - 1) <= 0)
		return -1;
	const long value = strtol(text, &end, 10);
	return *end == '\0' && value >= 0 ? (int)value : -1;
}

void cache_put(const char *topic, uint64_t key, int value)
{
	char path[PATH_MAX], text[16];

	if (!entry_path(topic, key, &path) || cache_get(topic, key) == value)
		return;
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	snprintf(text, sizeof(text), "%d", value);
	unlink(path);
	(void)!symlink(text, path);
}
