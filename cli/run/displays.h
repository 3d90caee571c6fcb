/* What gpunice run finds out about the displays by itself, for as long as no service has the say. */
#pragma once

#include "lib/display/desktop.h"
#include "lib/display/session.h"

/* Starts as all zeroes. */
struct displays {
	struct desktop desktop;
	struct session session;
	bool has_opened_session;
	int64_t next_scan_ns;
};

/* It can block, in a driver or on the compositor. */
void displays_look(struct displays *displays, int64_t now_ns);
