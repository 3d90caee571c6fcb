/* gpunice-agent, which "gpunice agent" becomes: the service's part in a desktop session. */
#include "service/agent/notifier.h"
#include "service/common/message.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <string.h>

#define AGENT_NAME "org.gpunice.Agent1"

struct agent {
	sd_event *event;
	sd_bus *session;
	struct peer service;
	struct notifier notifier;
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
	agent->service.name = BUS_NAME;

	const int error = join(agent, sd_bus_open_system, &agent->service.bus);
	return error < 0 ? error : peer_follow(&agent->service);
}

static int start_notifier(struct agent *agent)
{
	return notifier_start(&agent->notifier, &agent->service, agent->session);
}

static int take_name(struct agent *agent)
{
	return sd_bus_request_name(agent->session, AGENT_NAME, 0);
}

int main(void)
{
	static const struct {
		int (*start)(struct agent *agent);
		const char *what;
	} parts[] = {
		{ start_loop, "start the event loop" },	    { join_session, "join the session bus" },
		{ follow_service, "join the system bus" },  { start_notifier, "listen for notices" },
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
		say("the agent stops: %s", result < 0 ? strerror(-result) : "a bus is gone");
	return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
