#include "drm/process.h"

#include "drm/private.h"
#include "drm/proc.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <xf86drm.h>

#define FDINFO_SIZE 16384

/* The pid in a /proc path is this process's only if the process is still there afterwards. */
static bool has_ended(const struct gpu_process *process)
{
	struct pollfd pidfd = { .fd = process->pidfd, .events = POLLIN };

	return poll(&pidfd, 1, 0) > 0;
}

static int drm_minor_of(int directory, const char *name)
{
	struct statx status;

	if (!proc_examine(directory, name, &status) || !S_ISCHR(status.stx_mode) ||
	    status.stx_rdev_major != DRM_DEVICE_MAJOR)
		return GPU_NO_NODE;
	return (int)status.stx_rdev_minor;
}

int gpu_process_list_descriptors(const struct gpu_roots *roots, const struct gpu_process *process,
				 struct gpu_descriptor **ret)
{
	AUTO_FREE struct gpu_descriptor *descriptors = NULL;
	char path[PATH_MAX];
	int count = 0;

	AUTO_END_WALK struct proc_walk walk = proc_walk_descriptors(roots->proc, process->pid);
	if (!walk.directory)
		return errno == ENOENT ? -ESRCH : -errno;

	while (proc_walk_next(&walk)) {
		errno = 0;
		const int minor = drm_minor_of(dirfd(walk.directory), walk.name);
		/* One may be allowed to list the links but not to follow them; FUSE refuses single files. */
		if (minor == GPU_NO_NODE && errno == EACCES &&
		    readlinkat(dirfd(walk.directory), walk.name, path, sizeof(path)) < 0 && errno == EACCES)
			return -EACCES;
		if (minor == GPU_NO_NODE)
			continue;

		struct gpu_descriptor *grown = reallocarray(descriptors, count + 1, sizeof(*grown));
		if (!grown)
			return -ENOMEM;
		descriptors = grown;
		descriptors[count++] = (struct gpu_descriptor){ .fd = walk.number, .minor = minor };
	}
	if (has_ended(process))
		return -ESRCH;
	*ret = descriptors;
	descriptors = NULL;
	return count;
}

int gpu_process_read_fdinfo(const struct gpu_roots *roots, const struct gpu_process *process, int fd,
			    struct fdinfo *ret)
{
	char text[FDINFO_SIZE];
	const int error =
		attribute_read(text, sizeof(text), "%s/%d/fdinfo/%d", roots->proc, process->pid, fd);

	if (has_ended(process))
		return -ESRCH;
	/* No DRM file says that much, so the number has gone to another file. */
	if (error == -ENOENT || error == -EFBIG)
		return -ESTALE;
	if (error)
		return error;
	fdinfo_parse(text, ret);
	return 0;
}

static bool is_client(const struct gpu_roots *roots, int own_fd, int64_t client_id)
{
	char text[FDINFO_SIZE];
	struct fdinfo info;

	return attribute_read(text, sizeof(text), "%s/self/fdinfo/%d", roots->proc, own_fd) == 0 &&
	       fdinfo_parse(text, &info) == 0 && info.client_id == client_id;
}

int gpu_process_borrow(const struct gpu_roots *roots, const struct gpu_process *process,
		       const struct gpu_descriptor *descriptor, int64_t client_id)
{
	/* Opening /proc/PID/fd/N instead would make a new file, without the contexts and perhaps master. */
	const int copy = (int)syscall(SYS_pidfd_getfd, process->pidfd, descriptor->fd, 0);

	if (copy < 0)
		return errno == EBADF ? -ESTALE : -errno;
	if (drm_minor_of(copy, "") != descriptor->minor ||
	    (client_id != FDINFO_UNKNOWN && !is_client(roots, copy, client_id))) {
		close(copy);
		return -ESTALE;
	}
	return copy;
}

/*
 * drmIsMaster() authenticates the invalid token 0 and takes any error but EACCES for a yes, so also the
 * ENODEV of an unplugged GPU and the EBADF of an O_PATH descriptor. A real master gets EINVAL.
 */
bool gpu_file_is_master(int fd)
{
	errno = 0;
	return drmIsMaster(fd) && errno == EINVAL;
}

int gpu_process_borrow_master(const struct gpu_roots *roots, const struct gpu_process *process,
			      const struct gpu *gpu)
{
	AUTO_FREE struct gpu_descriptor *descriptors = NULL;
	const int count = gpu_process_list_descriptors(roots, process, &descriptors);

	if (!descriptors)
		return count < 0 ? count : -ENXIO;
	for (int i = 0; i < count; i++) {
		if (descriptors[i].minor != gpu->card_minor)
			continue;

		const int copy = gpu_process_borrow(roots, process, &descriptors[i], FDINFO_UNKNOWN);
		if (copy == -ESTALE)
			continue;
		if (copy < 0 || gpu_file_is_master(copy))
			return copy;
	}
	return -ENXIO;
}
