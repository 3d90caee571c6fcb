/* What gpunice run finds out about the displays by itself, for as long as no service has the say. */
#pragma once

#include "lib/display/desktop.h"

/* Starts as all zeroes. */
struct displays {
	struct desktop desktop;
	int64_t next_scan_ns;
};

/*
 * Starts a process that asks the compositor, and returns a pipe from it, or -1. It is nobody's child, so call
 * this before becoming a subreaper. It ends when the pipe is closed.
 */
int displays_watch_modes(void);

/* Takes the latest rate from that pipe, if one has come; 0 once the process is gone. */
void displays_read_mode(int fd, int64_t patience_ns, unsigned *hz);

/* Leaves session_hz to the caller. It can block in a driver. */
void displays_look(struct displays *displays, int64_t now_ns);
