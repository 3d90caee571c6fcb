/* What the kernel's log gives as the reason why a GPU cannot be used. */
#pragma once

#include "drm/pci.h"

#include <stdbool.h>

/* A later one explains more, and takes the place of an earlier one. */
enum gpu_obstacle_kind {
	OBSTACLE_NONE,
	OBSTACLE_UNSIGNED_MODULE,
	OBSTACLE_NO_ROCM, /* amdkfd does not know the chip */
	OBSTACLE_START_FAILED,
	OBSTACLE_DIED,
	OBSTACLE_NO_FIRMWARE,
	OBSTACLE_BOOT_OPTION,
	OBSTACLE_NO_POWER,
	OBSTACLE_NO_ADDRESS_SPACE,
	OBSTACLE_DRIVER_TOO_OLD,
	OBSTACLE_DRIVER_TOO_NEW,
	OBSTACLE_NEEDS_CLOSED_MODULE,
	OBSTACLE_NEEDS_OPEN_MODULE,
	OBSTACLE_VERSION_MISMATCH,
	OBSTACLE_COUNT,
};

/* Begins as all zeros. */
struct gpu_obstacle {
	enum gpu_obstacle_kind kind;
	char line[300];
};

/* Takes the messages of a boot in order, each as one line. `driver` is the GPU's, or the one it should have.
 */
void gpu_obstacle_note(struct gpu_obstacle *obstacle, const char *message, const struct gpu *gpu,
		       const struct pci_device *chip, const char *driver);
