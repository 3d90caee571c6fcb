/* Sorts the events of a whole log, from any number of GPUs, into incidents. No I/O here. */
#pragma once

#include "lib/incident/incident.h"

#define GROUPING_SIZE 128

/* Where an incident's first line is. */
struct log_place {
	uint64_t line;	     /* in a file; else 0 */
	int64_t realtime_us; /* in the journal; else 0 */
	char time[48];	     /* as a file spells it; may be empty */
};

typedef void grouping_callback(const struct incident *incident, const struct log_place *place, void *context);

/*
 * Set the callback and its context, and leave the rest zero. Incidents come out in the order of their start.
 */
struct grouping {
	grouping_callback *callback;
	void *context;
	size_t first, count;
	struct grouped_incident {
		struct incident incident;
		struct log_place place;
		bool is_closed;
	} ring[GROUPING_SIZE];
};

/* The time never goes back. For a line with no time of its own, pass that of the line before. */
void grouping_add(struct grouping *grouping, const struct gpu_event *event, int64_t time_ns,
		  const struct log_place *place);

/* At the end of a log or of a boot. The time may then start anew. */
void grouping_flush(struct grouping *grouping);
