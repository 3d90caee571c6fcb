#include "kernels/control/handover.h"
#include "kernels/control/turn_table.h"
#include "lib/process/cgroup.h"
#include "service/jobs/job.h"
#include "service/jobs/log.h"
#include "service/jobs/user_rules.h"
#include "service/queue/queue.h"
#include "service/usage/usage.h"
#include "service/watchdog/watchdog.h"
#include "service/yield/yielding.h"

#include <locale.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: gpuniced [--release]\n"
	"Apply gpunice's rules to all GPU clients. Start it with: systemctl enable --now gpunice\n\n"
	"  --release    undo what a service that is no longer running has changed, and exit\n"
	"  --version    show the version\n";

static int on_hangup(sd_event_source *source, const struct signalfd_siginfo *info, void *manager)
{
	(void)source, (void)info;
	manager_reload(manager);
	return 0;
}

static int start_loop(struct manager *manager)
{
	sigset_t signals;
	int error;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if ((error = sd_event_default(&manager->event)) < 0 ||
	    (error = sd_event_add_signal(manager->event, NULL, SIGTERM, NULL, NULL)) < 0 ||
	    (error = sd_event_add_signal(manager->event, NULL, SIGINT, NULL, NULL)) < 0 ||
	    (error = sd_event_add_signal(manager->event, NULL, SIGHUP, on_hangup, manager)) < 0)
		return error;
	manager->heartbeat = timer_make(manager->event, jobs_beat, manager);
	return sd_event_set_watchdog(manager->event, true);
}

/* A mistake in /etc must not cost the desktop its protection at the next boot. */
static int load_first_policy(struct manager *manager)
{
	manager_reload(manager);
	return manager->policy ? 0 : -ENOMEM;
}

static int serve(const char *dmem_root)
{
	const struct hooks hooks[FEATURE_COUNT] = {
		[FEATURE_WATCHDOG] = watchdog_hooks,
		[FEATURE_YIELD] = yielding_hooks,
		[FEATURE_USAGE] = usage_hooks,
		[FEATURE_QUEUE] = queue_hooks,
	};
	/* The name on the bus comes before any change, as it keeps a second service from starting. */
	static const struct {
		int (*start)(struct manager *manager);
		const char *what;
	} parts[] = {
		{ start_loop, "start the event loop" },
		{ load_first_policy, "load the rules" },
		{ user_rules_start, "prepare for users' own rules" },
		{ bus_start, "take the name org.gpunice.Manager1 on the system bus" },
		{ scopes_start, "listen to systemd" },
		{ discovery_start, "watch the GPUs' nodes" },
		{ watchdog_start, "follow the kernel's log" },
		{ yielding_start, "watch the seats" },
		{ usage_start, "start the history" },
		{ devices_start, "watch for GPUs" },
		{ queue_start, "start the queue" },
		{ listener_start, "listen on " SERVICE_SOCKET },
	};
	static struct manager *manager;
	struct device *device;

	if (!(manager = OBJECT_NEW(hooks, PART_OF_MANAGER, struct manager)))
		return EXIT_FAILURE;
	memcpy(manager->hooks, hooks, sizeof(hooks));
	manager->dmem_root = dmem_root;
	/* The kernel would fill the holes that a crowd leaves in the heap, to make huge pages. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	mkdir(SERVICE_DIRECTORY, 0755);
	manager->turn_table = turn_table_create();
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const int error = parts[i].start(manager);

		if (error < 0) {
			log_event(LOG_ERR, "failed", NO_SUBJECT, "Cannot %s: %s", parts[i].what,
				  strerror(-error));
			return EXIT_FAILURE;
		}
	}
	sd_notify(false, "READY=1");
	const int result = sd_event_loop(manager->event);
	sd_notify(false, "STOPPING=1");

	/* A helper that is left running could set a priority after its undoing. */
	LIST_FOREACH (device, &manager->devices, link)
		helper_close(&device->helper);
	helper_close(&manager->discovery.helper);
	release_everything(manager->dmem_root);
	queue_stop(manager);
	usage_stop(manager);
	if (result != 0)
		log_event(LOG_ERR, "failed", NO_SUBJECT, "Stopping: %s",
			  result < 0 ? strerror(-result) : "the system bus is gone");
	return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	const char *dmem_root = getenv("GPUNICE_DMEM_ROOT") ?: CGROUP_ROOT;
	const char *flag = argc == 2 ? argv[1] : "";

	/* The journal and the bus take UTF-8, whatever the system's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	if (strcmp(flag, "--help") == 0 || strcmp(flag, "--version") == 0) {
		fputs(strcmp(flag, "--help") == 0 ? usage : "gpuniced " VERSION "\n", stdout);
		return EXIT_SUCCESS;
	}
	if (argc > 1 && strcmp(flag, "--release") != 0) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	if (geteuid() != 0) {
		log_event(LOG_ERR, "failed", NO_SUBJECT, "the service needs root; gpunice run does not");
		return EXIT_FAILURE;
	}
	if (argc == 1)
		return serve(dmem_root);
	release_everything(dmem_root);
	return EXIT_SUCCESS;
}
