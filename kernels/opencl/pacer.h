/*
 * Releases gated work to each device, a piece at a time: a slice, or a launch that runs whole. A piece goes
 * when the share clock allows and the one before it is about to end, so that at most two are on a device.
 */
#pragma once

#include "kernels/opencl/pass.h"

/* Takes over a launch whose dependencies are met. */
void pacer_add(struct launch *launch);

/* The steps of a pass, in order. */
void pacer_collect(struct pass *pass);
void pacer_send(struct pass *pass);
void pacer_watch(struct pass *pass);

bool pacer_is_idle(void);
