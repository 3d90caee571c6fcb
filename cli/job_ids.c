#include "cli/job_ids.h"

#include "cli/commands.h"
#include "lib/queue/ranges.h"
#include "lib/queue/submission.h"
#include "lib/text/message.h"

#include <getopt.h>

int queue_read_arguments(const struct command_line *line, int argc, char **argv, struct id_list *ret)
{
	options_read(line, argc, argv, NULL);
	*ret = (struct id_list){ .ids = calloc(argc, sizeof(*ret->ids)) };
	for (int i = optind; ret->ids && i < argc; i++) {
		const char *cause = parse_job_id(argv[i], &ret->ids[ret->count++]);

		if (cause) {
			say("'%s' %s", argv[i], cause);
			return EXIT_USAGE;
		}
	}
	return ret->ids ? -1 : EXIT_FAILURE;
}

bool queue_parts_are_valid(const char *parts)
{
	const char *cause = parts ? ranges_check(parts) : NULL;

	if (cause)
		say("--parts '%s' %s", parts, cause);
	return !cause;
}
