#include "kernels/vulkan/replay.h"

/* The order is kept, since one command may replace a part of another's state. */
static bool make_live(struct replay *replay, const struct command *command)
{
	size_t kept = 0;

	for (size_t i = 0; i < replay->live_count; i++)
		if (replay->live[i]->state_key != command->state_key)
			replay->live[kept++] = replay->live[i];
	if (kept == replay->live_count) {
		const struct command **larger = reallocarray(replay->live, kept + 1, sizeof(*larger));

		if (!larger)
			return false;
		replay->live = larger;
		replay->live_count++;
	}
	replay->live[kept] = command;
	return true;
}

bool replay_state(struct replay *replay, const struct log *log, const struct command *place,
		  VkCommandBuffer buffer)
{
	for (const struct command *command = replay->place ?: log->commands; command != place;
	     command = command->next)
		if (command->state_key && !make_live(replay, command))
			return false;
	replay->place = place;
	for (size_t i = 0; i < replay->live_count; i++)
		replay->live[i]->replay(replay->live[i], log->device, buffer);
	return true;
}

void replay_commands(const struct log *log, const struct command *first, const struct command *end,
		     VkCommandBuffer buffer)
{
	for (const struct command *command = first; command != end; command = command->next)
		command->replay(command, log->device, buffer);
}

void replay_groups(const struct device *device, const struct step *step, uint64_t first, uint64_t count,
		   VkCommandBuffer buffer)
{
	const uint64_t row = step->groups[0], plane = row * step->groups[1];

	while (count > 0) {
		const uint32_t x = first % row, y = first % plane / row, z = first / plane;
		const uint64_t width = MIN(row - x, count);
		const uint64_t height = width < row ? 1 : MIN(step->groups[1] - y, count / row);
		const uint64_t depth = width * height < plane ? 1 : count / plane;

		device->CmdDispatchBase(buffer, step->base[0] + x, step->base[1] + y, step->base[2] + z,
					width, height, depth);
		first += width * height * depth;
		count -= width * height * depth;
	}
}

void replay_reset(struct replay *replay)
{
	free(replay->live);
	*replay = (struct replay){ 0 };
}
