/* Helpers for drm/ alone. No public header includes this one. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define DRM_DEVICE_MAJOR 226

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define AUTO_FREE __attribute__((cleanup(free_indirect)))
#define AUTO_CLOSE __attribute__((cleanup(close_indirect)))
#define AUTO_CLOSEDIR __attribute__((cleanup(closedir_indirect)))
#define AUTO_GLOBFREE __attribute__((cleanup(globfree)))

/* A snprintf that fails where the text would be cut. */
#define FORMAT_INTO(array, ...) ((size_t)snprintf(array, sizeof(array), __VA_ARGS__) < sizeof(array))

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_indirect(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void closedir_indirect(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

static inline const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* For amounts that are not negative. */
static inline int64_t saturating_add(int64_t a, int64_t b)
{
	return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* Reads a whole sysfs or proc file as a string without its last newline. -EFBIG if it does not fit. */
__attribute__((format(printf, 3, 4))) int attribute_read(char *text, size_t size, const char *path_format,
							 ...);
int attribute_write(const char *path, const char *text);
int attribute_write_number(const char *path, int64_t number);

/* Lists the paths that match, in order. Finding none is no error. */
__attribute__((format(printf, 2, 3))) int attribute_glob(glob_t *ret, const char *pattern_format, ...);

/* Parses decimal digits with no sign. Returns what follows them, or NULL if there are none or too many. */
const char *attribute_parse_number(const char *text, int64_t *ret);
