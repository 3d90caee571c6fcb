/* Shows the service's notices through org.freedesktop.Notifications. */
#pragma once

#include "lib/bus/timer.h"
#include "service/agent/notice_queue.h"
#include "service/agent/peer.h"

struct notifier {
	const struct peer *service;
	struct peer server;
	struct notice_queue queue;
	struct timer timer;
	bool is_calling;	/* one call at a time, as a replacement needs the answer to the last */
	bool has_update;	/* since that call began: a notice, or another server */
	struct notice *sending; /* to which the answer belongs */
	int64_t sending_first_ns;
};

/* Both buses are attached to the event loop. Returns negative errno. */
int notifier_start(struct notifier *notifier, const struct peer *service, sd_bus *session);
