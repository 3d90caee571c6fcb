#pragma once

#include "base/base.h"

#include <err.h>
#include <fcntl.h>
#include <sys/mman.h>

/* Maps a file that processes share, making it if need be. Ends the process on failure. */
static inline void *map_shared_file(const char *path, size_t size)
{
	AUTO_CLOSE const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	void *mapped = fd < 0 || ftruncate(fd, (off_t)size) < 0
			       ? MAP_FAILED
			       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		err(EXIT_FAILURE, "%s", path);
	return mapped;
}
