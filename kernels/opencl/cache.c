#include "kernels/opencl/cache.h"

#include "base/base.h"
#include "kernels/opencl/source.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Past this size, entries that have not been used for so long are deleted. */
#define ROOMY_BYTES (INT64_C(1) << 30)
#define UNUSED_S (30 * 86400)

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

/* An entry is its bytes and then their hash. It is code, so another user's is not believed. */
void *cache_get(const char *topic, uint64_t key, size_t *ret_size)
{
	char path[PATH_MAX];
	AUTO_CLOSE const int fd = entry_path(topic, key, &path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct stat status;
	uint64_t hash;

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != geteuid() ||
	    status.st_size < (off_t)sizeof(hash))
		return NULL;
	*ret_size = status.st_size - sizeof(hash);
	void *bytes = malloc(status.st_size);
	if (!bytes ||
	    readv(fd, (struct iovec[]){ { bytes, *ret_size }, { &hash, sizeof(hash) } }, 2) !=
		    status.st_size ||
	    hash != hash_bytes(key, bytes, *ret_size)) {
		free(bytes);
		return NULL;
	}
	futimens(fd, NULL);
	return bytes;
}

static void prune(const char *path)
{
	DIR *directory = opendir(path);
	int64_t bytes = 0;
	struct stat status;

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    (bytes += status.st_size) > ROOMY_BYTES && time(NULL) - status.st_mtime > UNUSED_S)
			unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);
}

void cache_put(const char *topic, uint64_t key, const void *bytes, size_t size)
{
	uint64_t hash = hash_bytes(key, bytes, size);
	const struct iovec parts[] = { { (void *)bytes, size }, { &hash, sizeof(hash) } };
	char path[PATH_MAX], draft[PATH_MAX];
	struct rlimit limit;

	/* A write past the limit on file size would kill the program. */
	if (!entry_path(topic, key, &path) || !FORMAT_INTO(draft, "%s.XXXXXX", path) ||
	    getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur < size + sizeof(hash))
		return;
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	AUTO_CLOSE const int fd = mkostemp(draft, O_CLOEXEC);
	if (fd >= 0 && (writev(fd, parts, 2) != (ssize_t)(size + sizeof(hash)) || rename(draft, path) < 0))
		unlink(draft);
	prune(dirname(path));
}
