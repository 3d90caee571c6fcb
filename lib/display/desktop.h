/* The machine's displays, and which refresh rate each GPU has to keep up with. */
#pragma once

#include "drm/display.h"
#include "kernels/control/page.h"

#define DESKTOP_GPUS 24
#define ASSUMED_HZ 60

/* Starts as all zeroes, which is that nothing is known. */
struct desktop {
	unsigned session_hz; /* of the fastest mode that is set, or 0 */
	size_t gpu_count;
	struct desktop_gpu {
		char name[GPU_NAME_SIZE];
		struct gpu_display display;
		bool may_render; /* a program that is no job has it open, as with hybrid graphics */
	} gpus[DESKTOP_GPUS];
};

struct refresh {
	enum slice_source source;
	unsigned hz; /* 0: there is no display */
};

/* Fills in the names and displays. It can block, as gpu_read_display(). */
void desktop_read(struct desktop *desktop, const struct gpu *gpus, size_t count);

/* Whether a GPU has no display of its own while there is one elsewhere, so that may_render matters. */
bool desktop_is_hybrid(const struct desktop *desktop, const struct desktop_gpu *gpu);

/* Pure. The address is as on the page; an empty one, which could be any GPU, gets the fastest. */
struct refresh desktop_refresh(const struct desktop *desktop, const char *address);
