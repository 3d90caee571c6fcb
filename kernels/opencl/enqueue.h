/* Launches and transfers: gathers the facts for admission.c, and sends each on its route. */
#pragma once

#include "kernels/opencl/launch.h"

cl_int enqueue(const struct call *call);
