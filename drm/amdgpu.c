#include "drm/backend.h"
#include "drm/private.h"

#include <amdgpu_drm.h>
#include <xf86drm.h>

static int amdgpu_set_priority(int fd, int master_fd, enum gpu_priority priority)
{
	/* Any value but the five named levels, UNSET included, makes the kernel WARN, which can be fatal. */
	static const int32_t values[GPU_PRIORITY_COUNT] = {
		[GPU_PRIORITY_LOW] = AMDGPU_CTX_PRIORITY_LOW,
		[GPU_PRIORITY_NORMAL] = AMDGPU_CTX_PRIORITY_NORMAL,
		[GPU_PRIORITY_HIGH] = AMDGPU_CTX_PRIORITY_HIGH,
	};
	union drm_amdgpu_sched request = { 0 };

	/* Despite its name, this reaches the contexts of one file. */
	request.in.op = AMDGPU_SCHED_OP_PROCESS_PRIORITY_OVERRIDE;
	request.in.fd = fd;
	request.in.priority = values[priority];
	if (drmIoctl(master_fd, DRM_IOCTL_AMDGPU_SCHED, &request) == 0)
		return 0;
	/* EACCES: the file has just stopped being master, as on a switch of terminal. */
	return errno == EACCES ? -ENXIO : -errno;
}

/* ROCm's queues belong to amdkfd. The priority call succeeds without touching them. */
static const char *amdgpu_find_hidden_work(const struct gpu_roots *roots, pid_t pid)
{
	AUTO_GLOBFREE glob_t queues = { 0 };

	if (attribute_glob(&queues, "%s/class/kfd/kfd/proc/%d/queues/*", roots->sysfs, pid) < 0 ||
	    queues.gl_pathc == 0)
		return NULL;
	return "ROCm queues take no priority from outside, and the driver does not count their time";
}

const struct gpu_backend amdgpu_backend = {
	.driver = "amdgpu",
	.set_priority = amdgpu_set_priority,
	.priority_needs_master = true,
	.priority_is_weak = true,
	.priority_note = "only orders waiting jobs on one ring, and may miss a program that is never idle",
	.find_hidden_work = amdgpu_find_hidden_work,
};
