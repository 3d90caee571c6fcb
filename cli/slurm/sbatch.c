#include "cli/slurm/sbatch.h"

#include "cli/slurm/client.h"
#include "lib/queue/ranges.h"
#include "lib/text/message.h"

#include <argz.h>
#include <stdarg.h>
#include <sys/mman.h>

/*
 * The same for every job. The user's words are its arguments, so no shell ever reads them. sbatch drops an
 * argument that is a colon, so a word that starts with one gets another, which is taken off here.
 */
static const char script[] =
	"#!/bin/sh\n"
	"[ -z \"$SLURM_ARRAY_TASK_ID\" ] || export GPUNICE_PART=\"$SLURM_ARRAY_TASK_ID\"\n"
	"gpunice_retries=$1\n"
	"shift\n"
	"case \"$*\" in *::*)\n"
	"\tfor gpunice_word; do shift; set -- \"$@\" \"${gpunice_word#:}\"; done\n"
	"esac\n"
	"while [ $((gpunice_retries -= 1)) -ge 0 ]; do\n"
	"\t\"$@\" && exit\n"
	"done\n"
	"exec \"$@\"\n";

__attribute__((format(printf, 2, 3))) static void add(FILE *list, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfprintf(list, format, arguments);
	va_end(arguments);
	fputc('\0', list);
}

/* Written anew, as sbatch takes no spaces. */
static void add_array(FILE *list, const char *text)
{
	const char *separator = "--array=";

	for (struct range range; ranges_next(&text, &range); separator = ",") {
		fprintf(list, "%s%" PRId64, separator, range.first);
		if (range.last > range.first)
			fprintf(list, "-%" PRId64 ":%" PRId64, range.last, range.step);
	}
	fputc('\0', list);
}

static void add_options(FILE *list, const struct submission *submission, const struct sbatch_facts *facts)
{
	/* Rounded down, so that as many fit as would here. 1/3 has been rounded down once already. */
	const int64_t shards =
		(int64_t)((double)(submission->fraction + 1) * facts->shards_per_gpu / SHARE_FULL);
	const int64_t memory_bytes = submission->settings.values[SETTING_MEMORY_MAX];

	add(list, "--parsable");
	add(list, "--job-name=%s", submission->options[SUBMIT_NAME] ?: basename(submission->command[0]));
	if (submission->directory)
		add(list, "--chdir=%s", submission->directory);
	if (submission->fraction < SHARE_FULL)
		add(list, "--gres=shard:%" PRId64, MAX(shards, 1));
	else
		add(list, "--gres=gpu:%" PRId64, submission->gpu_count);
	/* In whole minutes, as Slurm keeps it. */
	if (submission->time_limit_ns > 0)
		add(list, "--time=%" PRId64, (submission->time_limit_ns - 1) / (60 * NS_PER_S) + 1);
	if (memory_bytes > 0)
		add(list, "--mem=%" PRId64 "M", memory_bytes >> 20);
	if (submission->options[SUBMIT_ARRAY])
		add_array(list, submission->options[SUBMIT_ARRAY]);
	for (size_t i = 0; i < submission->after_count; i++)
		fprintf(list, "%s:%" PRId64, i == 0 ? "--dependency=afterok" : "", submission->after[i]);
	if (submission->after_count > 0) {
		fputc('\0', list);
		add(list, "--kill-on-invalid-dep=yes");
	}
	add(list, submission->retries > 0 ? "--requeue" : "--no-requeue");
	if (facts->wait)
		add(list, "--wait");
}

static void add_command(FILE *list, const struct submission *submission, const char *gpunice)
{
	add(list, "%s", gpunice);
	add(list, "run");
	/* The job's cgroup is Slurm's, so it gets the memory limit. */
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(&submission->settings, i) && i != SETTING_MEMORY_MAX)
			add(list, "--%s=%s", setting_table[i].flag,
			    setting_format(i, submission->settings.values[i]).text);
	add(list, "--");
	for (char *const *word = submission->command; *word; word++)
		add(list, "%s%s", **word == ':' ? ":" : "", *word);
}

const char *sbatch_arguments(const struct submission *submission, const struct sbatch_facts *facts,
			     char **ret, size_t *ret_size)
{
	if (submission->options[SUBMIT_DEVICE])
		return "--device does not go with --slurm, which chooses the GPU";
	if (submission->fraction == FRACTION_AUTO)
		return "--gpu-fraction auto does not go with --slurm; give a number";
	if (submission->fraction < SHARE_FULL && submission->gpu_count > 1)
		return "--gpu-fraction does not go with --gpus and --slurm, whose shards are of one GPU";
	if (submission->fraction < SHARE_FULL && facts->shards_per_gpu == 0)
		return "--gpu-fraction needs shards, and sinfo shows no node that has any";

	FILE *list = open_memstream(ret, ret_size);
	if (!list)
		return strerror(errno);
	add(list, "sbatch");
	add_options(list, submission, facts);
	add(list, "%s", facts->script);
	add(list, "%" PRId64, submission->retries);
	add_command(list, submission, facts->gpunice);
	return fclose(list) == 0 ? NULL : strerror(errno);
}

int sbatch_submit(const struct submission *submission, bool wait)
{
	const bool needs_shards = submission->fraction != FRACTION_AUTO && submission->fraction < SHARE_FULL;
	AUTO_FREE char *gres = needs_shards ? slurm_run("sinfo --noheader --exact --format=%G") : strdup("");
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL), *list = NULL;
	AUTO_CLOSE const int script_fd = memfd_create("gpunice-job", 0);
	char script_path[32];
	size_t size = 0;

	if (!gres) {
		say("cannot ask sinfo how many shards a GPU has");
		return -EIO;
	}
	snprintf(script_path, sizeof(script_path), "/proc/self/fd/%d", script_fd);
	const struct sbatch_facts facts = { self ?: "gpunice", script_path, slurm_shards_per_gpu(gres),
					    wait };
	const char *refusal = sbatch_arguments(submission, &facts, &list, &size);
	if (refusal) {
		say("%s", refusal);
		return -EINVAL;
	}

	AUTO_FREE char **argv = calloc(argz_count(list, size) + 1, sizeof(*argv));
	if (argv && dprintf(script_fd, "%s", script) > 0) {
		argz_extract(list, size, argv);
		execvp(argv[0], argv);
	}
	say("cannot run sbatch: %s", strerror(errno));
	return -EIO;
}
