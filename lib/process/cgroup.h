/*
 * The cgroup files that systemd has no property for, or that only need reading. A cgroup is named by its
 * path below the root, as "/user.slice". Functions return negative errno.
 */
#pragma once

#include "base/base.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* To be freed. NULL if the process is gone, or not in the unified hierarchy. */
char *cgroup_of_process(pid_t pid);

FILE *cgroup_open(const char *root, const char *cgroup, const char *file);
bool cgroup_has_controller(const char *root, const char *controller);
bool cgroup_is_populated(const char *root, const char *cgroup);
int cgroup_freeze(const char *root, const char *cgroup, bool frozen);

/* Whether it, or a cgroup above it but below `top`, sets a limit. */
bool cgroup_has_limits(const char *root, const char *cgroup, const char *top);

/* Whether the kernel has the dmem controller, and a GPU that uses it. */
bool cgroup_has_gpu_memory(const char *root);

/*
 * Set dmem.max of one cgroup, or dmem.low of it and all above it, for every region of GPU memory. 0 lifts
 * the setting. -EOPNOTSUPP without cgroup_has_gpu_memory(); -EBUSY if the kernel kept the old value.
 */
int cgroup_limit_gpu_memory(const char *root, const char *cgroup, int64_t bytes);
int cgroup_protect_gpu_memory(const char *root, const char *cgroup, int64_t bytes);
