#include "cli/job_ids.h"

#include "lib/queue/ranges.h"
#include "lib/queue/submission.h"
#include "lib/text/message.h"

int64_t *job_ids_read(struct command_line line, int argc, char **argv)
{
	line.takes_operands = true;
	options_read(&line, argc, argv, NULL);

	int64_t *ids = calloc(argc, sizeof(*ids));
	if (!ids)
		exit(EXIT_FAILURE);
	for (int i = optind; i < argc; i++) {
		const char *cause = parse_job_id(argv[i], &ids[i - optind]);

		if (cause) {
			say("'%s' %s", argv[i], cause);
			free(ids);
			exit(EXIT_USAGE);
		}
	}
	return ids;
}

bool job_parts_are_valid(const char *parts)
{
	const char *cause = parts ? ranges_check(parts) : NULL;

	if (cause)
		say("--parts '%s' %s", parts, cause);
	return !cause;
}
