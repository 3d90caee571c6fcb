/* Draws frame waits over time as a bar chart with a logarithmic scale. */
#pragma once

#include "kernels/workload/frames.h"

void chart_print(FILE *out, const struct frames *frames);
