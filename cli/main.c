#include "base/streams.h"
#include "cli/commands.h"
#include "cli/demo/trial.h"
#include "cli/slurm/hooks.h"
#include "lib/policy/own_rules.h"
#include "lib/queue/names.h"
#include "lib/text/message.h"

#include <locale.h>

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *help; /* NULL: not for users */
} commands[] = {
	{ "run", command_run, "run a program with its GPU kernels sliced and paced" },
	{ "rule", command_rule, "keep settings for one of your programs" },
	{ OWN_RULES_READER_COMMAND, command_read_own_rules, NULL },
	{ "protect", command_protect,
	  "have all your compute programs sliced, so that the desktop stays smooth" },
	{ "status", command_status, "show the GPUs, their clients and the settings that hold" },
	{ "top", command_top, "watch the GPUs and their clients, and change a share with a key" },
	{ "usage", command_usage, "show what has used the GPUs, by program, user or GPU" },
	{ "set", command_set, "change the settings of a running program" },
	{ "pause", command_pause, "hold a running program's GPU work" },
	{ "resume", command_resume, "let a paused program go on" },
	{ "incidents", command_incidents, "list and explain GPU hangs, from the journal or a pasted log" },
	{ "tune", command_tune, "find how many of a program's running tasks should share a GPU" },
	{ "submit", command_submit, "queue a job, to run when a GPU has room" },
	{ "queue", command_queue, "show the queue" },
	{ "log", command_log, "print a queued job's output" },
	{ "wait", command_wait, "wait for queued jobs" },
	{ "cancel", command_cancel, "cancel queued jobs" },
	{ "retry", command_retry, "queue again what has failed" },
	{ "clean", command_clean, "forget finished jobs, and delete their logs" },
	{ QUEUE_RUNNER_COMMAND, command_queued_job, NULL },
	{ "check-config", command_check_config, "check the rules, and print them in one normal form" },
	{ "agent", command_agent, "connect this desktop session to the service" },
	{ "doctor", command_doctor, "check this machine, and say how to fix what is wrong" },
	{ "demo", command_demo, "show what gpunice does for the frame rate" },
	{ "devices", command_devices, "list the devices" },
	{ TRIAL_JOB_COMMAND, trial_job_main, NULL },
	{ "slurm-task-prolog", slurm_task_prolog_main, NULL },
	{ "slurm-health-check", slurm_health_check_main, NULL },
};

static void print_help(FILE *out)
{
	fputs("Usage: gpunice COMMAND [OPTION]...\nShare a GPU between heavy jobs and the desktop.\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].help)
			fprintf(out, "  %-14s%s\n", commands[i].name, commands[i].help);
	fputs("\nSee gpunice help COMMAND, gpunice --version, or man gpunice.\n", out);
}

int main(int argc, char **argv)
{
	streams_fill();
	setlocale(LC_CTYPE, "");
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	const bool explains = argc > 2 && strcmp(argv[1], "help") == 0;
	char *name = argv[1 + explains], help_flag[] = "--help";

	if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (strcmp(name, "--version") == 0) {
		puts("gpunice " VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(name, commands[i].name) != 0)
			continue;
		if (!explains)
			return commands[i].run(argc - 1, argv + 1);
		if (commands[i].help)
			return commands[i].run(2, (char *[]){ name, help_flag, NULL });
	}
	say("'%s' is not a command; see gpunice --help", name);
	return EXIT_USAGE;
}
