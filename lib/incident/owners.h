/* Whose programs an incident has caught, and what those users may read of it. No I/O here. */
#pragma once

#include "lib/incident/incident.h"

/* The likeliest come first, as there is room for only a few programs of each user. */
void incident_add_owner(struct incident *incident, uid_t uid, pid_t pid);

/* Gives each user once. Start with *cursor at the incident's `owners`. */
bool incident_next_owner(const struct incident *incident, const char **cursor, uid_t *ret);

/*
 * Takes out all of other users' programs, but for the named one's name and pid if those are public. False if
 * the user has no program in it.
 */
bool incident_narrow_to_owner(struct incident *incident, uid_t uid, bool names_are_public);
