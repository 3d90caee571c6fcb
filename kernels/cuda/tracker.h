/* Follows timed launches to their end, in the worker's pass. */
#pragma once

#include <stdbool.h>

/* False if there is no worker. Call it once the driver is up, so that at exit we stop before it does. */
bool tracker_start(void);
