#include "cli/commands.h"
#include "cli/options.h"
#include "cli/run/rules.h"
#include "cli/slurm/sbatch.h"
#include "lib/queue/client.h"
#include "lib/queue/submission.h"
#include "lib/text/message.h"

#include <locale.h>
#include <sys/stat.h>

static void append_list(sd_bus_message *call, char *const *list)
{
	sd_bus_message_open_container(call, 'a', "ay");
	for (; list && *list; list++)
		sd_bus_message_append_array(call, 'y', *list, strlen(*list));
	sd_bus_message_close_container(call);
}

static sd_bus_message *make_call(sd_bus *bus, const struct submission *submission)
{
	sd_bus_message *call = queue_new_call(bus, "Submit", "");

	append_list(call, submission->command);
	append_list(call, environ);
	sd_bus_message_append_array(call, 'y', submission->directory, strlen(submission->directory));
	sd_bus_message_append(call, "u", submission->umask);
	append_settings(call, &submission->settings);
	sd_bus_message_open_container(call, 'a', "{ss}");
	for (enum submit_option i = 0; i < SUBMIT_OPTION_COUNT; i++) {
		/* The bus takes only UTF-8. The other options have been found to be ASCII. */
		const char *text = submission->options[i];
		const bool is_free = i == SUBMIT_NAME || i == SUBMIT_DEVICE || i == SUBMIT_PROGRAM;
		AUTO_FREE char *shown = text && is_free ? printable(text) : NULL;

		if (text)
			sd_bus_message_append(call, "{ss}", submit_option_keys[i], shown ?: text);
	}
	sd_bus_message_close_container(call);
	return call;
}

/* A job that it comes after may be the one that builds it. */
static bool can_be_run(const struct run_job *job, const struct submission *submission)
{
	const char *path = job->request.executable;
	struct stat status;

	errno = ENOENT;
	if (strchr(path, '/') && access(path, X_OK) == 0 && stat(path, &status) == 0) {
		if (S_ISREG(status.st_mode))
			return true;
		errno = EISDIR;
	}
	if (submission->after_count > 0 && errno == ENOENT)
		return true;
	say("cannot run '%s': %s", job->command[0],
	    strchr(path, '/') ? strerror(errno) : "no such command is in PATH");
	return false;
}

static int send_submission(const struct submission *submission, bool waits)
{
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	int64_t id = 0;

	setlocale(LC_CTYPE, "C.UTF-8");
	const int status = service_connect(&bus)
				   ?: queue_call(make_call(bus, submission), "cannot submit the job", &reply);
	if (status != EXIT_SUCCESS)
		return status;
	sd_bus_message_read(reply, "t", &id);
	printf("%" PRId64 "\n", id);
	fflush(stdout);
	return waits ? queue_wait(&bus, id) : EXIT_SUCCESS;
}

static int submit(struct submission *submission, bool waits, bool to_slurm)
{
	struct run_job job = { .command = submission->command, .request.flags = submission->settings };
	AUTO_FREE char *directory = getcwd(NULL, 0);

	if (!directory) {
		say("cannot tell which directory this is: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	submission->directory = directory;
	if (to_slurm)
		return sbatch_submit(submission, waits) == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	if (!rules_resolve(&job) || !can_be_run(&job, submission))
		return EXIT_USAGE;
	submission->umask = umask(0);
	umask(submission->umask);
	submission->options[SUBMIT_PROGRAM] = job.request.executable;
	const struct value_text hours = setting_format(SETTING_HOURS, job.settings.values[SETTING_HOURS]);
	submission->options[SUBMIT_RULE_HOURS] = job.settings.values[SETTING_HOURS] ? hours.text : NULL;
	return send_submission(submission, waits);
}

int command_submit(int argc, char **argv)
{
	struct submission submission = submission_default();
	const char **texts = submission.options, *waits = NULL, *slurm = NULL;
	/* In the order of enum submit_option. */
	const struct own_option own_options[] = {
		{ "name", "NAME", "a name for gpunice queue to show", &texts[SUBMIT_NAME] },
		{ "gpu-fraction", "F", "the part of a GPU to set aside, as 0.5 or 1/3, or auto (1)",
		  &texts[SUBMIT_GPU_FRACTION] },
		{ "device", "GPU,...",
		  "the GPUs that it may go to, by name or number in gpunice status, or all",
		  &texts[SUBMIT_DEVICE] },
		{ "array", "PARTS", "run it once for each number, as in 1-100; see $GPUNICE_PART",
		  &texts[SUBMIT_ARRAY] },
		{ "after", "ID,...", "start only when those jobs have succeeded", &texts[SUBMIT_AFTER] },
		{ "retries", "N", "how often to start it again if it fails (0)", &texts[SUBMIT_RETRIES] },
		{ "gpus", "N", "how many GPUs it needs at once; see $GPUNICE_GPU (1)", &texts[SUBMIT_GPUS] },
		{ "time", "TIME", "end it as failed when it has run for this long", &texts[SUBMIT_TIME] },
		{ "wait", NULL, "wait for it, and exit with its status", &waits },
		{ "slurm", NULL, "hand it to sbatch instead", &slurm },
		{ 0 },
	};
	const struct command_line line = {
		.usage = "Usage: gpunice submit [OPTION]... [--] COMMAND [ARGUMENT]...\n"
			 "Queue COMMAND, to run with this directory and environment when a GPU has room.\n"
			 "It prints the job's id.",
		.example =
			"gpunice submit --gpu-fraction 0.5 --array 1-100 -- sh -c './render $GPUNICE_PART'",
		.settings_taken = ALL_SETTINGS,
		.own_options = own_options,
		.takes_command = true,
	};

	submission.settings = request_no_flags();
	options_read(&line, argc, argv, &submission.settings);
	for (enum submit_option i = 0; i < SUBMIT_PROGRAM; i++) {
		const char *cause = texts[i] ? submission_set(&submission, i, texts[i]) : NULL;

		if (cause) {
			say("--%s '%.200s' %s", own_options[i].flag, texts[i], cause);
			return EXIT_USAGE;
		}
	}
	if (optind == argc) {
		say("the command to run is missing; write it last, as in: gpunice submit -- ./program");
		return EXIT_USAGE;
	}
	submission.command = argv + optind;
	return submit(&submission, waits, slurm);
}
