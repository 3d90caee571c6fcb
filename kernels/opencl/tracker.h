/* Follows each queue's launches, for the worker: ungated ones until they end, gated ones until they may
 * start. */
#pragma once

#include "kernels/opencl/launch.h"

/* False if there is no worker, and so nobody to open a gate. */
bool tracker_start(void);

/* Takes over a launch, once it is enqueued. An ungated one without an event was refused by the driver. */
void tracker_follow(struct launch *launch);
