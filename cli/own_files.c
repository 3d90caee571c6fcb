#include "cli/own_files.h"

#include "base/base.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

static int make_directories(const char *directory)
{
	if (mkdir(directory, 0700) == 0 || errno == EEXIST)
		return 0;
	if (errno != ENOENT)
		return -errno;

	const int error = make_directories(dirname(strdupa(directory)));
	return error || mkdir(directory, 0700) == 0 || errno == EEXIST ? error : -errno;
}

int own_file_lock_directory(const char *path)
{
	const char *directory = dirname(strdupa(path));
	const int error = make_directories(directory);

	if (error)
		return error;
	const int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	/* NFS cannot lock a directory. There, of two changes at the same moment one may be lost. */
	flock(fd, LOCK_EX);
	return fd;
}

int own_file_replace(const char *path, const char *text, size_t size)
{
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat status = { .st_mode = 0600 };
	char temporary[PATH_MAX];

	if (!real && lstat(path, &status) == 0)
		return -ENOENT; /* a link that leads nowhere */
	if (real && (stat(real, &status) < 0 || access(real, W_OK) < 0))
		return -errno;
	if (!FORMAT_INTO(temporary, "%s.XXXXXX", real ?: path))
		return -ENAMETOOLONG;
	signal(SIGXFSZ, SIG_IGN);

	AUTO_CLOSE const int fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (dprintf(fd, "%.*s", (int)size, text) >= 0 && fchmod(fd, status.st_mode & ACCESSPERMS) == 0 &&
	    fsync(fd) == 0 && rename(temporary, real ?: path) == 0)
		return 0;

	const int error = errno;
	unlink(temporary);
	return -error;
}
