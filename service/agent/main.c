/* gpunice-agent, which "gpunice agent" becomes: the service's part in a desktop session. */
#include "lib/text/message.h"
#include "service/agent/modes.h"
#include "service/agent/notifier.h"
#include "service/agent/reporter.h"

#include <locale.h>

#define AGENT_NAME "org.gpunice.Agent1"

static struct reporter reporter;
static struct modes modes;

/* Ends the agent if a step of its start has failed. */
static void require(int result, const char *what)
{
	if (result >= 0)
		return;
	say("cannot %s: %s", what, strerror(-result));
	exit(EXIT_FAILURE);
}

static int join(sd_event *event, int (*open_bus)(sd_bus **ret), sd_bus **ret)
{
	int error;

	if ((error = open_bus(ret)) < 0 ||
	    (error = sd_bus_attach_event(*ret, event, SD_EVENT_PRIORITY_NORMAL)) < 0)
		return error;
	return sd_bus_set_exit_on_disconnect(*ret, true);
}

static void end_if_replaced(void *data)
{
	const struct peer *self = data;
	const char *own = "";

	sd_bus_get_unique_name(self->bus, &own);
	if (strcmp(self->owner, own) != 0)
		sd_event_exit(sd_bus_get_event(self->bus), 0);
}

static void tell_again(void *unused)
{
	(void)unused;
	reporter_tell_again(&reporter);
	modes_tell(&modes);
}

static int run(sd_event *event)
{
	const int result = sd_event_loop(event);

	if (result > 0)
		say("the agent stops: a bus is gone");
	else if (result < 0)
		say("the agent stops: %s", result == -ECONNRESET ? "the display is gone" : strerror(-result));
	return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	static struct notifier notifier;
	static struct peer service = { .name = BUS_NAME, .changed = tell_again },
			   self = { .name = AGENT_NAME, .changed = end_if_replaced, .data = &self };
	static sd_event *event;

	if (argc == 2 && strcmp(argv[1], "--write-modes") == 0)
		return modes_write();
	setlocale(LC_CTYPE, "");
	require(sd_event_default(&event), "start the event loop");
	require(sd_event_set_signal_exit(event, true), "catch signals");
	require(join(event, sd_bus_open_user, &self.bus), "join the session bus");
	require(join(event, sd_bus_open_system, &service.bus), "join the system bus");
	require(peer_follow(&service), "follow the service");
	require(notifier_start(&notifier, &service, self.bus), "listen for notices");
	require(reporter_start(&reporter, &service, self.bus), "watch for the session to go idle");
	require(modes_start(&modes, &service), "watch the displays' modes");

	/* A unit may be started without the display's variables, and then gives way to an agent that has
	 * them. */
	const int error = sd_bus_request_name(self.bus, AGENT_NAME,
					      reporter.display.is_known ? SD_BUS_NAME_REPLACE_EXISTING
									: SD_BUS_NAME_ALLOW_REPLACEMENT);
	/* The unit and a window manager's start-up file may both start one. */
	if (error == -EEXIST) {
		say("an agent is already running for this user");
		return EXIT_SUCCESS;
	}
	require(error < 0 ? error : peer_follow(&self), "take the name " AGENT_NAME);
	return run(event);
}
