/* A standard stream that is closed would lend its number to our next descriptor, and be printed into. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

/* Fills each with a descriptor that refuses reads and writes, and is gone after an exec. Returns a bit for
 * each. */
static inline unsigned streams_fill(void)
{
	unsigned filled = 0;
	int fd;

	while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		filled |= 1u << fd;
	if (fd >= 0)
		close(fd);
	return filled;
}

static inline void streams_vacate(unsigned filled)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (filled & 1u << fd)
			close(fd);
}
