/* An incident as GPUNICE_* fields, for the journal and for the environment of OnIncident=. */
#pragma once

#include "lib/incident/incident.h"

/* Both entries of an incident carry all that is known when they are written, and the same id. */
#define MESSAGE_ID_INCIDENT "5c1f0b6e8a2d4f7c9b3e6d4a1f8c2e70"
#define MESSAGE_ID_INCIDENT_CLOSED "a7d43e91c05b4e28b6f19c3d7e52a084"
/* These never change, and units/gpunice.catalog explains them. */
#define MESSAGE_ID_STEP "3e8b52d6f9a14c07a5d2c8e16b4f7d93"
#define MESSAGE_ID_GIVEN_UP "c94a17e05d3b4f86b2e79a6c08d1f535"
#define MESSAGE_ID_STALL "71f6d2a8b4c54e39987c0e3a5b6d1f42"
#define MESSAGE_ID_STARVED "e02c9b7f46d84a15835fa1d97c3e6b08"
#define MESSAGE_ID_SUPPRESSED "9d5e3c1a7b0f4d62a84c6f2e91b7d350"

#define INCIDENT_FIELDS_MAX 20

struct incident_fields {
	size_t count;
	char text[INCIDENT_FIELDS_MAX][1100]; /* "GPUNICE_KIND=hang", made printable */
	char *list[INCIDENT_FIELDS_MAX + 1];  /* the same, up to a NULL */
};

/* Leaves out what is not known. */
void incident_to_fields(const struct incident *incident, struct incident_fields *ret);

/* The reverse, for one "NAME=value". A field or a value that is not known changes nothing. */
void incident_read_field(struct incident *incident, const char *field, size_t length);
