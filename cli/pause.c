/* gpunice pause and resume, for programs, queued jobs and GPUs. */
#include "cli/change.h"
#include "cli/commands.h"
#include "lib/queue/client.h"
#include "lib/queue/submission.h"
#include "lib/text/message.h"

static bool is_gpu_client(const json_object *status, int64_t pid)
{
	const struct change change = { .pids = { pid }, .count = 1 };
	const json_object *jobs = json_object_object_get(status, "jobs");

	for (size_t i = 0; i < json_length(jobs); i++)
		if (change_concerns(&change, json_object_array_get_idx(jobs, i)))
			return true;
	return false;
}

/* A bare number may be a pid or the id of a queued job. */
static int hold_number(sd_bus *bus, struct change *change, int64_t number)
{
	AUTO_PUT_JSON json_object *status = NULL, *job = queue_peek(bus, number, NULL);
	const int exit_status = service_describe(bus, &status);

	if (exit_status != EXIT_SUCCESS)
		return exit_status;
	if (!is_gpu_client(status, number)) {
		if (job)
			return queue_control(bus, change->method, number, NULL);
		say("%" PRId64 " is no GPU client and no queued job; see gpunice status and gpunice queue",
		    number);
		return EXIT_FAILURE;
	}
	if (!job || queue_job_has_ended(job) || (getuid() != 0 && json_get_number(job, "uid") != getuid()))
		return change_programs(bus, change, change->target);
	say("%" PRId64 " is both a queued job and a process; say which with --job or --pid", number);
	return EXIT_USAGE;
}

static int hold(struct command_line line, int argc, char **argv, struct change *change)
{
	struct flags *flags = &change->flags;
	const struct own_option own_options[] = {
		{ "pid", "PID", "a process, where the number alone could mean either", &flags->pid },
		{ "job", "ID", "a queued job, likewise", &flags->job },
		{ "queue", NULL, "all your queued jobs, later ones too; for root, everyone's",
		  &flags->queue },
		{ "device", "GPU", "a GPU by its name in gpunice status, or its place there from 0",
		  &flags->device },
		{ 0 },
	};
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	int64_t id = 0;

	line.own_options = own_options;
	line.takes_operands = true;
	change_read_arguments(&line, argc, argv, change);
	const char *number = flags->job ?: flags->pid;
	if (number && parse_job_id(number, &id)) {
		say("%s '%s' is not a number above 0", flags->job ? "--job" : "--pid", number);
		return EXIT_USAGE;
	}
	if (flags->device)
		return pause_device(flags->device, strcmp(change->method, "Pause") == 0);
	if (service_connect(&bus) != EXIT_SUCCESS)
		return EXIT_NO_SERVICE;
	if (flags->queue)
		return queue_set_paused(bus, strcmp(change->method, "Pause") == 0);
	if (flags->job)
		return queue_control(bus, change->method, id, NULL);
	if (flags->pid || parse_job_id(change->target, &id))
		return change_programs(bus, change, flags->pid ?: change->target);
	return hold_number(bus, change, id);
}

int command_pause(int argc, char **argv)
{
	struct change change = { .verb = "pause", .method = "Pause", .settings = settings_default() };
	const struct command_line line = {
		.usage =
			"Usage: gpunice pause PID|NAME|ID\n"
			"       gpunice pause --queue\n"
			"       gpunice pause --device GPU\n"
			"Hold a running program's GPU work until gpunice resume, or until the service stops.\n"
			"A queued job is held if it runs, and else is not started. A GPU is drained: it gets no\n"
			"new queued job.",
		.example = "gpunice pause hashcat",
	};

	return hold(line, argc, argv, &change);
}

int command_resume(int argc, char **argv)
{
	struct change change = { .verb = "resume", .method = "Resume", .settings = settings_default() };
	const struct command_line line = {
		.usage =
			"Usage: gpunice resume PID|NAME|ID\n"
			"       gpunice resume --queue\n"
			"       gpunice resume --device GPU\n"
			"Let a paused program or queued job go on, or give work again to a GPU that is drained\n"
			"or that the watchdog gave up on.",
		.example = "gpunice resume hashcat",
	};

	return hold(line, argc, argv, &change);
}
