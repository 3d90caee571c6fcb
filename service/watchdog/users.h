/* Tells users of the incidents that have caught their own programs: on their desktop, and when they ask. */
#pragma once

#include "service/jobs/client.h"

#define DEPARTURES 32

struct watch;

/* A program often ends of a reset before the journal tells of it. */
struct departure {
	struct finding finding;
	uid_t uid;
	int64_t time_ns;
};

void users_note_departure(const struct client *client);

/* Adds to the owners of the watch's incident. */
void users_find(struct watch *watch);

/* Replaces the public notice of the incident, if there was a reset. */
void users_notify(const struct watch *watch);

/* The Incidents call. */
int users_list_incidents(struct manager *manager, sd_bus_message *call, uid_t uid, sd_bus_error *error);
