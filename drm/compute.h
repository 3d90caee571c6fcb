/* What it takes to compute on each driver's GPUs: which OpenCL runtime, which nodes, and within what time. */
#pragma once

#include "drm/kfd.h"

#define MESA_PACKAGE "mesa-opencl-icd"

/* One runtime serves both of Intel's drivers. */
#define INTEL_COMPUTE                                                                                        \
	.runtime = "@(*igdrcl*|intel.icd *)", .package = "intel-opencl-icd", .rusticl_driver = "iris",       \
	.hiders = { "ZE_AFFINITY_MASK" },                                                                    \
	.advice =                                                                                            \
		"Intel's runtime may be too old for the chip; Intel publishes newer releases than distributions have."

struct gpu_compute {
	unsigned pci_vendor;	      /* set for the driver that such a GPU would normally have */
	bool ignores_render_node;     /* no runtime needs it, and opening it wakes nothing */
	const char *runtime;	      /* a pattern for the names of the vendor's own; may be NULL */
	const char *package;	      /* Debian's, with that runtime; NULL: Mesa's is the one to install */
	const char *rusticl_driver;   /* for RUSTICL_ENABLE; NULL: Mesa has none */
	const char *own_node;	      /* that the vendor's runtime opens */
	const char *second_node;      /* that it needs too */
	const char *own_node_command; /* that makes them, where udev does not */
	bool needs_same_version;      /* of that runtime and the kernel module */
	const char *modeset_option;   /* for a driver that has modesetting off by default */
	const char *const hiders[3];  /* variables with which users hide GPUs from that runtime */
	const char *advice;	      /* for when that runtime is there and still misses the GPU */
	const char *advice_command;   /* where rusticl is no way out */
	const char *hang_note;	      /* what there is to say beyond the timeouts in sysfs */
};

/* NULL if no OpenCL runtime is known for the driver. */
const struct gpu_compute *gpu_compute_of(const struct gpu *gpu);

/* For RUSTICL_ENABLE. NULL if there is no GPU of that name, or Mesa has no driver for it. */
const char *gpu_rusticl_driver(const struct gpu_roots *roots, const char *gpu_name);

/* The driver that a GPU of this vendor would normally have, or NULL. */
const char *gpu_usual_driver(unsigned pci_vendor);

/* Whether its driver only keeps it for a virtual machine. */
bool gpu_is_set_aside(const struct gpu *gpu);

/* A runtime's name is the base names of its .icd file and its library, as "pocl.icd libpocl.so.2". */
bool gpu_runtime_is_vendors(const struct gpu *gpu, const char *runtime_name);
bool gpu_runtime_is_rusticl(const char *runtime_name);

/* Whether just loading the runtime may wake the GPU. */
bool gpu_runtime_may_wake(const struct gpu *gpu, const struct kfd_state *kfd, const char *runtime_name);

/* The option that would let the kernel list its displays, if it needs one; else NULL. */
const char *gpu_missing_modeset_option(const struct gpu *gpu);

/* The module parameters that bear on hangs. */
struct gpu_hang_parameters {
	char set[128];	   /* "amdgpu.lockup_timeout=5000", if the limit has been set there */
	char harmful[128]; /* one that turns off the check for hangs, or the recovery */
	bool is_unread;	   /* some are for root alone */
};

struct gpu_hang_parameters gpu_read_hang_parameters(const struct gpu_roots *roots, const struct gpu *gpu);
