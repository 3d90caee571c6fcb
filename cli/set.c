#include "cli/change.h"
#include "cli/commands.h"

int command_set(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "Usage: gpunice set PID|NAME OPTION...\n"
			 "Change the settings of a running program, until it ends.\n"
			 "One that was not sliced from its start is only paced.",
		.example = "gpunice set hashcat --share 20",
		.settings_taken = ALL_SETTINGS,
		.takes_operands = true,
		.has_no_defaults = true,
	};
	struct change change = { .verb = "change", .method = "SetSettings", .settings = settings_default() };
	AUTO_CLOSE_BUS sd_bus *bus = NULL;

	change_read_arguments(&line, argc, argv, &change);
	return service_connect(&bus) ?: change_programs(bus, &change, change.target);
}
