#include "drm/repair.h"

#include "drm/private.h"

#include <fcntl.h>
#include <sys/stat.h>

#define NO_ERROR_STATE "No error state collected"

static bool find_dump(const struct gpu_roots *roots, const struct gpu *gpu, char ret[PATH_MAX])
{
	AUTO_GLOBFREE glob_t links = { 0 }, errors = { 0 };
	char text[64];

	attribute_glob(&links, "%s/class/devcoredump/*/failing_device", roots->sysfs);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		AUTO_FREE char *device = realpath(links.gl_pathv[i], NULL);

		if (device && strcmp(device, gpu->sysfs_path) == 0) {
			*strrchr(links.gl_pathv[i], '/') = '\0';
			return snprintf(ret, PATH_MAX, "%s/data", links.gl_pathv[i]) < PATH_MAX;
		}
	}
	/* i915 has a file of its own, which is always there. */
	attribute_glob(&errors, "%s/drm/card*/error", gpu->sysfs_path);
	if (errors.gl_pathc == 0 || (attribute_read(text, sizeof(text), "%s", errors.gl_pathv[0]) == 0 &&
				     after_prefix(text, NO_ERROR_STATE)))
		return false;
	return snprintf(ret, PATH_MAX, "%s", errors.gl_pathv[0]) < PATH_MAX;
}

static int copy_file(const char *from, const char *to, int64_t most_bytes)
{
	AUTO_CLOSE const int source = open(from, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE const int target =
		source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	char buffer[1 << 16];
	ssize_t size = 0;

	if (target < 0)
		return -errno;
	for (; most_bytes > 0 && (size = read(source, buffer, MIN((int64_t)sizeof(buffer), most_bytes))) > 0;
	     most_bytes -= size)
		if (write(target, buffer, size) != size)
			return -ENOSPC;
	return size < 0 || fsync(target) < 0 ? -errno : 0;
}

int gpu_take_dump(const struct gpu_roots *roots, const struct gpu *gpu, const char *path, int64_t most_bytes)
{
	char source[PATH_MAX];

	if (!find_dump(roots, gpu, source))
		return -ENOENT;
	const int error = copy_file(source, path, most_bytes);
	if (error)
		unlink(path);
	else
		attribute_write("", source, "1");
	return error;
}

int gpu_rebind(const struct gpu *gpu, bool may_reset_bus, bool needs_bus_reset)
{
	char link[PATH_MAX];
	AUTO_FREE char *driver =
		FORMAT_INTO(link, "%s/driver", gpu->sysfs_path) ? realpath(link, NULL) : NULL;
	if (!driver)
		return attribute_write(gpu->sysfs_path, "subsystem/drivers_probe", gpu->name);

	const int error = attribute_write(driver, "unbind", gpu->name);
	if (error)
		return error;
	if (!needs_bus_reset) {
		const int result = attribute_write(driver, "bind", gpu->name);

		if (result == 0 || !may_reset_bus)
			return result;
	}
	/* Even if this fails, a driver is better than none. */
	const int reset_error = attribute_write(gpu->sysfs_path, "reset", "1");
	return attribute_write(driver, "bind", gpu->name) ?: reset_error;
}

ino_t gpu_binding(const struct gpu *gpu)
{
	char link[PATH_MAX];
	struct stat status;

	return FORMAT_INTO(link, "%s/driver", gpu->sysfs_path) && lstat(link, &status) == 0 ? status.st_ino
											    : 0;
}
