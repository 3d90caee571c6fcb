#include "service/watchdog/canary.h"

#include "lib/bus/names.h"
#include "service/canary/protocol.h"
#include "service/jobs/transient.h"

#include <fcntl.h>

#define PROGRAM LAYER_DIRECTORY "/gpunice-canary"
/* Loading a runtime and compiling take seconds, and making a context can wait for the GPU too. */
#define SETUP_PATIENCE_NS (20 * NS_PER_S)
/* So that a runtime that hangs by itself cannot keep work held for ever. */
#define LIFETIME_NS (600 * NS_PER_S)

static void settle(struct canary *canary, enum canary_state state)
{
	canary_reset(canary);
	canary->state = state;
	canary->changed(canary->owner);
}

static int on_output(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct canary *canary = data;
	char byte;

	(void)source, (void)events;
	if (read(fd, &byte, 1) != 1) {
		settle(canary, CANARY_UNAVAILABLE);
	} else if (byte == CANARY_SAYS_ANSWERED) {
		canary->waited_ns = now_ns() - canary->sent_ns;
		settle(canary, CANARY_ANSWERED);
	} else if (byte == CANARY_SAYS_SENDING) {
		canary->sent_ns = now_ns();
		if (canary->state == CANARY_WAITING)
			timer_set(&canary->timer, canary->sent_ns + canary->patience_ns);
	}
	return 0;
}

static void on_overdue(void *owner)
{
	struct canary *canary = owner;

	if (canary->state == CANARY_STARVED) {
		settle(canary, CANARY_UNAVAILABLE);
		return;
	}
	timer_set(&canary->timer, canary->sent_ns + LIFETIME_NS);
	canary->state = CANARY_STARVED;
	canary->waited_ns = now_ns() - canary->sent_ns;
	canary->changed(canary->owner);
}

static int start_unit(sd_bus *bus, const char *gpu_name, int output_fd)
{
	AUTO_UNREF_MESSAGE sd_bus_message *message = transient_begin(
		bus, "canary", "Check that a GPU answers", (const char *[]){ PROGRAM, gpu_name, NULL });

	if (message)
		sd_bus_message_append(message, "(sv)(sv)(sv)(sv)(sv)(sv)(sv)", "StandardInputFileDescriptor",
				      "h", output_fd, "DynamicUser", "b", true, "User", "s", "gpunice-canary",
				      "SupplementaryGroups", "as", 2, "render", "video",
				      "RestrictAddressFamilies", "(bas)", true, 2, "AF_UNIX", "AF_NETLINK",
				      "Environment", "as", 1, "XDG_CACHE_HOME=/tmp", "RuntimeMaxUSec", "t",
				      LIFETIME_NS / NS_PER_US);
	return transient_start(message);
}

void canary_send(struct canary *canary, sd_bus *bus, const char *gpu_name, int64_t patience_ns)
{
	int ends[2];

	if (canary_is_out(canary->state))
		return;
	canary->state = CANARY_UNAVAILABLE;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	/* If the unit does not start, the pipe's other end just closes. */
	AUTO_CLOSE const int output_fd = ends[1];
	if (start_unit(bus, gpu_name, output_fd) < 0 ||
	    sd_event_add_io(canary->timer.event, &canary->output, ends[0], EPOLLIN, on_output, canary) < 0) {
		close(ends[0]);
		return;
	}
	sd_event_source_set_io_fd_own(canary->output, true);
	canary->state = CANARY_WAITING;
	canary->patience_ns = patience_ns;
	canary->sent_ns = now_ns();
	timer_set(&canary->timer, canary->sent_ns + SETUP_PATIENCE_NS);
}

void canary_reset(struct canary *canary)
{
	canary->output = sd_event_source_disable_unref(canary->output);
	timer_stop(&canary->timer);
	canary->state = CANARY_IDLE;
}

void canary_init(struct canary *canary, sd_event *event, void (*changed)(void *owner), void *owner)
{
	*canary = (struct canary){ .timer = timer_make(event, on_overdue, canary),
				   .changed = changed,
				   .owner = owner };
}
