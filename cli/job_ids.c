#include "cli/job_ids.h"

#include "cli/commands.h"
#include "lib/queue/ranges.h"
#include "lib/queue/submission.h"
#include "lib/text/message.h"

#include <getopt.h>

int queue_read_arguments(const struct command_line *line, int argc, char **argv, struct id_list *ret)
{
	*ret = (struct id_list){ .ids = calloc(argc, sizeof(*ret->ids)) };
	while (ret->ids) {
		const enum options_result result = options_read(line, argc, argv, NULL);

		if (result != OPTIONS_READ)
			return result == OPTIONS_HELP_SHOWN ? EXIT_SUCCESS : EXIT_USAGE;
		do {
			if (optind == argc)
				return -1;
			const char *cause = parse_job_id(argv[optind], &ret->ids[ret->count++]);
			if (cause) {
				say("'%s' %s", argv[optind], cause);
				return EXIT_USAGE;
			}
		} while (++optind == argc || strncmp(argv[optind], "--", 2) != 0);
	}
	return EXIT_FAILURE;
}

bool queue_parts_are_valid(const char *parts)
{
	const char *cause = parts ? ranges_check(parts) : NULL;

	if (cause)
		say("--parts '%s' %s", parts, cause);
	return !cause;
}
