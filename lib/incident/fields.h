/* An incident as GPUNICE_* fields, for the journal and for the environment of OnIncident=. */
#pragma once

#include "lib/incident/incident.h"

/* Both entries of an incident carry all that is known when they are written, and the same id. */
#define MESSAGE_ID_INCIDENT "5c1f0b6e8a2d4f7c9b3e6d4a1f8c2e70"
#define MESSAGE_ID_INCIDENT_CLOSED "a7d43e91c05b4e28b6f19c3d7e52a084"

#define INCIDENT_FIELDS_MAX 20

struct incident_fields {
	size_t count;
	char text[INCIDENT_FIELDS_MAX][1100]; /* "GPUNICE_KIND=hang", made printable */
};

/* Leaves out what is not known. */
void incident_to_fields(const struct incident *incident, struct incident_fields *ret);

/* The reverse, for one "NAME=value". A field or a value that is not known changes nothing. */
void incident_read_field(struct incident *incident, const char *field, size_t length);
