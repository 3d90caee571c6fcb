/*
 * A tiny OpenCL job that shows whether a GPU answers. systemd runs it, unprivileged and outside our sandbox.
 */
#pragma once

#include "lib/bus/timer.h"
#include "service/watchdog/recovery.h"

#include <systemd/sd-bus.h>

struct canary {
	enum canary_state state;
	int64_t patience_ns, sent_ns;
	int64_t waited_ns; /* for the last launch */
	sd_event_source *output;
	struct timer timer;
	void (*changed)(void *owner);
	void *owner;
};

void canary_init(struct canary *canary, sd_event *event, void (*changed)(void *owner), void *owner);

/* Does nothing while one is out. changed() is never called from within this. */
void canary_send(struct canary *canary, sd_bus *bus, const char *gpu_name, int64_t patience_ns);

/* Stops waiting, and forgets the answer. */
void canary_reset(struct canary *canary);
