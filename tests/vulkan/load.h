/* The loads: plain Vulkan programs that print one figure a line. Each table ends with an entry that has no
 * name. */
#pragma once

#include "tests/vulkan/rig.h"

struct load {
	const char *name;
	void (*run)(struct rig *rig);
	enum shader shader;
	uint32_t version; /* 0: Vulkan 1.3 */
};

/* Ways to record commands, and ways to submit and await them. What they compute is the same in every run. */
extern const struct load recording_loads[], submitting_loads[];

/* Those that measure, or that tell what the device looks like. */
extern const struct load measuring_loads[];
