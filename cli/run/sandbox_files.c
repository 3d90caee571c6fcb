#include "cli/run/sandbox_files.h"

#include "base/base.h"
#include "cli/run/cache.h"
#include "cli/run/environment.h"
#include "lib/text/message.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define MANIFESTS "vulkan/implicit_layer.d"
/* For whichever user the program is inside. */
#define PUBLIC_DIRECTORY 0755
#define PUBLIC_FILE 0644

/* By a rename, as another job may have the old file mapped. */
static int copy_file(const char *source, const char *directory)
{
	char temporary[PATH_MAX], target[PATH_MAX];
	AUTO_CLOSE const int from = open(source, O_RDONLY | O_CLOEXEC);
	ssize_t sent;

	if (from < 0)
		return -errno;
	if (!FORMAT_INTO(temporary, "%s/.XXXXXX", directory) ||
	    !FORMAT_INTO(target, "%s%s", directory, strrchr(source, '/')))
		return -ENAMETOOLONG;
	AUTO_CLOSE const int to = mkostemp(temporary, O_CLOEXEC);
	if (to < 0)
		return -errno;
	while ((sent = sendfile(to, from, NULL, INT_MAX)) > 0) {
	}
	if (sent == 0 && fchmod(to, PUBLIC_FILE) == 0 && rename(temporary, target) == 0)
		return 0;
	const int error = errno;
	unlink(temporary);
	return -error;
}

static int copy_files(const char *from, const char *to, const char *below, const char *pattern)
{
	char source[PATH_MAX], target[PATH_MAX];

	if (!FORMAT_INTO(source, "%s/%s", from, below) || !FORMAT_INTO(target, "%s/%s", to, below))
		return -ENAMETOOLONG;
	mkdir(target, PUBLIC_DIRECTORY);

	int error = chmod(target, PUBLIC_DIRECTORY) < 0 ? -errno : 0;
	DIR *directory = opendir(source);
	for (const struct dirent *entry; !error && directory && (entry = readdir(directory));)
		if (fnmatch(pattern, entry->d_name, 0) == 0 &&
		    FORMAT_INTO(source, "%s/%s/%s", from, below, entry->d_name))
			error = copy_file(source, target);
	if (directory)
		closedir(directory);
	return error;
}

static int fill(struct sandbox_files *files, const char *parent, const char *layers)
{
	uint64_t random;

	if (getrandom(&random, sizeof(random), 0) < 0)
		return -errno;
	if (asprintf(&files->libraries, "%s/lib-%016" PRIx64, parent,
		     hash_bytes(HASH_START, layers, strlen(layers))) < 0 ||
	    asprintf(&files->job, "%s/%016" PRIx64, parent, random) < 0)
		return -ENOMEM;

	const int error = copy_files(layers, files->libraries, "", "libgpunice*.so")
				  ?: copy_files(layers, files->libraries, "vulkan", "")
					     ?: copy_files(layers, files->libraries, MANIFESTS, "*.json");
	if (error)
		return error;
	return mkdir(files->job, PUBLIC_DIRECTORY) < 0 || chmod(files->job, PUBLIC_DIRECTORY) < 0 ? -errno
												  : 0;
}

bool sandbox_files_make(struct sandbox_files *ret)
{
	AUTO_FREE char *layer = environment_find_layer(), *parent = cache_make_directory("sandbox");

	*ret = (struct sandbox_files){ 0 };
	if (!parent)
		say("a container or Flatpak needs a directory of your own to write to; name one in XDG_CACHE_HOME");
	if (!layer || !parent)
		return false;

	const int error = fill(ret, parent, dirname(layer));
	if (error)
		say("cannot write to %s: %s; name another place in XDG_CACHE_HOME", parent, strerror(-error));
	return !error;
}
