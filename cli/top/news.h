/* The two lines at the foot of top: the queue, and the last incident. A helper fetches them. */
#pragma once

#include "cli/top/view.h"

/* One of the lines. The longer it takes to fetch, the less often it is. */
struct news_item {
	struct task task;
	char *line; /* in the view */
	int64_t due_ns;
	int64_t since_us; /* on CLOCK_REALTIME: the line has all that happened before; 0 at first */
};

struct news {
	struct helper helper;
	struct news_item queue, incident;
};

void news_open(struct news *news, sd_event *event, struct view *view);
void news_close(struct news *news);

/* Starts to fetch what is due. */
void news_read(struct news *news);
