#include "cli/top/in_helper.h"

#include "base/base.h"

#include <fcntl.h>

void helper_leave_terminal(void)
{
	if (getpgrp() == getpid())
		return;

	AUTO_CLOSE const int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	setpgid(0, 0);
}

sd_bus *helper_bus(void)
{
	static sd_bus *bus;

	/* Signals that nobody reads would pile up. */
	while (bus && sd_bus_process(bus, NULL) > 0) {
	}
	if (sd_bus_is_open(bus) <= 0)
		bus = sd_bus_unref(bus);
	if (!bus)
		service_connect(&bus);
	return bus;
}
