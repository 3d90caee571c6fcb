/* Follows each queue's launches: ungated ones until they end, gated ones until the pacer can take them. */
#pragma once

#include "kernels/opencl/pass.h"

void tracker_advance(struct pass *pass, struct launch_list *arrived);
bool tracker_is_idle(void);
