/* A chip's generation, from its PCI id, and what that means for OpenCL. */
#pragma once

#include "drm/pci.h"

#include <stdbool.h>

enum gpu_support {
	GPU_SUPPORT_CURRENT, /* by the vendor's present runtime */
	GPU_SUPPORT_LEGACY,  /* by a branch of it for old chips */
	GPU_SUPPORT_MESA,    /* by rusticl alone */
	GPU_SUPPORT_NONE,
};

/* Packages have Debian's names. */
struct gpu_generation {
	const char *name; /* "Gen9"; NULL: the chip is not known, and taken for a current one */
	enum gpu_support support;
	const char *legacy_package; /* with that branch's runtime */
	const char *driver;	    /* if it is not the vendor's usual one */
	const char *driver_package; /* with the only branch of the kernel driver that takes it */
};

/* Never NULL. */
const struct gpu_generation *gpu_generation_of(const struct pci_device *chip);

/* Whether the runtime, by its name as in drm/compute.h, is a branch that can serve only old chips. */
bool gpu_runtime_is_legacy(const char *runtime_name);

/* NULL for another vendor. */
const char *gpu_firmware_package(unsigned pci_vendor);

/* The stand-in through which WSL 2 reaches a GPU of Windows. */
bool gpu_is_wsl(const struct pci_device *chip);
