/* What the kernel's log gives as the reason why a GPU cannot be used. */
#pragma once

#include "drm/pci.h"

#include <stdbool.h>

/* A later one explains more, and takes the place of an earlier one. */
enum gpu_probe_error_kind {
	PROBE_ERROR_NONE,
	PROBE_ERROR_UNSIGNED_MODULE,
	PROBE_ERROR_NO_ROCM, /* amdkfd does not know the chip */
	PROBE_ERROR_START_FAILED,
	PROBE_ERROR_DIED,
	PROBE_ERROR_NO_FIRMWARE,
	PROBE_ERROR_BOOT_OPTION,
	PROBE_ERROR_NO_POWER,
	PROBE_ERROR_NO_ADDRESS_SPACE,
	PROBE_ERROR_DRIVER_TOO_OLD,
	PROBE_ERROR_DRIVER_TOO_NEW,
	PROBE_ERROR_NEEDS_CLOSED_MODULE,
	PROBE_ERROR_NEEDS_OPEN_MODULE,
	PROBE_ERROR_VERSION_MISMATCH,
	PROBE_ERROR_COUNT,
};

/* Begins as all zeros. */
struct gpu_probe_error {
	enum gpu_probe_error_kind kind;
	char line[300];
};

/* Takes the messages of a boot in order, each as one line. `driver` is the GPU's, or the one it should have.
 */
void gpu_probe_error_note(struct gpu_probe_error *error, const char *message, const struct gpu *gpu,
			  const struct pci_device *chip, const char *driver);
