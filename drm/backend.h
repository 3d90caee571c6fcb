/* What differs between drivers. Code outside drm/ asks this table and never compares driver names. */
#pragma once

#include "drm/accounting.h"
#include "drm/compute.h"
#include "drm/log_signature.h"
#include "drm/sensors.h"

#include <stdint.h>
#include <sys/types.h>

enum gpu_priority {
	GPU_PRIORITY_LOW,
	GPU_PRIORITY_NORMAL,
	GPU_PRIORITY_HIGH,
	GPU_PRIORITY_COUNT,
};

enum gpu_timeout {
	GPU_TIMEOUT_PREEMPT,   /* how long work may refuse to yield before it is reset */
	GPU_TIMEOUT_TIMESLICE, /* how long work runs before its equals get a turn */
	GPU_TIMEOUT_HEARTBEAT, /* how often the driver checks for a hang */
	GPU_TIMEOUT_STOP,      /* how long the driver waits for an engine to stop before a reset */
	GPU_TIMEOUT_JOB,       /* how long a job may take */
	GPU_TIMEOUT_COUNT,
};

struct gpu_timeout_file {
	const char *name; /* NULL: the driver has no such timeout */
	int64_t unit_us;
};

struct gpu_sensor_file {
	const char *pattern; /* a glob below the device's sysfs directory, with braces for alternatives */
	int64_t unit;	     /* of the file's number, in the sensor's unit */
};

struct gpu_backend {
	const char *driver;		   /* as sysfs names it; NULL matches any */
	const struct gpu_compute *compute; /* NULL: no OpenCL runtime is known */

	/* Sets all contexts of a borrowed file. NULL: a priority cannot be set from outside. */
	int (*set_priority)(int fd, int master_fd, enum gpu_priority priority);
	bool priority_needs_master;
	bool priority_is_weak;
	bool close_blocks_owner;   /* so its files are borrowed only within gpu_run_in_subprocess() */
	bool demotion_risks_reset; /* a long, uncut kernel of a demoted program can be reset as hung */
	const char *priority_note; /* NULL: it just has none */

	/* Says, for the user, which work of a process neither priorities nor fdinfo reach; NULL if none. */
	const char *(*find_hidden_work)(const struct gpu_roots *roots, pid_t pid);
	enum gpu_accounting accounting;
	bool usage_from_nvml; /* and not from fdinfo */

	/* Of nodes outside /dev/dri. A process that has one open counts as using all the driver's GPUs. */
	unsigned own_node_major;
	const char *own_control_node; /* the one that every such process opens */

	const char *engine_directories; /* a glob below the device's sysfs directory */
	struct gpu_timeout_file timeouts[GPU_TIMEOUT_COUNT];

	const struct gpu_sensor_file *sensor_files; /* by enum gpu_sensor; NULL: hwmon's usual names */
	/* Of the card's own memory, where sysfs does not tell it. 0 if it has none or does not say. */
	int64_t (*read_memory_size)(int render_fd);

	const struct log_signature *signatures;
	const char *log_aliases[6]; /* other names that begin its lines, or that sysfs gives it */
};

extern const struct gpu_backend amdgpu_backend, i915_backend, msm_backend, nouveau_backend, nvidia_backend,
	panfrost_backend, panthor_backend, radeon_backend, v3d_backend, xe_backend;
extern const struct gpu_backend asahi_backend, etnaviv_backend, exynos_backend, lima_backend, mali_backend,
	powervr_backend, tegra_backend, vc4_backend, vmwgfx_backend;

/* The last one has no driver. */
extern const struct gpu_backend *const gpu_backends[];

/* Ended by number 0. nouveau passes on the same numbers from NVIDIA's firmware. */
extern const struct gpu_xid nvidia_xids[];

/* By its driver or an alias. NULL if there is none. */
const struct gpu_backend *gpu_backend_named(const char *text, size_t length);

/* Never NULL. */
const struct gpu_backend *gpu_backend_of(const struct gpu *gpu);

/* For the user: how far priorities hold, or why there are none. */
const char *gpu_priority_note(const struct gpu_backend *backend);

/* The back end's find_hidden_work(), for any driver. */
const char *gpu_find_hidden_work(const struct gpu_roots *roots, const struct gpu *gpu, pid_t pid);

/* Whether a character device leads to any GPU, and whether to this one. */
bool gpu_is_node(dev_t node);
bool gpu_has_node(const struct gpu *gpu, dev_t node);

/* Whether it is the GPU's cardN, the only kind of node that can be master. */
bool gpu_has_card_node(const struct gpu *gpu, dev_t node);
