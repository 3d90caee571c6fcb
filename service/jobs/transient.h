/* Has systemd start a transient unit. Errors of appending stick to a message, and fail its sending. */
#pragma once

#include <systemd/sd-bus.h>

/* Returns a call that is open for more properties, or NULL. */
sd_bus_message *transient_new(sd_bus *bus, const char *name, const char *description);

/* Takes NULL too. Returns negative errno. */
int transient_send(sd_bus_message *message, sd_bus_slot **slot, sd_bus_message_handler_t handler, void *data);

/* transient_new() of gpunice-KIND-RANDOM.service. The arguments reach the command as they are. */
sd_bus_message *transient_begin(sd_bus *bus, const char *kind, const char *description,
				const char *const *command);

/* transient_send() for those who do not wait: a refusal is logged when it comes. */
int transient_start(sd_bus_message *message);
