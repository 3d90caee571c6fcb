/* An incident in plain words. All texts are printable, and to be freed; NULL if memory runs out. */
#pragma once

#include "lib/incident/incident.h"

/* One sentence: what happened where, who was involved, what gpunice did and how it ended. */
char *incident_summary(const struct incident *incident);

/* What it means and what to do, one paragraph to a line. */
char *incident_advice(const struct incident *incident);
