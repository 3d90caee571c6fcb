#include "cli/commands.h"
#include "cli/options.h"
#include "lib/text/message.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>

/* A program of its own, so that no other command loads the desktop's libraries. */
#define AGENT_FILE_NAME "gpunice-agent"

int command_agent(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "Usage: gpunice agent\n"
			 "Show the service's notifications on this desktop, and tell it when you are away.\n"
			 "Desktops that systemd manages start it by themselves, as gpunice-agent.service.",
		.example = "gpunice agent &",
	};
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	char beside[PATH_MAX];

	options_read(&line, argc, argv, NULL);
	if (self && FORMAT_INTO(beside, "%s/" AGENT_FILE_NAME, dirname(self)))
		execl(beside, AGENT_FILE_NAME, NULL);
	execl(LAYER_DIRECTORY "/" AGENT_FILE_NAME, AGENT_FILE_NAME, NULL);
	say("cannot run " LAYER_DIRECTORY "/" AGENT_FILE_NAME ": %s", strerror(errno));
	return EXIT_FAILURE;
}
