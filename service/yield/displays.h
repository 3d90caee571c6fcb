/* Keeps up with the displays for as long as a job's slices depend on them. */
#pragma once

#include "lib/display/desktop.h"
#include "service/jobs/manager.h"

struct displays {
	struct manager *manager;
	struct desktop desktop;
	struct task task;
	struct timer timer;
};

void displays_init(struct displays *displays, struct manager *manager);

/* Reads the monitors, in the background. */
void displays_look(struct displays *displays);

/* Takes in the rest of the facts, and looks now and then while `is_needed`. */
void displays_update(struct displays *displays, unsigned session_hz, bool is_needed);
