#include "drm/private.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

int attribute_read(char *text, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	text[0] = '\0';
	va_start(arguments, path_format);
	const size_t path_length = vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	if (path_length >= sizeof(path))
		return -ENAMETOOLONG;

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;

	for (size_t length = 0; length < size;) {
		const ssize_t got = TEMP_FAILURE_RETRY(read(fd, text + length, size - length));

		if (got < 0)
			return -errno;
		if (got == 0) {
			text[length > 0 && text[length - 1] == '\n' ? length - 1 : length] = '\0';
			return 0;
		}
		length += got;
	}
	return -EFBIG;
}

int attribute_read_number(const char *path, int64_t unit, int64_t *ret)
{
	char text[32];
	const int error = attribute_read(text, sizeof(text), "%s", path);

	if (error)
		return error;
	const bool is_negative = text[0] == '-';
	const char *rest = attribute_parse_number(text + is_negative, ret);
	return !rest || *rest || __builtin_mul_overflow(*ret, is_negative ? -unit : unit, ret) ? -EBADMSG : 0;
}

int attribute_write(const char *directory, const char *file, const char *text)
{
	char path[PATH_MAX];

	if (!FORMAT_INTO(path, "%s/%s", directory, file))
		return -ENAMETOOLONG;
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	return fd < 0 || TEMP_FAILURE_RETRY(write(fd, text, strlen(text))) < 0 ? -errno : 0;
}

static void *open_directory(const char *path)
{
	return opendir(path);
}

static struct dirent *read_directory(void *directory)
{
	return readdir(directory);
}

static void close_directory(void *directory)
{
	closedir(directory);
}

int attribute_glob(glob_t *ret, const char *pattern_format, ...)
{
	char pattern[PATH_MAX];
	va_list arguments;

	/* Left to itself, glob() makes these calls inside libc, where umockdev cannot redirect them. */
	*ret = (glob_t){
		.gl_opendir = open_directory,
		.gl_readdir = read_directory,
		.gl_closedir = close_directory,
		.gl_stat = stat,
		.gl_lstat = lstat,
	};
	va_start(arguments, pattern_format);
	const size_t length = vsnprintf(pattern, sizeof(pattern), pattern_format, arguments);
	va_end(arguments);
	if (length >= sizeof(pattern))
		return -ENAMETOOLONG;
	return glob(pattern, GLOB_ALTDIRFUNC | GLOB_BRACE, NULL, ret) == GLOB_NOSPACE ? -ENOMEM : 0;
}

const char *attribute_parse_number(const char *text, int64_t *ret)
{
	const char *next = text;
	int64_t number = 0;

	for (; *next >= '0' && *next <= '9'; next++)
		if (__builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, *next - '0', &number))
			return NULL;
	if (next == text)
		return NULL;
	*ret = number;
	return next;
}
