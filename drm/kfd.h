/* amdkfd, the part of amdgpu that ROCm works through. It can refuse a GPU that amdgpu itself drives. */
#pragma once

#include "drm/pci.h"

enum kfd_need {
	KFD_NEEDS_NO_ATOMICS,
	KFD_NEEDS_ATOMICS,
	KFD_NEEDS_ATOMICS_OR_FIRMWARE, /* new enough firmware does without */
};

struct kfd_state {
	bool is_left_out; /* the GPU is amdgpu's, and the topology has no node for it */
	bool is_taken;
	bool lacks_atomics; /* it is taken, and its node says so */
	enum kfd_need need;
};

/* Wakes nothing. All is false for the GPUs of other drivers. */
struct kfd_state kfd_read_state(const struct gpu_roots *roots, const struct gpu *gpu,
				const struct pci_device *chip);

/* Whether a line of the kernel's log refuses a GPU of this kind for want of atomics. It names no address. */
bool kfd_log_refuses(const char *message, const struct pci_device *chip);
