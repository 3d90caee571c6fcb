#include "cli/commands.h"
#include "cli/options.h"
#include "cli/run/environment.h"
#include "lib/text/message.h"

int command_agent(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "Usage: gpunice agent\n"
			 "Show the service's notifications on this desktop, and tell it when you are away.\n"
			 "Desktops that systemd manages start it by themselves, as gpunice-agent.service.",
		.example = "gpunice agent &",
	};

	options_read(&line, argc, argv, NULL);
	AUTO_FREE char *path = environment_find_file(AGENT_FILE_NAME);
	if (path && execl(path, AGENT_FILE_NAME, NULL) < 0)
		say("cannot run %s: %s", path, strerror(errno));
	return EXIT_FAILURE;
}
