#include "service/agent/modes.h"

#include <poll.h>

static int on_answer(sd_bus_message *reply, void *data, sd_bus_error *error)
{
	struct modes *modes = data;

	(void)error;
	if (sd_bus_error_has_names(sd_bus_message_get_error(reply), SD_BUS_ERROR_LIMITS_EXCEEDED,
				   SD_BUS_ERROR_NO_REPLY))
		timer_set_by(&modes->retry_timer, now_ns() + NS_PER_S);
	return 0;
}

void modes_tell(void *data)
{
	struct modes *modes = data;

	if (modes->service && *modes->service->owner)
		sd_bus_call_method_async(modes->service->bus, NULL, BUS_NAME, BUS_PATH, BUS_INTERFACE,
					 "ReportRefreshRate", on_answer, modes, "u", modes->hz);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct modes *modes = data;
	const unsigned before_hz = modes->hz;

	(void)fd;
	modes->hz = session_read_hz(&modes->session);
	if (modes->hz != before_hz)
		modes_tell(modes);
	return events & (EPOLLHUP | EPOLLERR) ? sd_event_source_set_enabled(source, SD_EVENT_OFF) : 0;
}

int modes_start(struct modes *modes, const struct peer *service)
{
	sd_event *event = sd_bus_get_event(service->bus);
	const int fd = session_open(&modes->session);

	if (fd < 0)
		return 0;
	modes->service = service;
	modes->retry_timer = timer_make(event, modes_tell, modes);
	on_readable(NULL, fd, 0, modes);
	return sd_event_add_io(event, NULL, fd, EPOLLIN, on_readable, modes);
}

int modes_write(void)
{
	static struct session session;

	/* An inherited socket is the job's. */
	unsetenv("WAYLAND_SOCKET");
	struct pollfd fds[] = { { session_open(&session), POLLIN, 0 }, { STDOUT_FILENO, 0, 0 } };
	while (fds[0].fd >= 0 && !(fds[0].revents & ~POLLIN) && !fds[1].revents) {
		const unsigned hz = session_read_hz(&session);

		if (write(STDOUT_FILENO, &hz, sizeof(hz)) < 0 || poll(fds, ARRAY_SIZE(fds), -1) < 0)
			break;
	}
	return EXIT_SUCCESS;
}
