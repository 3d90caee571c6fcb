/* gpunice-agent, which "gpunice agent" becomes: the service's part in a desktop session. */
#include "lib/text/message.h"
#include "service/agent/notifier.h"
#include "service/agent/reporter.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <string.h>

#define AGENT_NAME "org.gpunice.Agent1"

struct agent {
	sd_event *event;
	sd_bus *session;
	struct peer service, self;
	struct notifier notifier;
	struct reporter reporter;
};

static int start_loop(struct agent *agent)
{
	int error;

	if ((error = sd_event_default(&agent->event)) < 0 ||
	    (error = sd_event_add_signal(agent->event, NULL, SIGTERM | SD_EVENT_SIGNAL_PROCMASK, NULL,
					 NULL)) < 0)
		return error;
	return sd_event_add_signal(agent->event, NULL, SIGINT | SD_EVENT_SIGNAL_PROCMASK, NULL, NULL);
}

static int join(struct agent *agent, int (*open_bus)(sd_bus **ret), sd_bus **ret)
{
	int error;

	if ((error = open_bus(ret)) < 0 ||
	    (error = sd_bus_attach_event(*ret, agent->event, SD_EVENT_PRIORITY_NORMAL)) < 0)
		return error;
	return sd_bus_set_exit_on_disconnect(*ret, true);
}

static int join_session(struct agent *agent)
{
	return join(agent, sd_bus_open_user, &agent->session);
}

static int follow_service(struct agent *agent)
{
	agent->service =
		(struct peer){ .name = BUS_NAME, .changed = reporter_tell_again, .data = &agent->reporter };

	const int error = join(agent, sd_bus_open_system, &agent->service.bus);
	return error < 0 ? error : peer_follow(&agent->service);
}

static int start_notifier(struct agent *agent)
{
	return notifier_start(&agent->notifier, &agent->service, agent->session);
}

static int start_reporter(struct agent *agent)
{
	return reporter_start(&agent->reporter, &agent->service, agent->session);
}

static void end_if_replaced(void *data)
{
	struct agent *agent = data;
	const char *own = "";

	sd_bus_get_unique_name(agent->session, &own);
	if (strcmp(agent->self.owner, own) != 0)
		sd_event_exit(agent->event, 0);
}

/* A unit may be started without the display's variables, and then gives way to an agent that has them. */
static int take_name(struct agent *agent)
{
	const int error =
		sd_bus_request_name(agent->session, AGENT_NAME,
				    agent->reporter.display.is_known ? SD_BUS_NAME_REPLACE_EXISTING
								     : SD_BUS_NAME_ALLOW_REPLACEMENT);

	agent->self = (struct peer){
		.bus = agent->session, .name = AGENT_NAME, .changed = end_if_replaced, .data = agent
	};
	return error < 0 ? error : peer_follow(&agent->self);
}

int main(void)
{
	static const struct {
		int (*start)(struct agent *agent);
		const char *what;
	} parts[] = {
		{ start_loop, "start the event loop" },
		{ join_session, "join the session bus" },
		{ follow_service, "join the system bus" },
		{ start_notifier, "listen for notices" },
		{ start_reporter, "watch for the session to go idle" },
		{ take_name, "take the name " AGENT_NAME },
	};
	static struct agent agent;

	setlocale(LC_CTYPE, "");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const int error = parts[i].start(&agent);

		/* The unit and a window manager's start-up file may both start one. */
		if (error == -EEXIST) {
			say("an agent is already running for this user");
			return EXIT_SUCCESS;
		}
		if (error < 0) {
			say("cannot %s: %s", parts[i].what, strerror(-error));
			return EXIT_FAILURE;
		}
	}
	const int result = sd_event_loop(agent.event);
	if (result != 0)
		say("the agent stops: %s", result == -ECONNRESET ? "the display is gone"
					   : result < 0		 ? strerror(-result)
								 : "a bus is gone");
	return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
