/* The two lines at the foot of top: the queue, and the last incident. A helper fetches them. */
#pragma once

#include "cli/top/view.h"

/* One of the lines. The longer it takes to fetch, the less often it is. */
struct footer_line {
	struct task task;
	char *line; /* in the view */
	int64_t due_ns;
	int64_t since_us; /* on CLOCK_REALTIME: the line has all that happened before; 0 at first */
};

struct footer {
	struct helper helper;
	struct footer_line queue, incident;
};

void footer_open(struct footer *footer, sd_event *event, struct view *view);
void footer_close(struct footer *footer);

/* Starts to fetch what is due. */
void footer_read(struct footer *footer);
