/* Records parts of a log into a command buffer of the layer's. */
#pragma once

#include "kernels/vulkan/log.h"

/* The commands whose state is live at one place in a log. It starts as all zeroes, and only moves on. */
struct replay {
	const struct command *place;
	const struct command **live;
	size_t live_count;
};

/* Records the state that is live at `place`. False if memory ran out. */
bool replay_state(struct replay *replay, const struct log *log, const struct command *place,
		  VkCommandBuffer buffer);

/* From `first` up to `end`, which is left out; NULL is the log's end. */
void replay_commands(const struct log *log, const struct command *first, const struct command *end,
		     VkCommandBuffer buffer);

/* A run of a dispatch's groups, in ascending order, as at most five boxes. */
void replay_groups(const struct device *device, const struct step *step, uint64_t first, uint64_t count,
		   VkCommandBuffer buffer);

/* Makes it all zeroes again. */
void replay_reset(struct replay *replay);
