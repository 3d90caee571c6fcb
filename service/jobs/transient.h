/* Has systemd run a command as a service of its own, outside our sandbox. */
#pragma once

#include <systemd/sd-bus.h>

/*
 * Returns a call that is open for more properties, or NULL. The unit is gpunice-KIND-RANDOM.service, and the
 * arguments reach the command as they are.
 */
sd_bus_message *transient_begin(sd_bus *bus, const char *kind, const char *description,
				const char *const *command);

/* Takes NULL too. It does not wait: a refusal is logged when it comes. Returns negative errno. */
int transient_start(sd_bus_message *message);
