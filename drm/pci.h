/* GPUs as the PCI bus has them, with or without a driver, and the way from each to the processor. */
#pragma once

#include "drm/gpu.h"

#include <stdint.h>

#define PCI_PATH_MAX 16
#define PCI_CONFIG_SIZE 256
#define PCI_VENDOR_AMD 0x1002
#define PCI_VENDOR_INTEL 0x8086
#define PCI_VENDOR_NVIDIA 0x10de

/* 0: not known. */
struct pci_link {
	unsigned lanes, megatransfers;
};

enum pci_atomics {
	PCI_ATOMICS_UNREAD, /* that takes root, and a device that is awake */
	PCI_ATOMICS_PASS,
	PCI_ATOMICS_NOT_COMPLETED, /* by a root port */
	PCI_ATOMICS_NOT_ROUTED,	   /* by a switch's port */
	PCI_ATOMICS_BLOCKED,	   /* by a setting of a switch's upstream port */
};

struct pci_device {
	char address[GPU_NAME_SIZE];
	unsigned vendor, device;
	struct pci_link now, most;
	enum pci_atomics atomics;
};

/* From the root port down; the last is the GPU. Empty for a GPU that is not on PCI. */
struct pci_path {
	size_t count;
	struct pci_device devices[PCI_PATH_MAX];
	char slot[GPU_NAME_SIZE]; /* the firmware's name for it, if it has one */
};

/* As gpu_discover(), followed by the display devices that have no DRM node. Their driver may be empty. */
int pci_discover_gpus(const struct gpu_roots *roots, struct gpu **ret);

/* Links and atomics are left unknown for devices that sleep, unless they may be woken. */
void pci_read_path(const struct gpu_roots *roots, const struct gpu *gpu, bool may_wake, struct pci_path *ret);

/* What a bridge does with atomic operations, by the kernel's rules, from its configuration space. */
enum pci_atomics pci_config_atomics(const uint8_t *config, size_t size);

/* The index of the device that sits in the slot: the GPU, or a switch that is part of its card. */
size_t pci_path_card(const struct pci_path *path);

/* Whether the GPU is part of the processor. */
bool pci_path_is_built_in(const struct pci_path *path);

/* The first bridge that stops atomic operations, or NULL. */
const struct pci_device *pci_path_atomics_blocker(const struct pci_path *path);

/* Whether a bridge could not be read, so that there may be an obstacle all the same. */
bool pci_path_has_unread_bridge(const struct pci_path *path);
