/*
 * The machine's GPUs, from sysfs alone: nothing here opens a node or wakes a device.
 * All of drm/ returns negative errno, and -EAGAIN where it would have had to wake a GPU.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define GPU_NAME_SIZE 64
#define GPU_NO_NODE (-1)

struct gpu_roots {
	const char *sysfs, *proc;
};

extern const struct gpu_roots gpu_system_roots;

/* Holds no pointer, so it can be sent to another process. */
struct gpu {
	char name[GPU_NAME_SIZE]; /* "0000:03:00.0" on PCI, else the bus's name for it, as "fde60000.gpu" */
	char driver[GPU_NAME_SIZE];
	char sysfs_path[512];	      /* the device's directory */
	int card_minor, render_minor; /* N in /dev/dri/cardN and renderDN, or GPU_NO_NODE */
	bool is_pci;
	bool is_boot_display;
	unsigned char extra_render_nodes; /* of its further partitions; they follow render_minor */
};

/* Returns how many GPUs there are, in order of name. The caller frees *ret. */
int gpu_discover(const struct gpu_roots *roots, struct gpu **ret);

bool gpu_has_minor(const struct gpu *gpu, int minor);

/* False while runtime power management has it anything but active. */
bool gpu_is_awake(const struct gpu *gpu);

/* Whether a display is connected to it, or one of its outputs is on. */
bool gpu_drives_display(const struct gpu *gpu);
