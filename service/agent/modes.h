/* Tells the service the refresh rate of the session's fastest display, whenever that changes. */
#pragma once

#include "lib/bus/timer.h"
#include "service/agent/peer.h"
#include "service/agent/session.h"

struct modes {
	const struct peer *service;
	struct session session;
	unsigned hz;
	struct timer retry_timer;
};

/* Returns negative errno. Without a display server it does nothing. */
int modes_start(struct modes *modes, const struct peer *service);

/* For a service that has just started. */
void modes_tell(void *modes);

/* For gpunice run: writes each rate to standard output as an unsigned, until that is closed. */
int modes_write(void);
