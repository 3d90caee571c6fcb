/* Follows who owns a name on a bus. */
#pragma once

#include "lib/bus/names.h"

#include <stdbool.h>
#include <systemd/sd-bus.h>

struct peer {
	sd_bus *bus;
	const char *name;
	void (*changed)(void *data); /* may be NULL; not called for the first owner */
	void *data;
	char owner[SD_BUS_MAXIMUM_NAME_LENGTH + 1]; /* its unique name; empty if there is none */
};

/* Returns negative errno. The peer must stay where it is for as long as the bus. */
int peer_follow(struct peer *peer);

/* A match on a sender's name is not enough: sd-bus also passes it what anybody addresses to us. */
bool peer_has_sent(const struct peer *peer, sd_bus_message *message);
