/* Asks the session's compositor or X server which modes it has set, as nothing else tells a user that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SESSION_OUTPUTS 16

/* Starts as all zeroes. */
struct session {
	struct wl_display *wayland;
	struct wl_registry *registry;
	struct session_output {
		struct wl_output *proxy; /* NULL: the entry is free */
		uint32_t name;
		unsigned hz;
	} outputs[SESSION_OUTPUTS];
	struct xcb_connection_t *x11;
};

/* Returns a descriptor that gets readable when a mode changes, or -1 if there is no display server. */
int session_open(struct session *session);

/* The rate of the fastest output, or 0 if it is not known. It waits for the server. */
unsigned session_read_hz(struct session *session);
