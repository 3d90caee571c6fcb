/* Runs jobs on the test driver, one after the other, and prints what they took as JSON. */
#include "base/base.h"
#include "tests/vm/simgpu/runtime.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libdrm/i915_drm.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

static const char usage[] =
	"Usage: simgpu-client [OPTION...] NODE\n"
	"  --length MS    each job's length (20)\n"
	"  --jobs N       stop after N jobs (1, unless --seconds is given)\n"
	"  --seconds N    stop after N seconds\n"
	"  --depth N      keep N jobs in flight (1)\n"
	"  --priority N   -1023 to 1023; above 0 needs CAP_SYS_NICE\n"
	"  --fault KIND   how each job ends: none, hang, failed-reset, wedge, silent or deaf\n"
	"  --renew        at the end, wait for SIGUSR1 and return to normal, as a new context is\n"
	"  --stay         keep the device open at the end, also after a failed job\n";

struct plan {
	struct simgpu_submit job;
	long jobs, seconds, priority;
	uint32_t depth;
	bool stay, renew;
	const char *node;
};

static long parse_number(const char *text, long lowest, long highest)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < lowest || number > highest)
		errx(2, "\"%s\" is not a number from %ld to %ld", text, lowest, highest);
	return number;
}

static enum simgpu_fault parse_fault(const char *text)
{
	static const char *const names[SIMGPU_FAULT_COUNT] = SIMGPU_FAULT_NAMES;

	for (enum simgpu_fault fault = 0; fault < SIMGPU_FAULT_COUNT; fault++)
		if (strcmp(text, names[fault]) == 0)
			return fault;
	errx(2, "there is no fault \"%s\"\n%s", text, usage);
}

static struct plan parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "length", required_argument, NULL, 'l' },
		{ "jobs", required_argument, NULL, 'j' },
		{ "seconds", required_argument, NULL, 's' },
		{ "priority", required_argument, NULL, 'p' },
		{ "fault", required_argument, NULL, 'f' },
		{ "renew", no_argument, NULL, 'r' },
		{ "stay", no_argument, NULL, 'S' },
		{ "depth", required_argument, NULL, 'd' },
		{ 0 },
	};
	struct plan plan = { .job.length_us = 20000, .depth = 1 };

	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		switch (option) {
		case 'l':
			plan.job.length_us = parse_number(optarg, 0, UINT32_MAX / 1000) * 1000;
			break;
		case 'j':
			plan.jobs = parse_number(optarg, 1, INT_MAX);
			break;
		case 's':
			plan.seconds = parse_number(optarg, 1, INT_MAX);
			break;
		case 'd':
			plan.depth = parse_number(optarg, 1, SIMGPU_DEPTH_MAX);
			break;
		case 'p':
			plan.priority = parse_number(optarg, -1023, 1023);
			break;
		case 'f':
			plan.job.fault = parse_fault(optarg);
			break;
		case 'r':
			plan.renew = true;
			break;
		case 'S':
			plan.stay = true;
			break;
		default:
			errx(2, "%s", usage);
		}
	}
	if (optind != argc - 1)
		errx(2, "%s", usage);
	if (!plan.jobs)
		plan.jobs = plan.seconds ? LONG_MAX : 1;
	plan.node = argv[optind];
	return plan;
}

static void renew_on_signal(int fd)
{
	const struct drm_i915_gem_context_param normal = { .param = I915_CONTEXT_PARAM_PRIORITY };
	sigset_t signals;
	int signal;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (sigwait(&signals, &signal) != 0 || ioctl(fd, DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM, &normal) < 0)
		err(1, "cannot renew the context");
	warnx("renewed");
}

int main(int argc, char **argv)
{
	const struct plan plan = parse_arguments(argc, argv);
	const struct drm_i915_gem_context_param priority = {
		.param = I915_CONTEXT_PARAM_PRIORITY,
		.value = plan.priority,
	};
	AUTO_CLOSE int fd = open(plan.node, O_RDWR | O_CLOEXEC);
	int64_t elapsed_ns = 0, longest_ns = 0, longest_submit_ns = 0;
	long done = 0;
	int status = 0;

	if (fd < 0)
		err(1, "cannot open %s", plan.node);
	if (plan.priority && ioctl(fd, DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM, &priority) < 0)
		err(1, "cannot set the priority");
	runtime_start(fd);

	for (const int64_t start_ns = now_ns(); done < plan.jobs; done++) {
		const int64_t before_ns = elapsed_ns;

		if (plan.seconds && elapsed_ns >= plan.seconds * NS_PER_S)
			break;
		const bool submitted = runtime_submit(fd, &plan.job);
		longest_submit_ns = MAX(longest_submit_ns, now_ns() - start_ns - before_ns);
		if (!submitted || ioctl(fd, DRM_IOCTL_SIMGPU_WAIT_FOR_ROOM, &plan.depth) < 0) {
			warn("job %ld failed", done + 1);
			status = 1;
			break;
		}
		elapsed_ns = now_ns() - start_ns;
		longest_ns = MAX(longest_ns, elapsed_ns - before_ns);
	}
	printf("{\"jobs\": %ld, \"elapsed_ms\": %.1f, \"mean_ms\": %.1f, \"longest_ms\": %.1f, "
	       "\"longest_submit_ms\": %.1f}\n",
	       done, (double)elapsed_ns / NS_PER_MS, (double)elapsed_ns / NS_PER_MS / (double)MAX(done, 1),
	       (double)longest_ns / NS_PER_MS, (double)longest_submit_ns / NS_PER_MS);
	fflush(stdout);
	if (plan.renew)
		renew_on_signal(fd);
	if (plan.stay)
		pause();
	return status;
}
