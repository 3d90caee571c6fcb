#include "cli/commands.h"
#include "cli/doctor/gather.h"
#include "cli/doctor/judge.h"
#include "cli/options.h"
#include "lib/text/message.h"

#include <sys/ioctl.h>

#define LONGEST_TIMEOUT_NS (3600 * NS_PER_S)

static void print_json(json_object *findings)
{
	AUTO_PUT_JSON json_object *report = json_object_new_object();

	json_put_text(report, "version", VERSION);
	json_put(report, "broken", json_object_new_boolean(findings_count(findings, SEVERITY_BROKEN) > 0));
	json_put(report, "findings", json_object_get(findings));
	json_print(report, stdout);
}

static int examine(struct facts *facts, bool as_json)
{
	const int error = facts_gather(facts);
	AUTO_PUT_JSON json_object *findings = error ? NULL : judge(facts);
	struct winsize terminal = { 0 };

	if (!findings) {
		say("cannot examine the machine: %s", strerror(error ? -error : ENOMEM));
		return EXIT_FAILURE;
	}
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	if (as_json)
		print_json(findings);
	else
		findings_print(findings, terminal.ws_col, stdout);
	return findings_count(findings, SEVERITY_BROKEN) > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_doctor(int argc, char **argv)
{
	const char *as_json = NULL, *wake = NULL, *timeout = "10s";
	const struct own_option own_options[] = {
		{ "json", NULL, "print JSON", &as_json },
		{ "wake", NULL, "check sleeping GPUs too, which wakes them", &wake },
		{ "timeout", "TIME", "how long a runtime may take to list its devices (10s)", &timeout },
		{ 0 },
	};
	const struct command_line line = {
		.usage = "Usage: gpunice doctor [OPTION]...\n"
			 "Check the GPUs, OpenCL, Vulkan, the layer and the service, and say how to fix\n"
			 "what is wrong. The exit status is 1 if something is broken.",
		.example = "gpunice doctor",
		.own_options = own_options,
	};

	options_read(&line, argc, argv, NULL);
	__attribute__((cleanup(facts_clear))) struct facts facts = { .may_wake = wake };
	const char *cause = parse_duration(timeout, &facts.timeout_ns);
	if (cause || facts.timeout_ns <= 0 || facts.timeout_ns > LONGEST_TIMEOUT_NS) {
		say("--timeout '%s' %s", timeout, cause ?: "must be more than 0, and 1h at most");
		return EXIT_USAGE;
	}
	return examine(&facts, as_json);
}
