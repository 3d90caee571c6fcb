/*
 * DRM files that follow the kernel's rules for i915 and amdgpu. Each is a memfd that holds its own fdinfo
 * text and lives in a real child process, so it is really borrowed. A call that would do harm on a real
 * driver fails the test. The test program routes ioctl() and statx() here.
 */
#pragma once

#include "drm/process.h"
#include "tests/unit/fake_sysfs.h"

#include <sys/stat.h>

#define FAKE_CONTEXTS 128

struct fake_context {
	bool exists;
	int priority;
};

struct fake_drm_file {
	const char *driver;
	int minor, fd, client_id;
	ino_t inode;
	bool is_master;
	int error; /* if not 0, the errno of each driver call */
	struct fake_context contexts[FAKE_CONTEXTS];
};

struct fake_kernel {
	bool has_cap_sys_nice, unplugged;
	_Atomic int interruptions; /* how many calls are yet to fail with EINTR */
	_Atomic int calls;
	_Atomic pid_t caller; /* of the last one */
};

extern struct fake_kernel fake_kernel;

int fake_drm_setup(void **state);
/* Fails if a borrowed descriptor is still open. */
int fake_drm_teardown(void **state);

/* The file and any duplicates of its descriptor go to the next process that is started. */
struct fake_drm_file *fake_drm_open(const struct gpu *gpu, int minor);
struct gpu_process fake_process_start(void);
void fake_process_end(const struct gpu_process *process);

int fake_drm_ioctl(int fd, unsigned long request, void *argument);
int fake_drm_statx(int directory, const char *path, int flags, unsigned mask, struct statx *ret);
