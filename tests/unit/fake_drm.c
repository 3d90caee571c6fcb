#include "tests/unit/fake_drm.h"

#include "drm/private.h"

#include <amdgpu_drm.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define HIGHEST_FD 256

struct fake_kernel fake_kernel;
static struct fake_drm_file files[8];
static struct gpu_process processes[8];
static size_t file_count, process_count;

static struct fake_drm_file *file_at(int directory, const char *path)
{
	struct stat status;

	if (fstatat(directory, path, &status, AT_EMPTY_PATH) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_nlink > 0)
		return NULL;
	for (size_t i = 0; i < file_count; i++)
		if (files[i].inode == status.st_ino)
			return &files[i];
	return NULL;
}

static int close_own_copies(void)
{
	int closed = 0;

	for (int fd = 0; fd < HIGHEST_FD; fd++)
		if (file_at(fd, ""))
			closed += close(fd) == 0;
	return closed;
}

int fake_drm_setup(void **state)
{
	fake_kernel = (struct fake_kernel){ .has_cap_sys_nice = true };
	file_count = process_count = 0;
	if (fake_sysfs_setup(state) < 0)
		return -1;
	fake_link("/proc/self/fd", "proc/self/fdinfo");
	return 0;
}

int fake_drm_teardown(void **state)
{
	for (size_t i = 0; i < process_count; i++) {
		fake_process_end(&processes[i]);
		close(processes[i].pidfd);
	}
	return fake_sysfs_teardown(state) < 0 || close_own_copies() > 0 ? -1 : 0;
}

struct fake_drm_file *fake_drm_open(const struct gpu *gpu, int minor)
{
	const int fd = memfd_create("drm", 0);
	struct stat status;

	assert_true(file_count < ARRAY_SIZE(files));
	assert_int_equal(fstat(fd, &status), 0);

	struct fake_drm_file *file = &files[file_count++];
	*file = (struct fake_drm_file){
		.driver = gpu->driver,
		.minor = minor,
		.fd = fd,
		.client_id = (int)file_count,
		.inode = status.st_ino,
		.contexts[0].exists = strcmp(gpu->driver, "i915") == 0,
	};
	dprintf(fd, "drm-driver:\t%s\ndrm-client-id:\t%d\n", gpu->driver, file->client_id);
	return file;
}

struct gpu_process fake_process_start(void)
{
	const pid_t pid = fork();
	char descriptors[64];

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	assert_true(pid > 0 && process_count < ARRAY_SIZE(processes));
	close_own_copies();
	snprintf(descriptors, sizeof(descriptors), "/proc/%d/fd", pid);
	fake_link(descriptors, "proc/%d/fd", pid);
	fake_link(descriptors, "proc/%d/fdinfo", pid);
	processes[process_count] = (struct gpu_process){ pid, (int)syscall(SYS_pidfd_open, pid, 0) };
	return processes[process_count++];
}

void fake_process_end(const struct gpu_process *process)
{
	if (syscall(SYS_pidfd_send_signal, process->pidfd, SIGKILL, NULL, 0) == 0)
		waitpid(process->pid, NULL, 0);
}

static int i915_set_param(struct fake_drm_file *file, const struct drm_i915_gem_context_param *request)
{
	const int64_t priority = (int64_t)request->value;

	if (request->ctx_id >= FAKE_CONTEXTS || !file->contexts[request->ctx_id].exists)
		return ENOENT;
	if (request->param != I915_CONTEXT_PARAM_PRIORITY)
		fail_msg("a parameter other than the priority was set");
	if (request->size != 0 || priority < -1023 || priority > 1023)
		return EINVAL;
	if (priority > 0 && !fake_kernel.has_cap_sys_nice)
		return EPERM;
	file->contexts[request->ctx_id].priority = (int)priority;
	return 0;
}

static int amdgpu_sched(const struct fake_drm_file *file, const struct drm_amdgpu_sched_in *request)
{
	struct fake_drm_file *target = file_at((int)request->fd, "");
	const int level = abs(request->priority);

	if (!file->is_master)
		return EACCES;
	if (level != 0 && level != 512 && level != 1023)
		fail_msg("priority %d makes the kernel WARN", request->priority);
	if (request->op != 1 || !target || strcmp(target->driver, "amdgpu") != 0)
		return EINVAL;
	for (size_t id = 1; id < FAKE_CONTEXTS; id++)
		if (target->contexts[id].exists)
			target->contexts[id].priority = request->priority;
	return 0;
}

static int errno_of_call(struct fake_drm_file *file, unsigned long request, void *argument)
{
	fake_kernel.calls++;
	fake_kernel.caller = getpid();
	if (fake_kernel.interruptions-- > 0)
		return EINTR;
	if (fake_kernel.unplugged)
		return ENODEV;
	if (request == DRM_IOCTL_AUTH_MAGIC)
		return file->is_master ? EINVAL : EACCES;
	if (request == DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM && strcmp(file->driver, "i915") == 0)
		return file->error ?: i915_set_param(file, argument);
	if (request == DRM_IOCTL_AMDGPU_SCHED && strcmp(file->driver, "amdgpu") == 0)
		return file->error ?: amdgpu_sched(file, argument);

	/* Among these are i915's GETPARAM and GET_RESET_STATS, which break a context that is being set up. */
	fail_msg("ioctl %#lx is not safe on another process's %s file", request, file->driver);
	return EINVAL;
}

int fake_drm_ioctl(int fd, unsigned long request, void *argument)
{
	struct fake_drm_file *file = file_at(fd, "");

	if (!file)
		return (int)syscall(SYS_ioctl, fd, request, argument);
	errno = errno_of_call(file, request, argument);
	return errno ? -1 : 0;
}

int fake_drm_statx(int directory, const char *path, int flags, unsigned mask, struct statx *ret)
{
	const struct fake_drm_file *file = file_at(directory, path);

	if (!file)
		return (int)syscall(SYS_statx, directory, path, flags, mask, ret);
	*ret = (struct statx){ .stx_mode = S_IFCHR, .stx_rdev_major = 226, .stx_rdev_minor = file->minor };
	return 0;
}
