#include "cli/commands.h"
#include "cli/options.h"
#include "lib/policy/policy.h"
#include "lib/text/message.h"

static void warn(const char *rule, const char *pattern, const char *obstacle)
{
	say("in [Rule %s], Executable=%s %s", rule, pattern, obstacle);
}

int command_check_config(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "Usage: gpunice check-config [FILE]\n"
			 "Check the configuration, or FILE alone, and print it in its normal form.\n"
			 "After a mistake, print FILE:LINE: and the cause, and exit with 1.\n"
			 "Warn of each Executable= that can never match.",
		.example = "gpunice check-config && systemctl reload gpunice",
		.takes_operands = true,
	};
	const struct policy_paths paths = policy_default_paths();
	AUTO_FREE_POLICY struct policy *policy = NULL;
	struct policy_error error;

	options_read(&line, argc, argv, NULL);
	if (argc - optind > 1) {
		say("check-config takes one file; without any it checks all of the configuration");
		return EXIT_USAGE;
	}
	const char *file = argv[optind];
	if ((file ? policy_load_file(file, &policy, &error) : policy_load(&paths, &policy, &error)) < 0) {
		/* Without the program's name in front, so that an editor can jump to the line. */
		AUTO_FREE char *text = printable(error.text);

		fprintf(stderr, "%s\n", text ?: strerror(ENOMEM));
		return EXIT_FAILURE;
	}
	policy_find_obstacles(policy, warn);
	policy_print(policy, stdout);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		say("cannot write the configuration: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
