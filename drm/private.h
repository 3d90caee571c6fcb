/* Helpers for drm/ alone. No public header includes this one. */
#pragma once

#include "base/base.h"
#include "drm/gpu.h"

#include <fnmatch.h>
#include <glob.h>

#define DRM_DEVICE_MAJOR 226

#define AUTO_GLOBFREE __attribute__((cleanup(globfree)))

static inline const char *after_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* With ksh's patterns, such as "@(a|b)". A NULL pattern matches nothing. */
static inline bool matches(const char *pattern, const char *text)
{
	return pattern && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* For amounts that are not negative. */
static inline int64_t saturating_add(int64_t a, int64_t b)
{
	return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* Reads a whole sysfs or proc file as a string without its last newline. -EFBIG if it does not fit. */
__attribute__((format(printf, 3, 4))) int attribute_read(char *text, size_t size, const char *path_format,
							 ...);
int attribute_write(const char *directory, const char *file, const char *text);

/* Of a file that holds a whole number and nothing else, multiplied by the unit. -EBADMSG if it does not. */
int attribute_read_number(const char *path, int64_t unit, int64_t *ret);

/* Lists the paths that match, in order. Finding none is no error. */
__attribute__((format(printf, 2, 3))) int attribute_glob(glob_t *ret, const char *pattern_format, ...);

/* From its directory in sysfs, with no nodes. False if a text does not fit. The driver is empty if there is
 * none. */
bool gpu_describe(const char *path, struct gpu *ret);

/* Parses decimal digits with no sign. Returns what follows them, or NULL if there are none or too many. */
const char *attribute_parse_number(const char *text, int64_t *ret);
