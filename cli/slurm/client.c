#include "cli/slurm/client.h"

#include "base/base.h"

char *slurm_run(const char *command)
{
	FILE *output = popen(command, "re"); /* NOLINT(cert-env33-c) */
	AUTO_FREE char *text = NULL;
	size_t size = 0;

	if (!output)
		return NULL;
	const ssize_t length = getdelim(&text, &size, '\0', output);
	if (pclose(output) != 0)
		return NULL;
	return length > 0 ? strndup(text, length - (text[length - 1] == '\n')) : strdup("");
}

/* Adds up the entries "NAME[:TYPE]:COUNT[(SOCKETS)]" of a line. Slurm writes 1024 as 1K. */
static double count_of(const char *line, const char *prefix)
{
	AUTO_FREE char *copy = strdup(line);
	double sum = 0;

	for (char *rest = copy, *entry, *unit; (entry = strsep(&rest, ",("));)
		if (strncmp(entry, prefix, strlen(prefix)) == 0) {
			const double count = (double)strtoul(strrchr(entry, ':') + 1, &unit, 10);

			sum += *unit == 'K' ? 1024 * count : count;
		}
	return sum;
}

double slurm_shards_per_gpu(const char *gres)
{
	AUTO_FREE char *copy = strdup(gres);
	double fewest = 0;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		const double gpus = count_of(line, "gpu:"), shards = count_of(line, "shard:");

		if (gpus > 0 && shards > 0 && (fewest == 0 || shards / gpus < fewest))
			fewest = shards / gpus;
	}
	return fewest;
}
