/* A gated launch as work for the pacer. A piece is a middle slice, or whatever waits behind the gate. */
#pragma once

#include "kernels/opencl/launch.h"

/* Hands the pacer a launch whose dependencies are met. */
void piece_begin(struct launch *launch);

/* Fails the gate of a launch whose dependencies have failed. */
void piece_cancel(struct launch *launch, cl_int error);
